"""What the code has is listed, and what is listed the code has.

Elsewhere: columns in tests/store/tables/test_reference.py, flags in tests/app/cli/test_parser.py,
defaults in tests/jobs/test_load.py, and events and metrics in tests/store/journal.
"""

import dataclasses
import re
import tomllib

import pytest

from crawl_assets.app.api.app import create_app
from crawl_assets.app.api.models import CrawlRequest
from crawl_assets.jobs.exports import EXPORTERS
from crawl_assets.jobs.plugins import STEPS, TRANSFORMS
from crawl_assets.settings import Settings, variable
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.outcomes import REASONS
from tests.support.manual import PAGES, ROOT, source_text
from tests.support.settings import sections

SECTIONS_ON = {
    "jobs.md": "Job Scope Frontier Traps Fetch Capture Browser Site Login BasicLogin FormLogin "
    "Graph Schedule OnChange Retention PostSeed Alerts Checks Documents",
    "extraction.md": "Item ItemOverride ItemField FollowRule Carried Repeated Embedded Transform",
    "entities.md": "Relation",
    "events.md": "Event",
    "pipeline.md": "StepUse Clean Validate Rule Dedupe Rank Python",
    "extending.md": "RetryIf",
    "exports.md": "Export CsvOptions ParquetOptions MarkdownOptions NatsOptions",
}
UNLISTED = {"Transform.do": "how `crawl show` spells out a transform that is only a name"}
SOURCE = source_text()


def text_of(name):
    return (ROOT / "docs" / name).read_text()


def listed(name, *headers):
    """The code in the first column of each table that starts with one of these headers."""
    tables = re.findall(r"(?m)^\| (.*?) \|.*\n\| ---.*\n((?:\|.*\n)+)", text_of(name))
    rows = "".join(body for header, body in tables if header in headers)
    cells = re.findall(r"(?m)^\| (.*?) \|", rows)
    return {code for cell in cells for code in re.findall(r"`(.*?)`", cell)}


def first_words(codes):
    return {re.search(r"[\w.]+", code)[0] for code in codes}


def test_each_section_of_a_job_has_its_page():
    assert sorted(" ".join(SECTIONS_ON.values()).split()) == sorted(sections())


@pytest.mark.parametrize("page", SECTIONS_ON)
def test_a_page_names_each_key_of_its_sections_and_no_other(page):
    keys = {(name, key) for name in SECTIONS_ON[page].split() for key in sections()[name]}
    words = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)`+(.*?)`+", text_of(page)))))
    assert {f"{name}.{key}" for name, key in keys if key not in words} <= set(UNLISTED)
    if page != "entities.md":  # whose tables are of other things
        in_tables = first_words(listed(page, "Key", "Way", "Option"))
        assert {path.rpartition(".")[2] for path in in_tables} <= {key for _, key in keys}


def test_the_built_in_plugins_are_listed():
    assert listed("exports.md", "Format") == set(EXPORTERS.built_in)
    assert listed("pipeline.md", "Step") == set(STEPS.built_in)
    assert first_words(listed("extraction.md", "Transform")) == set(TRANSFORMS.built_in)


def test_the_extras_are_listed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert listed("install.md", "Extra") == project["optional-dependencies"].keys() - {"dev"}


def test_the_variables_are_listed():
    read = {variable(field.name) for field in dataclasses.fields(Settings)}
    read |= set(re.findall(r"\$\{(CRAWL_\w+)", (ROOT / "deploy/compose.yaml").read_text()))
    assert not re.findall(r"(?:environ\.get|getenv)\(f?\"CRAWL_\w+", SOURCE)
    assert listed("variables.md", "Variable") == read
    named = {word for page in PAGES for word in re.findall(r"\bCRAWL_\w+", page.read_text())}
    assert named <= read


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
    assert [word for word in REASONS if len(re.findall(f"[\"']{word}[\"']", SOURCE)) < 2] == []
    for page in ("frontier.md", "http.md", "standards.md"):
        assert set() < listed(page, "Reason") <= set(REASONS), page


def test_the_routes_are_listed(tmp_path):
    def plain(route):
        return re.sub(r"\{\w+\}", "{}", route.partition("?")[0])

    with open_home(tmp_path) as home:
        paths = create_app(home, print, lambda: True).openapi()["paths"]
    served = {plain(f"{verb.upper()} {path}") for path, verbs in paths.items() for verb in verbs}
    route = r"`((?:GET|POST|PUT|PATCH|DELETE) /\S+)`"
    named = {plain(found) for page in PAGES for found in re.findall(route, page.read_text())}
    named = {found.replace("/NAME", "/{}") for found in named} - {"GET /openapi.json"}
    assert served - named <= {"PUT /api/uploads/{}"}  # a signed URL, which the server hands out
    assert named <= served
    assert listed("api.md", "Field") == set(CrawlRequest.model_fields)


def test_the_sensors_are_listed():
    from crawl_assets import dagster_definitions

    assert listed("operations.md", "Sensor") == {
        sensor.name for sensor in dagster_definitions().sensors
    }
