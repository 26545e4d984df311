import dagster as dg
import pytest

from crawl_assets import dagster_definitions
from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.engine.backfill import choose_crawl, run_backfill
from crawl_assets.engine.retention.evict import evict, policy_of
from crawl_assets.export.entities import linking, records
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.tables.views import open_tables
from tests.support import services
from tests.support.graph import ITEMS, crawl_pages, groups, story, thing


def test_the_asset_links_an_old_crawl_to_new_names_and_ids_stay(crawler, serve):
    wiki = "https://wiki.example/Z"
    old, _ = crawl_pages(crawler, serve, story(text="Acme grew.", data=thing("Brand", "Zed", wiki)))
    crawl_pages(crawler, serve, story(data=thing("Brand", "Acme", wiki)), name="other")
    with dg.DagsterInstance.from_config(str(prepare_dagster_home(crawler.home))) as instance:
        instance.add_dynamic_partitions("crawl", [old.crawl])
        result = (
            dagster_definitions()
            .resolve_implicit_global_asset_job_def()
            .execute_in_process(
                instance=instance,
                partition_key=old.crawl,
                asset_selection=[dg.AssetKey("entity_graph")],
            )
        )
    assert result.asset_materializations_for_node("entity_graph")[0].metadata["mentions"].value == 2
    found = crawler.sql("SELECT entity, surface FROM mentions WHERE field = 'text'")
    assert found == [("organization:zed", "Acme")]


@pytest.mark.slow
def test_extracting_again_follows_the_job_and_eviction_takes_a_crawls_part(crawler, serve):
    plain = {"story": {"fields": {"author": {"css": ".by", "many": True}}}}
    _, urls = crawl_pages(crawler, serve, story("Alex Doe"), items=plain)
    for items, expected in ((ITEMS, 1), (plain, 0), (ITEMS, 1)):
        job = load_job(crawler.job_file(*urls, items=items))
        with open_home() as home:
            journal = Journal("test", "extract", home.lake.free_bytes)
            run_backfill(home, choose_crawl(home, job, None), journal)
        assert len(crawler.sql("FROM mentions")) == expected
    crawl_pages(crawler, serve, story("Ada Doe", "A. Doe"))
    assert len(groups(crawler)) == 3
    keep_newest()
    assert groups(crawler) == {"person:ada doe": {"Ada Doe", "A. Doe"}}


def keep_newest():
    with open_home() as home:
        evict(home, policy_of(home, keep=1), at_once=True)


def brands(*names):
    return story(data=[thing("Brand", name, "https://wiki.example/Z") for name in names])


@pytest.mark.slow
def test_an_id_outlives_the_crawl_and_the_name_that_gave_it(crawler, serve, entity):
    for names in (["Zed"], ["Zed", "Mid"], ["Acme", "Mid"]):
        crawl_pages(crawler, serve, brands(*names))
        keep_newest()
        assert groups(crawler) == {"organization:zed": set(names)}
    entity("rebuild")
    assert groups(crawler) == {"organization:zed": {"Acme", "Mid"}}
    assert "Acme (organization:zed)" in entity("show", "organization:zed")
    entity("split", "Acme")
    assert groups(crawler) == {"organization:zed": {"Mid"}, "organization:acme": {"Acme"}}
    entity("undo", 1)
    # The name comes back as somebody else's, and two entities never share an id.
    crawl_pages(crawler, serve, story(firm="Zed"), name="other")
    assert groups(crawler) == {"organization:zed": {"Zed"}, "organization:acme": {"Acme", "Mid"}}


@pytest.mark.slow
def test_an_id_outlives_a_retraction_and_an_undone_merge_leaves_none(crawler, serve, entity):
    crawl_pages(crawler, serve, brands("Zed"), story(firm="Apex"))
    entity("merge", "Apex", "Zed")
    crawl_pages(crawler, serve, brands("Acme"), name="other")
    entity("undo", 1)
    entity("retract", "--job", "test")
    assert groups(crawler) == {"organization:zed": {"Acme"}}
    entity("split", "organization:zed")
    assert groups(crawler) == {"organization:acme": {"Acme"}}


def test_initials_never_inherit_an_id(crawler, serve):
    short = thing("Person", "A. Doe", "https://wiki.example/A")
    crawl_pages(crawler, serve, story("Alex Doe"))
    crawl_pages(crawler, serve, story(data=short))
    assert groups(crawler) == {"person:alex doe": {"Alex Doe", "A. Doe"}}
    keep_newest()
    assert groups(crawler) == {"person:a. doe": {"A. Doe"}}


def test_what_a_limit_leaves_out_is_counted(crawler, serve, monkeypatch):
    monkeypatch.setattr(records, "MAX_PAIRS", 2)
    monkeypatch.setattr(linking, "MAX_TEXT_CHARS", 9)
    page = story("Al", "Bo", "Cy", "x" * 301, firm="Acme", text="Acme and Acme")
    crawl, _ = crawl_pages(crawler, serve, page)
    cut = dict.fromkeys(("not_names", "relations_cut_short", "texts_cut_short"), 1)
    counts = {"mentions": 5, "relations": 2, "identifiers": 0}
    assert crawl.summary["derived"]["entity_graph"] == counts | cut


@pytest.mark.services
def test_decisions_in_a_postgresql_ledger(crawler, serve, entity, monkeypatch):
    monkeypatch.setenv("CRAWL_LEDGER_URL", services.postgres().database())
    crawl_pages(crawler, serve, story("Bo Lí", "Rob O'Li"))
    entity("merge", "Bo Lí", "Rob O'Li")
    assert groups(crawler) == {"person:bo lí": {"Bo Lí", "Rob O'Li"}}
    entity("undo", 1)
    assert len(groups(crawler)) == 2


@pytest.mark.slow
def test_namesakes_keep_their_own_ids_and_a_former_id_still_resolves(crawler, serve, entity):
    def person(name, code):
        return story(data=thing("Person", name, f"https://www.wikidata.org/wiki/{code}"))

    crawl_pages(crawler, serve, person("Alex Doe", "Q2"), person("Lex Roe", "Q2"))
    last, _ = crawl_pages(crawler, serve, person("Alex Doe", "Q1"), person("Alex Doe", "Q2"))
    with open_home() as home, open_tables(home, crawl=last.crawl) as db:
        ids = db.execute("SELECT entity FROM entities ORDER BY ALL").fetchall()
    assert ids == [("person:alex doe",), ("person:alex doe (q1)",)]
    keep_newest()
    assert "wiki/Q2" in entity("show", "person:lex roe")
    assert "wiki/Q1" in entity("show", "person:alex doe (q1)")
