"""The reference is current and whole, and the guides name nothing that the code lacks."""

import dataclasses
import re
import tomllib
from collections import Counter

import pytest

from crawl_assets.settings import Settings, variable
from crawl_assets.store.tables.outcomes import REASONS
from docs.generate.pages import FILES, FOLDER, text_of
from tests.support.manual import GUIDES, PAGES, ROOT, WRITTEN, source_text
from tests.support.settings import sections

SOURCE = source_text()


def found_in(pages, pattern):
    return {found for page in pages for found in re.findall(pattern, page.read_text())}


@pytest.mark.parametrize("name", FILES)
def test_the_reference_is_what_the_code_gives(name):
    assert (FOLDER / name).read_text("utf-8") == text_of(name), "run: python -m docs.generate"


def test_it_holds_nothing_else():
    assert {path.name for path in FOLDER.iterdir()} == set(FILES)


def test_it_has_a_table_for_each_section_of_a_job():
    tables = re.findall(r"(?m)^\| Key .*\n((?:\|.*\n)+)", (FOLDER / "job.md").read_text())
    listed = [sorted(re.findall(r"(?m)^\| `(?:\w+\.)*(\w+)`", table)) for table in tables]
    assert sorted(listed) == sorted(map(sorted, sections().values()))


def test_the_keys_that_a_guide_names_exist():
    starts = "fetch|frontier|scope|browser|checks|alerts|graph|retention"
    named = found_in(WRITTEN, rf"`((?:{starts})\.[a-z_.]+)[`:]")
    assert named
    assert named <= found_in([FOLDER / "job.md"], r"(?m)^\| `([\w.]+)`")


def test_the_extras_are_listed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    table = (ROOT / "docs/quickstart.md").read_text().partition("| Extra |")[2]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|.*?\|", table)))
    assert set(listed) == project["optional-dependencies"].keys() - {"dev"}


def test_the_changelog_and_the_manual_have_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
    assert found_in(GUIDES, r"crawl_assets-([\d.]+)-") == {version}


def test_the_variables_are_listed():
    read = {variable(field.name) for field in dataclasses.fields(Settings)}
    read |= found_in([ROOT / "deploy/compose.yaml"], r"\$\{(CRAWL_\w+)")
    assert not re.findall(r"(?:environ\.get|getenv)\(f?\"CRAWL_\w+", SOURCE)
    assert found_in(PAGES, r"\bCRAWL_\w+") == read


def test_the_routes_that_a_guide_names_exist():
    route = r"`((?:GET|POST|PUT|PATCH|DELETE) /\S+)`"
    assert set() < found_in(WRITTEN, route) <= found_in([FOLDER / "api.md"], route)


@pytest.mark.slow
def test_the_reasons_are_those_that_the_code_gives():
    """The reference is generated from REASONS, so this holds that list to the code."""
    ways = (
        r'(?:HttpFailure|BodyError)\(\s*"(\w+)"',
        r'Refusal\(\s*"\w+".*?, "(\w+)"',
        r'\brow\.update\(.*\breason="(\w+)"',
        r'(?:\.problem = |Reading\(problem=)"(\w+)"',
    )
    given = {word for way in ways for word in re.findall(way, SOURCE)}
    given |= set(re.findall(r"THEN '(\w+)'", (ROOT / "crawl_assets/frontier/rules.py").read_text()))
    assert len(given) > len(REASONS) / 2
    assert given - set(REASONS) <= {"released"}  # a worker's word for a claim that it hands back
    # Each stands once in REASONS itself.
    quoted = Counter(re.findall(r"[\"'](\w+)(?=[\"'])", SOURCE))
    assert [word for word in REASONS if quoted[word] < 2] == []
