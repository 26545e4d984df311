import csv
import json

import pytest

from crawl_assets.engine.retention.evict import evict, policy_of
from crawl_assets.export.dataset import findings
from crawl_assets.export.dataset.publish import accept as accept_drift
from crawl_assets.export.finish import finish_crawl
from crawl_assets.extract.stage import extract_cells
from crawl_assets.jobs.load import load_job
from crawl_assets.store.context import open_context
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import record_job
from crawl_assets.store.journal.events import Journal
from tests.support.crawler import page
from tests.support.ledger import force_crawl

EXPORTS = [
    {"item": "product", "to": "out.csv"},
    {"item": "product", "to": "latest.csv", "rows": "latest"},
]


def stock(site, count=4, price=10, broken=0, first=0):
    """The first `broken` products have their price under a new class."""
    paths = [f"/p/{first + n}" for n in range(count)]
    site.routes.clear()
    site.routes["/"] = page(*paths)
    for n, path in enumerate(paths):
        tag = f"<b class={'cost' if n < broken else 'price'}>{price}</b>"
        site.routes[path] = f"<div class={'tile' if n < broken else 'card'}><h1>{path}</h1>{tag}"
    return site


def keys(price=".price", item=(), **job):
    fields = {"name": "h1", "price": price}
    product = {"match": ["/p/*"], "fields": fields, **dict(item)}
    return {"items": {"product": product}, "exports": EXPORTS, **job}


def failures(crawl):
    return crawl.summary["failed_checks"]


def exported(crawler, site, name="out.csv", column="price"):
    with (crawler.folder / name).open(encoding="utf-8-sig") as file:
        return [row[column] for row in csv.DictReader(file) if row["url"].startswith(site.origin)]


def changes(crawler, crawl):
    query = (
        "SELECT DISTINCT url[8:16], kind, old, new FROM changes WHERE crawl = ? AND item NOT NULL"
    )
    return crawler.sql(query, crawl.crawl)


def finish_again(crawler, crawl, job_file=None, accept=None):
    with open_home(crawler.home) as home:
        if job_file:
            version = record_job(home.ledger, load_job(job_file))
            force_crawl(home.ledger, crawl.crawl, version=version)
        journal = Journal("test", "crawl", home.lake.free_bytes)
        with open_context(home, home.ledger.crawls.get(crawl.crawl), journal) as context:
            if job_file:
                extract_cells(context, home.ledger.cells.of(crawl.crawl))
            if accept is not None:
                accept_drift(context, accept)
            return finish_crawl(context)


@pytest.mark.slow
def test_a_drifted_host_keeps_its_last_good_records_until_its_selector_is_repaired(crawler, serve):
    one, two = stock(serve()), stock(serve(host="127.0.0.2"))
    start = (one.url(), two.url())
    good = crawler.run(*start, **keys())
    assert failures(good) == []

    for price in (11, 12):  # repeating does not make it the baseline
        stock(one, price=price, broken=4), stock(two, price=price)
        crawl = crawler.run(*start, **keys())
        (message,) = failures(crawl)
        for part in ("127.0.0.1", "product.price", "0 of 4", one.url("/p/0"), good.crawl):
            assert part in message
        for name in ("out.csv", "latest.csv"):
            assert exported(crawler, one, name) == ["10"] * 4
            assert exported(crawler, two, name) == [str(price)] * 4
        assert changes(crawler, crawl) == [("127.0.0.2", "changed", str(price - 1), str(price))]

    asked = len(one.hits)
    crawl = finish_again(crawler, crawl, crawler.job_file(*start, **keys(".price, .cost")))
    assert failures(crawl) == []
    assert exported(crawler, one) == ["12"] * 4
    assert ("127.0.0.1", "changed", "10", "12") in changes(crawler, crawl)
    assert len(one.hits) == asked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "named"),
    [
        (keys({"css": ".price", "required": True}), "product.price is filled in 0 of 4"),
        (keys({"css": ".price", "default": "0"}), "product.price is filled in 0 of 4"),
        (keys(item={"key": ["price"]}), "product.price is filled in 0 of 4"),
        (keys(item={"each": ".card", "match": []}), "0 of 5 pages gave a record of product"),
    ],
    ids=["rejected", "default", "key", "each"],
)
def test_a_loss_is_drift_however_it_shows(crawler, serve, job, named):
    site = stock(serve())
    crawler.run(site.url(), **job)
    before = exported(crawler, site)
    stock(site, broken=4)
    crawl = crawler.run(site.url(), **job)
    (message,) = failures(crawl)
    assert named in message
    assert site.url("/p/0") in message
    assert exported(crawler, site) == before != []
    assert changes(crawler, crawl) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "broken", "each", "fails"),
    [(2, 2, None, 0), (6, 2, None, 0), (12, 6, None, 1), (6, 2, ".card", 0), (12, 6, ".card", 1)],
)
def test_only_a_fall_that_the_sample_can_show_fails(crawler, serve, count, broken, each, fails):
    site, job = stock(serve(), count), keys(item={"each": each})
    crawler.run(site.url(), **job)
    stock(site, count, broken=broken)
    assert len(failures(crawler.run(site.url(), **job))) == fails


