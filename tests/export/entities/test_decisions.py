import json

import duckdb
import pytest

from crawl_assets.engine.apply.delete import delete_job
from crawl_assets.engine.retention.reset import reset
from crawl_assets.errors import InputError
from crawl_assets.store.home import open_home
from tests.support.graph import crawl_pages, groups, story, thing, whole_graph

WIKI = "https://wiki.example/Acme"
FIRMS = [thing("Organization", name, WIKI) for name in ("Acme", "Acme Ltd", "Apex")]


@pytest.mark.slow
def test_merges_and_splits_outlive_a_rebuild_and_a_reset(crawler, serve, entity):
    page = story("Alex Doe", "A. Doe", "Bob Li", "Robert Li", data=FIRMS)
    crawl_pages(crawler, serve, page)
    untouched = groups(crawler)
    assert "person:robert li" in entity("merge", "robert  LI", "person:Bob Li", "--reason", "same")
    entity("split", "Apex")
    entity("split", "A. Doe")
    decided = {
        "person:robert li": {"Bob Li", "Robert Li"},
        "person:alex doe": {"Alex Doe"},
        "person:a. doe": {"A. Doe"},
        "organization:acme": {"Acme", "Acme Ltd"},
        "organization:apex": {"Apex"},
    }
    assert groups(crawler) == decided
    with duckdb.connect(crawler.home / "crawl.duckdb", read_only=True) as db:
        assert {row[0] for row in db.sql("FROM entities").fetchall()} == set(decided)
    about = json.loads(entity("show", "Bob Li", "--format", "json"))
    assert about["names"] == [
        {"name": "Robert Li", "joined_by": None},
        {"name": "Bob Li", "joined_by": "merge"},
    ]
    entity("rebuild")
    assert groups(crawler) == decided
    with open_home(crawler.home) as home:
        reset(home)
    assert groups(crawler) == {}
    crawl_pages(crawler, serve, page)
    assert groups(crawler) == decided
    for made in json.loads(entity("decisions", "--format", "json")):
        entity("undo", made["decision"])
    assert groups(crawler) == untouched
    assert len(crawler.sql("FROM audit WHERE action LIKE 'entity.%'")) == 6


@pytest.mark.slow
def test_a_retraction_removes_exactly_what_was_said(crawler, serve, entity):
    crawl_pages(crawler, serve, story("Alex Doe", "A. Doe", firm="Apex", data=FIRMS[0]))
    alone = whole_graph(crawler)
    pages = story("Ada Doe", firm="Acme", data=FIRMS[2]), story("Bo Li", firm="Acme")
    crawl, urls = crawl_pages(crawler, serve, *pages, name="other")
    both = whole_graph(crawler)
    for number, scope in enumerate((("--job", "other"), ("--crawl", crawl.crawl)), 1):
        assert "5 mentions and 2 relations" in entity("retract", *scope)
        assert whole_graph(crawler) == alone
        entity("undo", number)
    assert whole_graph(crawler) == both
    entity("retract", "--url", f"{urls[0]}#top")
    entity("rebuild")
    assert groups(crawler) == {
        "person:alex doe": {"Alex Doe", "A. Doe"},
        "person:bo li": {"Bo Li"},
        "organization:acme": {"Acme"},
        "organization:apex": {"Apex"},
    }
    entity("retract", "--job", "other")
    with open_home(crawler.home) as home:
        delete_job(home, "other")
    crawl_pages(crawler, serve, story("Cy Young"), name="other")
    assert "person:cy young" in groups(crawler)


@pytest.mark.slow
def test_a_match_in_text_goes_with_the_page_that_made_its_name_known(crawler, serve, entity):
    crawl_pages(crawler, serve, story("Alex Doe", "Bo Li"), name="other")
    crawl_pages(crawler, serve, story("Bo Li", text="Alex Doe met B. Li, said A. Doe."))
    before = whole_graph(crawler)
    assert groups(crawler)["person:alex doe"] == {"Alex Doe", "A. Doe"}
    entity("retract", "--job", "other")
    assert groups(crawler) == {"person:bo li": {"Bo Li", "B. Li"}}
    after = whole_graph(crawler)
    entity("undo", 1)
    assert whole_graph(crawler) == before
    entity("retract", "--job", "other")
    entity("rebuild")
    assert whole_graph(crawler) == after


def test_a_mistake_changes_nothing(crawler, serve, entity, tmp_path):
    crawl_pages(crawler, serve, story("Jordan", "Bo Li", firm="Jordan"))
    for arguments, cause in [
        (("show", "Jordan"), "'organization:jordan', 'person:jordan'"),
        (("show", "'; DROP\udcff"), "No entity is named"),
        (("merge", "Bo Li", "organisation:Jordan"), "one kind"),
        (("merge", "Bo Li", "BO LI"), "two different"),
        (("retract",), "Say what"),
        (("retract", "--job", "nobody"), "holds nothing from job nobody"),
        (("undo", 1), "No decision 1"),
        (("export", "--to", tmp_path / "graph.csv"), "give --format"),
        (("export", "--to", tmp_path), "no export wrote"),
    ]:
        with pytest.raises(InputError, match=cause):
            entity(*arguments)
    assert json.loads(entity("decisions", "-f", "json")) == []
    listed = json.loads(entity("list", "JORD", "--kind", "person", "-f", "json"))
    assert [row["entity"] for row in listed] == ["person:jordan"]
