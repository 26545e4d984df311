import pytest

from crawl_assets.engine.retention.reset import reset
from crawl_assets.errors import InputError
from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.declare import metadata
from tests.support.crawler import page
from tests.support.storage import archives, crawls

DROPPED = {"crawls", "levels", "cells", "pins", "robots", "files", "settings", "owners"}


def rows_of(home):
    tables = (table for name, table in metadata.tables.items() if name not in DROPPED)
    return {table.name: home.ledger.rows(table.select()) for table in tables}


def test_reset_drops_the_corpus_and_keeps_every_decision_and_the_history(crawler, three_crawls):
    three_crawls()
    changes = crawler.sql("FROM changes ORDER BY ALL")
    with open_home(crawler.home) as home:
        ledger = home.ledger
        ledger.rules.ignore("/cart/*")
        ledger.rules.set_budget("shop.example", 5)
        ledger.targets.add("test", ["http://127.0.0.1/"])
        ledger.secrets.put("key", "sealed", None)
        ledger.tokens.create("partner")
        ledger.settings.put("lake_budget", "5000000")
        before = rows_of(home)
        assert reset(home) > 0
        after = rows_of(home)
        assert len(after["removed_crawls"]) == 3  # so that Dagster's records are known as ours
        assert after["journal_lines"] == []
        assert after | {"removed_crawls": []} == before | {"journal_lines": []}
        assert ledger.settings.get("lake_budget") == "5000000"
    for table in ("crawls", "pages", "urls", "test.page"):
        assert crawler.sql(f"FROM {table}") == []
    assert changes and crawler.sql("FROM changes ORDER BY ALL") == changes
    assert {path.parent.name for path in crawler.home.glob("lake/*/*/*")} == {"changes"}
    with open_home(crawler.home) as home:
        with pytest.raises(InputError, match="not history"):
            reset(home, ["secrets"])
        reset(home, ["changes"])
    assert crawler.sql("FROM changes") == []


def test_reset_is_refused_while_a_crawl_runs(crawler, serve):
    def try_reset(_):
        with open_home(crawler.home) as home:
            try:
                reset(home)
            except InputError as error:
                refusals.append(str(error))
        return page()

    refusals = []
    assert crawler.run(serve({"/": try_reset}).url()).state == "done"
    assert "is running" in refusals[0]


@pytest.mark.slow
def test_the_commands_ask_first_and_clear_dagsters_partitions(crawler, serve):
    import dagster as dg

    def partitions():
        with dg.DagsterInstance.from_config(str(crawler.home / "dagster")) as instance:
            return instance.get_dynamic_partitions("level")

    crawler.cli("run", crawler.job_file(serve({"/": page()}).url()))
    assert partitions()
    assert "Would free" in crawler.cli("evict", "--keep", 0, "--dry-run").stdout
    assert "--yes" in crawler.cli("reset", exits=2).stderr
    assert archives(crawler)
    assert "Deleted 1 crawl," in crawler.cli("reset", input="y\n").stdout
    assert (crawls(crawler), archives(crawler), partitions()) == ([], set(), [])
