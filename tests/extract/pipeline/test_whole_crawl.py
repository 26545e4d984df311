"""Pipelines in real crawls: across levels, after a kill, and after a cell is done again."""

import pytest

from crawl_assets.engine.backfill import choose_cells, choose_crawl, run_backfill
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support import forkserver
from tests.support.crawler import page

FIELDS = {"sku": "h1", "price": {"css": ".price", "type": "integer"}, "note": {"css": ".note"}}
STEPS = [
    {"clean": {"case": "lower"}},
    {"validate": {"fields": {"price": {"min": 1}}}},
    "dedupe",
    {"rank": {"by": "-price"}},
    {"python": {"function": "steps.py:label", "adds": {"label": "text"}}},
]
RECORDS = "SELECT sku, price, rank, label FROM test.product ORDER BY rank"
REJECTS = "SELECT record->>'sku', record->>'price', reason FROM rejects ORDER BY ALL"
KEPT = [("b", 7, 1, "b #1"), ("a", 5, 2, "a #2"), ("c", 2, 3, "c #3")]
REFUSED = [("a", "9", "duplicate"), ("d", "0", "invalid")]


def product(sku, price, *links):
    return page(*links, title=sku) + f"<p class=price>{price}"


def shop(crawler, serve, steps=STEPS):
    code = "def label(r): return {'label': f\"{r['sku']} #{r['rank']}\"}"
    (crawler.folder / "steps.py").write_text(code)
    pages = {"/": product("A", 5, "/b", "/d"), "/b": product("B", 7, "/a", "/c")}
    pages |= {"/d": product("D", 0), "/a": product("a", 9), "/c": product("C", 2)}
    site = serve(pages)
    item = {"key": ["sku"], "fields": FIELDS, "pipeline": steps}
    return site, pages, {"items": {"product": item}}


def again(crawler, choose):
    with open_home(crawler.home) as home:
        return run_backfill(home, choose(home), Journal("test", "backfill", home.lake.free_bytes))


@pytest.mark.slow
def test_results_span_levels_and_survive_any_cell_being_done_again(crawler, serve):
    site, pages, keys = shop(crawler, serve)
    crawl = crawler.run(site.url("/"), **keys, exports=[{"item": "product", "to": "out.jsonl"}])
    assert (crawler.sql(RECORDS), crawler.sql(REJECTS)) == (KEPT, REFUSED)
    assert (crawl.summary["records"], crawl.summary["rejects"]) == ({"product": 3}, 2)
    assert len((crawler.folder / "out.jsonl").read_text().splitlines()) == 3
    for level in (0, 2):
        again(crawler, lambda home, n=level: choose_cells(home, crawl.crawl, (), [n], None))
        assert (crawler.sql(RECORDS), crawler.sql(REJECTS)) == (KEPT, REFUSED)

    pages["/"] = product("E", 5, "/b", "/d")
    again(crawler, lambda home: choose_cells(home, crawl.crawl, (), [0], "all"))
    assert [row[:2] for row in crawler.sql(RECORDS)] == [("a", 9), ("b", 7), ("e", 5), ("c", 2)]
    assert crawler.sql(REJECTS) == REFUSED[1:]


@pytest.mark.slow
def test_a_pipeline_can_be_added_to_a_finished_crawl_and_taken_away(crawler, serve):
    site, _, keys = shop(crawler, serve)
    bare = {"items": {"product": {"key": ["sku"], "fields": FIELDS}}}
    crawler.run(site.url("/"), **bare)
    again(crawler, lambda home: choose_crawl(home, load_job(crawler.job_file(**keys)), None))
    assert (crawler.sql(RECORDS), crawler.sql(REJECTS)) == (KEPT, REFUSED)
    again(crawler, lambda home: choose_crawl(home, load_job(crawler.job_file(**bare)), None))
    assert (len(crawler.sql("FROM test.product")), crawler.sql(REJECTS)) == (5, [])


@pytest.mark.slow
def test_kills_while_the_crawl_ends_change_nothing(crawler, serve):
    site, _, keys = shop(crawler, serve)
    job = crawler.job_file(site.url("/"), **keys)
    codes = [forkserver.run_module("tests.support.dying", job, "publish", n) for n in (11, 23, 999)]
    assert codes == [-9, -9, 0]
    assert (crawler.sql(RECORDS), crawler.sql(REJECTS)) == (KEPT, REFUSED)
