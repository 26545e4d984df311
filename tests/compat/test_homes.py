"""Each home in homes/ was written by the version that it is named for."""

import json

import pytest

from crawl_assets.engine.backfill import choose_crawl, run_backfill
from crawl_assets.engine.lifecycle import crawl_to_share, submit_to_fleet, take_crawl
from crawl_assets.engine.loop import run_crawl, share_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.views import open_tables
from tests.compat.make_home import HOMES, command, journal_for, rows_of, shop, unpack

ARCHIVES = sorted(HOMES.glob("*.tar.xz"))
PRICES = "SELECT name, price::TEXT::DOUBLE FROM shop.product WHERE crawl = $1 ORDER BY 1"


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def old(request, crawler):
    unpack(request.param, crawler.folder)
    return crawler


def listed(*arguments):
    return json.loads(command(*arguments, "--format", "json"))


def test_there_is_a_home_to_test():
    assert ARCHIVES


def test_it_gives_the_same_tables(old):
    tables = json.loads((old.folder / "tables.json").read_text())
    filled = {name.partition(".")[2] for name, table in tables.items() if table["rows"]}
    assert filled >= {"product", "rejects", "documents", "entities", "events", "changes", "ranks"}
    with open_home() as home, open_tables(home) as db:
        for name, table in tables.items():
            assert rows_of(db, name, table["columns"]) == table["rows"], name


@pytest.mark.slow
def test_it_gains_a_dataset_that_outlives_its_crawls(old):
    newest = "SELECT arg_max(crawl, started_at) FROM crawls WHERE state = 'done'"
    pairs = {
        table: old.sql(f"FROM {table} WHERE crawl = ({newest}) ORDER BY ALL")
        for table in ("shop.product", "documents", "chunks", "mentions")
    }
    assert old.sql("SELECT DISTINCT health, partial FROM crawls ORDER BY 1")[0] == (
        "healthy",
        False,
    )
    command("evict", "--keep", "0")
    assert old.sql("SELECT evicted FROM crawls ORDER BY started_at")[0] == ("tables",)
    for table, rows in pairs.items():
        assert old.sql(f"FROM {table}_current ORDER BY ALL") == rows != []
    assert listed("search", "whisk")[0]["title"] == "Whisk"


def test_it_verifies_and_keeps_its_decisions(old):
    assert listed("verify", "--deep") == []
    assert [crawl["state"] for crawl in listed("status")] == ["paused", "done", "done"]
    assert [rule["pattern"] for rule in listed("ignore", "list")] == ["/cart"]
    assert [rule["max_pages"] for rule in listed("budget", "list")] == [500]
    assert [token["name"] for token in listed("token", "list")] == ["scheduler"]
    assert [target["enabled"] for target in listed("target", "list")] == [True]
    assert [one["label"] for one in listed("topic", "list", "tea", "--labels")] == ["yes"]
    assert listed("entity", "show", "Acme Works")["name"] == "Acme"
    assert listed("search", "whisk")[0]["title"] == "Whisk"


@pytest.mark.slow
def test_its_paused_crawl_goes_on_and_its_archive_is_extracted_again(old):
    paused, second, _ = (crawl["crawl"] for crawl in listed("status"))
    with shop(3) as site, open_home() as home:
        assert run_crawl(home, take_crawl(home, paused), journal_for(home, paused)).state == "done"
    assert site.paths()
    assert not {"/", "/cart"} & set(site.paths())
    assert {hit.headers["x-key"] for hit in site.hits if hit.path in site.paths()} == {"made-up"}
    assert old.sql(PRICES, paused) == [("Kettle", 22.9), ("Teapot", 5), ("Whisk", 5)]

    path = old.folder / "shop.yaml"
    path.write_text(path.read_text().replace("name: h1\n", "name: h1\n      maker: .brand\n"))
    with open_home() as home:
        run_backfill(home, choose_crawl(home, load_job(path), second), journal_for(home, second))
    assert old.sql(PRICES, second) == [("Kettle", 21.9), ("Teapot", 5), ("Whisk", 5)]
    makers = old.sql("SELECT maker FROM shop.product WHERE crawl = $1 ORDER BY name", second)
    assert makers == [("Acme",), ("Acme Works",), ("Brio",)]
    assert listed("entity", "show", "Acme Works")["name"] == "Acme"


@pytest.mark.slow
def test_its_paused_crawl_goes_on_in_a_fleets_group(old):
    paused = listed("status")[0]["crawl"]
    with shop(3) as site, open_home() as home:
        submit_to_fleet(home, paused)
        share_crawl(home, crawl_to_share(home, paused), journal_for(home, paused))
    assert "/" not in site.paths()
    assert old.sql(PRICES, paused) == [("Kettle", 22.9), ("Teapot", 5), ("Whisk", 5)]
    assert listed("status")[0]["state"] == "done"


def test_its_edited_dagster_settings_still_load(old):
    from crawl_assets.defs.history import own_instance

    edited = (
        "# Mine\nstorage:\n  custom:\n    module: resources.dagster_storage\n"
        "    class: HomeStorage\n    config: {}\nconcurrency: {runs: {max_concurrent_runs: 3}}\n"
    )
    settings = old.home / "dagster/dagster.yaml"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(edited)
    with own_instance(old.home) as instance:
        assert instance.get_runs() == []
        assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == 3
    assert (old.home / "dagster/history").is_dir()
    assert settings.read_text().startswith("# Mine\n")
