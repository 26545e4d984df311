import shutil
import signal

import pytest

from benchmarks.steady import changing_site, folder_bytes, recur
from crawl_assets.engine.backfill import choose_cells
from crawl_assets.engine.lifecycle import cancel_crawl
from crawl_assets.engine.retention import evict as evicting
from crawl_assets.engine.retention import prune
from crawl_assets.engine.retention.disk_reserve import keep_reserve
from crawl_assets.engine.retention.usage import DAY, lake_use, sample_use
from crawl_assets.errors import InputError
from crawl_assets.extract.stage import extract_cells
from crawl_assets.jobs.load import load_job
from crawl_assets.store.context import open_context
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import record_job
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.ledger.database import Database
from crawl_assets.store.ledger.due import due_rebuilds
from crawl_assets.store.tables import journal as journal_table
from crawl_assets.store.tables.views import open_tables
from tests.support import forkserver
from tests.support.crawler import page
from tests.support.ledger import force_crawl
from tests.support.server import Reply
from tests.support.storage import (
    ITEMS,
    archives,
    assert_whole,
    crawls,
    evict,
    evicted,
    fill,
    heavy,
    limit,
    small_disk,
)


def update(crawler, name, **values):
    with open_home(crawler.home) as home:
        force_crawl(home.ledger, name, **values)


def retain(crawler, **retention):
    job = load_job(crawler.job_file("http://127.0.0.1/", items=ITEMS, retention=retention))
    with open_home(crawler.home) as home:
        record_job(home.ledger, job)


@pytest.mark.slow
def test_keep_frees_whole_files_and_spares_pinned_archives_and_history(crawler, three_crawls):
    first, _, last = three_crawls()
    changes, before = crawler.sql("FROM changes ORDER BY ALL"), folder_bytes(crawler.home / "lake")
    with open_home(crawler.home) as home:
        foreseen = evicting.preview(home, evicting.policy_of(home, keep=1))
    assert (evicted(crawler), folder_bytes(crawler.home / "lake")) == ([None] * 3, before)
    freed = evict(crawler, keep=1).freed
    assert freed == foreseen.freed == before - folder_bytes(crawler.home / "lake")
    assert archives(crawler) == {first, last}
    for table in ("pages", "urls", "test.page"):
        assert crawler.sql(f"SELECT DISTINCT crawl FROM {table}") == [(last,)]
    assert changes and crawler.sql("FROM changes ORDER BY ALL") == changes
    assert_whole(crawler)
    assert evict(crawler, keep=1).deleted == []
    evict(crawler, keep=0)
    assert archives(crawler) == set()
    assert crawler.sql("FROM changes ORDER BY ALL") == changes
    evict(crawler, history=["changes"])
    assert {path.name for path in (crawler.home / "lake").iterdir()} == {
        "FORMAT",
        "crawl=test.current",
    }


def test_with_no_retention_and_no_budget_every_crawl_stays(crawler, three_crawls):
    three_crawls()
    assert evict(crawler).victims == []
    assert_whole(crawler)


def test_a_budget_takes_old_bodies_then_old_tables_and_never_the_newest(crawler, three_crawls):
    three_crawls()
    evict(crawler)
    limit(crawler, "lake_budget", int((folder_bytes(crawler.home / "lake") - 10_000) / 0.8))
    evict(crawler)
    assert evicted(crawler) == ["bodies", "bodies", None]
    assert crawler.sql("SELECT count(*) FROM test.page") == [(6,)]
    limit(crawler, "lake_budget", 1000)
    evict(crawler)
    assert evicted(crawler) == ["tables", "tables", None]
    assert_whole(crawler)


def test_the_last_crawls_bodies_give_way_to_its_running_successor(crawler, three_crawls):
    *_, last = three_crawls()
    limit(crawler, "lake_budget", 1000)
    update(crawler, last, state="paused", stopped_by="pause", finished_at=None)
    evict(crawler)
    assert evicted(crawler) == ["tables", None, None]
    update(crawler, last, stopped_by="lake_budget")
    evict(crawler)
    assert evicted(crawler) == ["tables", "bodies", None]