@pytest.mark.slow
def test_a_field_that_three_of_five_pages_had_may_not_vanish(crawler, serve):
    site = stock(serve(), 5, broken=2)
    crawler.run(site.url(), **keys())
    stock(site, 5, broken=5)
    (message,) = failures(crawler.run(site.url(), **keys()))
    assert "0 of 5 records (0%), down from 60%" in message


@pytest.mark.slow
def test_new_pages_that_give_no_record_are_drift_and_unreached_ones_are_not(crawler, serve):
    site, job = stock(serve(), 8), keys(item={"each": ".card", "match": []})
    crawler.run(site.url(), **job)
    assert failures(crawler.run(site.url(), **job, frontier={"max_depth": 0})) == []
    stock(site, 8, broken=8, first=100)
    removed, drift = failures(crawler.run(site.url(), **job))
    assert removed.startswith("removed on")
    assert drift.startswith("drift on")
    assert len(exported(crawler, site)) == 8


@pytest.mark.slow
def test_renaming_a_field_is_no_drift_and_kept_records_take_the_new_columns(crawler, serve):
    site = stock(serve())
    crawler.run(site.url(), **keys())
    renamed = keys(item={"fields": {"title": "h1", "price": ".price"}})
    assert failures(crawler.run(site.url(), **renamed)) == []
    stock(site, broken=4)
    fields = {"price": {"css": ".price", "type": "integer"}, "tags": {"css": "i", "many": True}}
    assert len(failures(crawler.run(site.url(), **keys(item={"fields": fields})))) == 1
    assert exported(crawler, site) == exported(crawler, site, "latest.csv") == ["10"] * 4


@pytest.mark.slow
def test_the_kept_records_outlive_the_crawl_that_found_them(crawler, serve):
    site = stock(serve())
    good = crawler.run(site.url(), **keys())
    stock(site, broken=4)
    crawler.run(site.url(), **keys())
    with open_home(crawler.home) as home:
        home.ledger.files.retire(home.ledger.files.live(good.crawl))
    assert len(failures(crawler.run(site.url(), **keys()))) == 1
    assert exported(crawler, site) == ["10"] * 4


@pytest.mark.slow
def test_drift_still_fails_when_extracted_again_after_the_good_crawl_is_evicted(crawler, serve):
    site = stock(serve(), price=10.5)
    good = crawler.run(site.url(), **keys({"css": ".price", "type": "decimal"}))
    stock(site, broken=4)
    crawl = crawler.run(site.url(), **keys({"css": ".price", "type": "decimal"}))
    with open_home(crawler.home) as home:
        # Retention spares the last good crawl, so it is taken by hand.
        assert not evict(home, policy_of(home, keep=1), at_once=True).victims
        home.ledger.files.retire(home.ledger.files.live(good.crawl))
        home.ledger.crawls.mark_evicted(good.crawl, "tables")
    assert failures(finish_again(crawler, crawl))
    assert exported(crawler, site) == ["10.5"] * 4

    refused = crawler.cli("export", good.crawl, exits=2)
    assert "evicted" in refused.stderr
    assert exported(crawler, site) == ["10.5"] * 4

    whole = crawler.job_file(site.url(), **keys({"css": ".price", "type": "integer"}))
    assert failures(finish_again(crawler, crawl, whole))
    assert exported(crawler, site) == [""] * 4  # and not rounded


@pytest.mark.slow
def test_a_change_found_by_a_repair_after_eviction_is_told_by_the_next_crawl(crawler, serve):
    site = stock(serve(), count=12)
    crawler.run(site.url(), **keys())
    crawl = crawler.run(stock(site, count=12, price=11, broken=12).url(), **keys())
    with open_home(crawler.home) as home:
        evict(home, policy_of(home, keep=1), at_once=True)
    repaired = keys(".price, .cost")
    assert not failures(finish_again(crawler, crawl, crawler.job_file(site.url(), **repaired)))
    crawler.run(site.url(), **repaired)
    assert crawler.sql("SELECT old, new FROM changes WHERE item NOT NULL") == [("10", "11")] * 12


@pytest.mark.slow
def test_a_key_that_the_last_good_crawl_missed_stays_in_the_latest_export(crawler, serve):
    site = serve()
    for count, price, broken in ((5, 10, 0), (4, 11, 0), (5, 12, 5)):
        crawler.run(stock(site, count, price, broken).url(), **keys())
    assert sorted(exported(crawler, site, "latest.csv")) == ["10", *["11"] * 4]


