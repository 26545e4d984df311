import re

import pytest

from tests.support.manual import EXAMPLES, GUIDES, PAGES, README, REFERENCE, ROOT, name_of


def without_blocks(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", without_blocks(page))
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / target if target else page).resolve(), anchor


def broken_links(page):
    return [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    (page := tmp_path / "a.md").write_text("# `A` b\n[x](#a-b) [y](#c) [z](gone.md) `[w](code)`")
    assert broken_links(page) == ["a.md#c", "gone.md#"]


def test_the_readme_leads_to_every_page_and_every_picture_is_shown():
    assert {*GUIDES, *EXAMPLES} <= {target for target, _ in links(README)}
    assert set(REFERENCE) <= {target for target, _ in links(ROOT / "docs/index.md")}
    shown = {target for page in (README, *GUIDES) for target, _ in links(page)}
    assert set((ROOT / "docs").glob("*.png")) <= shown


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_files_that_a_page_names_exist(page):
    folders = "benchmarks|crawl_assets|deploy|examples|resources|sensors|tests"
    text = page.read_text()
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.-]+\.(?:py|yaml|sh|html)\b", text)
    modules = re.findall(rf"-m ((?:{folders})\.[\w.]+)", text)
    paths += [module.replace(".", "/") + ".py" for module in modules]
    assert [path for path in paths if not (ROOT / path).exists()] == []