def test_age_evicts_old_crawls_but_not_the_last_good_one(crawler, three_crawls):
    first, second, last = three_crawls()
    retain(crawler, age="30d")
    update(crawler, first, finished_at=crawls(crawler)[0].finished_at - 31 * DAY)
    evict(crawler)
    assert evicted(crawler) == ["tables", None, None]
    for name in (second, last):
        update(crawler, name, finished_at=1.0)
    evict(crawler)
    assert evicted(crawler) == ["tables", "tables", None]


@pytest.mark.parametrize("age", [30, "30", "3m", "soon"])
def test_an_age_that_could_be_misread_is_refused(crawler, age):
    with pytest.raises(InputError, match=r"retention\.age"):
        retain(crawler, age=age)


def test_failures_push_out_no_good_crawl_and_unfinished_ones_stay(crawler, three_crawls):
    first, _, last = three_crawls()
    update(crawler, first, state="paused", finished_at=None)
    update(crawler, last, state="failed")
    retain(crawler, crawls=1)
    evict(crawler)
    assert evicted(crawler) == [None, None, None]
    evict(crawler, keep=0)
    assert evicted(crawler) == [None, "tables", "tables"]


def test_unhurried_eviction_lets_an_open_reader_finish(crawler, three_crawls):
    three_crawls()
    with open_home(crawler.home) as home, open_tables(home) as db:
        evicting.evict(home, evicting.policy_of(home, keep=1), at_once=False)
        assert db.sql("SELECT count(title) FROM test.page").fetchall() == [(6,)]
    assert crawler.sql("SELECT count(*) FROM test.page") == [(2,)]


def test_a_crawl_without_bodies_is_not_extracted_again(crawler, three_crawls):
    _, second, _ = three_crawls()
    with open_home(crawler.home) as home:
        stale = home.ledger.crawls.get(second)
        force_crawl(home.ledger, second, evicted="bodies")
        with pytest.raises(InputError, match=r"bodies of .* have been evicted"):
            choose_cells(home, second, (), (), None)
        journal = Journal("test", "test", home.lake.free_bytes)
        with (
            open_context(home, stale, journal) as context,
            pytest.raises(InputError, match="evicted"),
        ):
            extract_cells(context, home.ledger.cells.of(second))
    assert crawler.sql("SELECT count(*) FROM test.page") == [(6,)]
    evict(crawler, keep=1)
    with open_home(crawler.home) as home:
        assert list(due_rebuilds(home.ledger, set())) == []


@pytest.mark.slow
def test_an_archive_stays_while_a_running_crawl_has_validators_from_it(crawler, serve):
    def answer(hit):
        if "if-none-match" not in hit.headers:
            return Reply(heavy("old"), headers={"ETag": '"1"'})
        evict(crawler, keep=0)
        return Reply(status=304)

    site = serve({"/old": answer, "/other": page()})
    first = crawler.run(site.url("/old"))
    crawler.run(site.url("/other"))
    crawler.run(site.url("/old"), items=ITEMS)
    assert evicted(crawler) == ["tables", None, None]
    assert first.crawl in archives(crawler)
    assert crawler.sql("SELECT title FROM test.page") == [("old",)]
    assert_whole(crawler)


@pytest.mark.slow
def test_retention_holds_by_itself_and_frees_even_an_archive_that_was_pinned(crawler, serve):
    site = serve({"/": heavy("never changes")})
    names = [crawler.run(site.url(), retention={"crawls": 1}).crawl for _ in range(3)]
    assert evicted(crawler) == ["tables", "tables", None]
    evict(crawler)
    assert archives(crawler) == {names[-1]}
    assert_whole(crawler)


@pytest.mark.slow
def test_a_cancelled_crawl_is_compacted_and_reads_the_same(crawler, serve):
    def cancel(_):
        with open_home(crawler.home) as home:
            cancel_crawl(home, home.ledger.crawls.all()[0].crawl)
        return Reply(delay=600)

    site = serve({"/": page("/1"), "/1": page("/2"), "/2": cancel})
    assert crawler.run(site.url(), items=ITEMS).state == "cancelled"
    queries = [f"FROM {table} ORDER BY ALL" for table in ("urls", "pages", "links", "test.page")]
    before = list(map(crawler.sql, queries))
    evict(crawler)
    assert list(map(crawler.sql, queries)) == before
    for kind in ("urls", "seen", "attempts", "links", "records.page"):
        assert len(list(crawler.home.glob(f"lake/*/{kind}/*"))) == 1