@pytest.mark.slow
def test_an_accepted_host_starts_a_new_baseline_and_the_others_do_not(crawler, serve, monkeypatch):
    monkeypatch.setattr(findings, "MAX_MESSAGES", 1)
    one, two = stock(serve()), stock(serve(host="127.0.0.2"))
    crawler.run(one.url(), two.url(), **keys())
    stock(one, broken=4), stock(two, broken=4)
    crawl = crawler.run(one.url(), two.url(), **keys())
    assert "1 more" in failures(crawl)[1]
    finish_again(crawler, crawl, accept=["127.0.0.1"])
    assert (exported(crawler, one), exported(crawler, two)) == ([""] * 4, ["10"] * 4)
    (message,) = failures(crawler.run(one.url(), two.url(), **keys()))
    assert "drift on 127.0.0.2" in message


@pytest.mark.slow
def test_a_job_may_ask_for_the_drifted_records(crawler, serve):
    site = stock(serve())
    crawler.run(site.url(), **keys())
    stock(site, broken=4)
    assert len(failures(crawler.run(site.url(), **keys(on_drift="export")))) == 1
    assert exported(crawler, site) == [""] * 4


@pytest.mark.slow
def test_a_floor_holds_from_the_first_crawl_and_a_site_may_lower_it(crawler, serve):
    one, two = stock(serve(), broken=1), stock(serve(host="127.0.0.2"), broken=1)
    lower = {"127.0.0.2": {"items": {"product": {"fields": {"price": {"min_fill": 0.75}}}}}}
    job = keys({"css": ".price", "min_fill": 0.9}, sites=lower)
    (message,) = failures(crawler.run(one.url(), two.url(), **job))
    assert "127.0.0.1: product.price is filled in 3 of 4 records (75%), below its min" in message
    assert sorted(exported(crawler, one)) == ["", "10", "10", "10"]
    stock(one)
    assert failures(crawler.run(one.url(), two.url(), **job)) == []
    stock(one, price=11, broken=1)
    assert len(failures(crawler.run(one.url(), two.url(), **job))) == 1
    assert exported(crawler, one) == ["10"] * 4


@pytest.mark.slow
def test_no_record_at_all_meets_no_floor(crawler, serve):
    job = keys({"css": ".price", "min_fill": 0.5}, item={"each": ".nothing"})
    (message,) = failures(crawler.run(stock(serve()).url(), **job))
    assert "0 of 4 pages" in message


@pytest.mark.slow
def test_a_job_with_no_items_writes_nothing_for_drift(crawler, serve):
    crawl = crawler.run(stock(serve()).url())
    with open_home(crawler.home) as home:
        kinds = {file.kind for file in home.ledger.files.named(crawl.crawl)}
    assert "links" in kinds
    assert not kinds & {"fills", "fill_rates", "baselines"}


@pytest.mark.slow
def test_the_command_and_dagster_tell_of_drift_until_it_is_accepted(crawler, serve, monkeypatch):
    import dagster as dg

    from crawl_assets.defs.assets.export import exports

    site = stock(serve())
    crawler.run(site.url(), **keys())
    stock(site, broken=4)
    assert "CHECK FAILED: drift on 127.0.0.1" in crawler.cli("run", "test.yaml", exits=3).stdout
    (row,) = json.loads(crawler.cli("drift", "test", "--format", "json", exits=3).stdout)
    assert (row["field"], row["rate"], row["earlier_rate"]) == ("price", 0, 1)

    ((name,),) = crawler.sql("SELECT arg_max(crawl, started_at) FROM crawls")
    monkeypatch.setenv("DAGSTER_HOME", str(crawler.home / "dagster"))
    with dg.DagsterInstance.get() as instance:
        (key,) = exports.check_keys
        check = instance.get_latest_asset_check_evaluation_record(key).evaluation
        assert not check.passed
        assert "product.price" in check.metadata["failures"].data[0]
        cells = instance.fetch_materializations(dg.AssetKey("extracted_records"), 100).records
        shown = [cell.asset_materialization.metadata.get("fill_rates") for cell in cells]
        assert [rates.data for rates in shown if rates] == [
            {"product": {"127.0.0.1": {"_pages": 1, "name": 1, "price": 0}}}
        ]

        def passes_by_hand():
            result = dg.materialize([exports], instance=instance, partition_key=name)
            return result.get_asset_check_evaluations()[0].passed

        assert not passes_by_hand()
        crawler.cli("drift", "test", "--accept")
        assert exported(crawler, site) == [""] * 4
        assert passes_by_hand()