@pytest.mark.slow
def test_the_ledger_and_journal_forget_evicted_crawls(crawler, three_crawls, monkeypatch):
    names = three_crawls()
    monkeypatch.setattr(journal_table, "MOVE_AT", 1)
    monkeypatch.setattr(prune, "EVICTED_ROWS", 1)
    monkeypatch.setattr(prune, "HOST_SECONDS", -60)
    with open_home(crawler.home) as home:
        for name in names:
            open_journal(home, "run", "crawl", name).warn("seeds", "a line")
    evict(crawler, keep=1)
    assert crawler.sql("SELECT DISTINCT crawl FROM journal") == [(names[-1],)]
    evict(crawler, keep=0)
    assert [crawl.crawl for crawl in crawls(crawler)] == names[-1:]
    with open_home(crawler.home) as home, home.ledger.read() as connection:
        for table in ("cells", "levels", "hosts", "pins"):
            assert connection.exec_driver_sql(f"SELECT * FROM {table}").all() == []


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_whole_crawls_and_the_next_run_ends_it(crawler, three_crawls):
    first, _, last = three_crawls()
    evict(crawler)
    saved, seen = shutil.copytree(crawler.home, crawler.folder / "saved"), set()
    for steps in (2, 7, 8, 12, 22):
        shutil.rmtree(crawler.home)
        shutil.copytree(saved, crawler.home)
        assert forkserver.run_module("tests.support.dying_evict", steps) == -signal.SIGKILL
        seen.add(crawler.sql("SELECT (SELECT count(*) FROM pages), count(*) FROM test.page")[0])
        assert_whole(crawler)
        evict(crawler, keep=1)
        assert archives(crawler) == {first, last}
    assert seen == {(6, 6), (2, 2)}


@pytest.mark.slow
def test_the_command_frees_space_on_a_disk_with_none(crawler, three_crawls):
    with small_disk(crawler.home, "16m"):
        first, _, last = three_crawls()
        keep_reserve(crawler.home)
        fill(crawler.home)
        assert shutil.disk_usage(crawler.home).free == 0
        assert "Freed" in crawler.cli("evict", "--keep", 1).stdout
        assert shutil.disk_usage(crawler.home).free > 0
        assert archives(crawler) == {first, last}
        assert_whole(crawler)


@pytest.mark.slow
def test_the_schedule_applies_retention(crawler, three_crawls):
    import dagster as dg

    from crawl_assets import dagster_definitions

    first, _, last = three_crawls()
    retain(crawler, crawls=2)
    job = dagster_definitions().resolve_job_def(
        dagster_definitions().resolve_schedule_def("evict_hourly").job_name
    )
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions("level", [f"{first}.L000", f"{last}.L000"])
        assert job.execute_in_process(instance=instance).success
        assert instance.get_dynamic_partitions("level") == [f"{last}.L000"]
    assert evicted(crawler) == ["tables", None, None]


def test_growth_is_net_bytes_a_day_by_kind(crawler, three_crawls, monkeypatch):
    three_crawls()
    with open_home(crawler.home) as home:
        later = home.ledger.now() + 4 * DAY
        monkeypatch.setattr(Database, "now", lambda _: later)
        sample_use(home)
        uses = {use.kind: use for use in lake_use(home)}
    on_disk = sum(path.stat().st_size for path in crawler.home.rglob("*.warc.gz"))
    assert (uses["warc"].files, uses["warc"].bytes) == (3, on_disk)
    assert uses["warc"].bytes_a_day == pytest.approx(on_disk / 4, rel=0.01)
    assert uses["total"].bytes == folder_bytes(crawler.home / "lake")


@pytest.mark.slow
def test_a_recurring_crawl_holds_steady_under_a_small_budget(crawler):
    budget = 1_700_000  # the first crawl takes 0.8 MB, and each later one 0.2 MB
    with changing_site(10, page_bytes=120_000) as site:
        rounds = list(recur(crawler, site, 7, budget))
    assert {one.state for one in rounds} == {"done"}
    assert max(one.lake_bytes for one in rounds) <= budget
    assert rounds[-1].with_bodies < 7
    assert rounds[-1].revisits > 5
    assert_whole(crawler)
