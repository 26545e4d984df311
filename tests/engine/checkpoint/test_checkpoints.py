import json
import random
import subprocess
import threading
from contextlib import closing

import dagster as dg
import pytest

from crawl_assets.defs.checkpoints import checkpoint_job, checkpoint_schedule
from crawl_assets.engine.checkpoint import create
from crawl_assets.engine.checkpoint.plan import Plan, plan_of, set_plan
from crawl_assets.engine.checkpoint.repository import DamagedError, Repository
from crawl_assets.engine.checkpoint.restore import restore_checkpoint
from crawl_assets.engine.checkpoint.verify import verify_lake
from crawl_assets.engine.lifecycle import take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.lake.folder import FolderLake
from tests.support import services
from tests.support.crawler import Crawler
from tests.support.needs import program
from tests.support.storage import evict
from tests.support.stores import JOB, contents, move_to, tree_site

pytestmark = pytest.mark.slow


@pytest.fixture
def repository(tmp_path):
    return tmp_path / "back ups"


@pytest.fixture
def blank(tmp_path):
    with closing(Crawler(tmp_path / "blank")) as made:
        yield made


@pytest.fixture
def site(crawler, serve):
    """It has been crawled once."""
    made = tree_site(serve, pages=5)
    crawler.run(made.url("/0"), **JOB)
    return made


def take(crawler, place, **options):
    with open_home(crawler.home) as home:
        return create.create_checkpoint(home, str(place), **options)


def flip(path, chance=None):
    data = bytearray(path.read_bytes())
    data[chance.randrange(len(data)) if chance else len(data) // 2] ^= 1
    path.write_bytes(data)


def crawl_with_checkpoint_midway(crawler, serve, place):
    taken = []

    def on_hit(hit):
        if hit.path == "/25" and not taken:
            taken.append(take(crawler, place))

    site = tree_site(serve, on_hit=on_hit)
    crawl = crawler.run(site.url("/0"), **JOB, fetch={"timeout": "280s"})
    site.hits.clear()
    return site, crawl


@pytest.mark.parametrize("stores", [(), *services.tiered(("postgres", "s3"))])
def test_a_blank_home_finishes_the_crawl_that_was_under_way(
    crawler, blank, serve, repository, monkeypatch, stores
):
    site, crawl = crawl_with_checkpoint_midway(crawler, serve, repository)
    expected = contents(crawler)
    move_to(monkeypatch, blank, *stores)
    restore_checkpoint(blank.home, str(repository))
    with open_home(blank.home) as home:
        restored = home.ledger.crawls.get(crawl.crawl)
        assert (restored.state, restored.owner, restored.epoch) == (
            "running",
            None,
            crawl.epoch + 1,
        )
        assert {(c.generation, c.owner) for c in home.ledger.cells.of(crawl.crawl)} == {(2, None)}
        journal = Journal("test", "crawl", home.lake.free_bytes, crawl=crawl.crawl)
        assert run_crawl(home, take_crawl(home, crawl.crawl), journal).state == "done"
        assert verify_lake(home, deep=True)[1] == []
    assert contents(blank) == expected
    assert "/25" in site.paths() and "/5" not in site.paths()


@pytest.mark.services
def test_a_home_on_servers_comes_back_to_a_laptop_through_a_bucket(
    crawler, blank, serve, monkeypatch
):
    move_to(monkeypatch, crawler, "postgres", "s3")
    services.use(monkeypatch, services.gcs().env)
    crawler.run(tree_site(serve, pages=5).url("/0"), **JOB)
    expected, bucket = contents(crawler), services.gcs().bucket()
    take(crawler, bucket)
    monkeypatch.delenv("CRAWL_LEDGER_URL")
    monkeypatch.delenv("CRAWL_LAKE_URL")
    restore_checkpoint(blank.home, bucket)
    assert contents(blank) == expected
    assert (blank.home / "crawl.duckdb").exists()


def test_one_flipped_bit_or_one_lost_file_is_refused_and_makes_no_home(
    crawler, site, blank, repository
):
    take(crawler, repository)
    chance, paths = random.Random(1), [path for path in repository.rglob("*") if path.is_file()]
    assert len(paths) > 6
    for path in paths:
        whole = path.read_bytes()
        for _ in range(3 if "files" in path.parts else 40):
            flip(path, chance)
            with pytest.raises(DamagedError, match="is damaged"):
                restore_checkpoint(blank.home, str(repository))
            path.write_bytes(whole)
        path.unlink()
        with pytest.raises(InputError, match=r"is missing|no checkpoint"):
            restore_checkpoint(blank.home, str(repository))
        path.write_bytes(whole)
    assert not blank.home.exists()


@pytest.mark.services
def test_only_what_is_new_is_copied_and_old_ones_are_pruned(crawler, site, blank, repository):
    first, again = take(crawler, repository), take(crawler, repository)
    assert again.copied_bytes == again.manifest.ledger.bytes < first.copied_bytes
    (repository / "files/notes.txt").write_text("somebody else's")
    crawler.run(site.url("/0"), **JOB)
    evict(crawler, keep=1)
    last = take(crawler, repository, keep=1)
    assert last.removed == [first.manifest.id, again.manifest.id]
    left = {str(path.relative_to(repository)) for path in repository.glob("files/*/*")}
    assert left == {file.place for file in last.manifest.files}
    assert (repository / "files/notes.txt").exists()
    sums = f"checkpoints/{last.manifest.id}/SHA256SUMS"
    subprocess.run([program("sha256sum"), "--check", "--quiet", sums], cwd=repository, check=True)
    restore_checkpoint(blank.home, str(repository))
    assert contents(blank) == contents(crawler)


def test_a_full_checkpoint_mends_a_file_that_others_share(crawler, site, repository):
    first = take(crawler, repository).manifest
    flip(repository / first.files[0].place)
    take(crawler, repository, full=True)
    Repository(str(repository)).verify(first)


def test_files_that_are_evicted_during_the_copy_do_not_spoil_it(
    crawler, site, blank, repository, monkeypatch
):
    crawler.run(site.url("/0"), **JOB)
    copy_all, rounds = create.in_parallel, []

    def evicting_first(*arguments):
        rounds.append(evict(crawler, keep=1))
        return copy_all(*arguments)

    monkeypatch.setattr(create, "in_parallel", evicting_first)
    take(crawler, repository)
    assert len(rounds) == 2
    restore_checkpoint(blank.home, str(repository))
    assert contents(blank) == contents(crawler)


def test_a_restore_that_was_interrupted_can_be_run_again(
    crawler, site, blank, repository, monkeypatch
):
    take(crawler, repository)
    put = FolderLake.put

    def failing(lake, path, source):
        put(lake, path, source)
        if path.endswith(".warc.gz"):
            raise OSError("unplugged")

    with monkeypatch.context() as broken, pytest.raises(OSError, match="unplugged"):
        broken.setattr(FolderLake, "put", failing)
        restore_checkpoint(blank.home, str(repository))
    assert blank.sql("FROM crawls") == []
    restore_checkpoint(blank.home, str(repository))
    assert contents(blank) == contents(crawler)


def test_places_that_are_in_use_are_refused(crawler, site, blank, repository, monkeypatch):
    take(crawler, repository)
    with pytest.raises(InputError, match="is not empty"):
        restore_checkpoint(crawler.home, str(repository))
    with pytest.raises(InputError, match="has no checkpoint 'yesterday'"):
        restore_checkpoint(blank.home, str(repository), "yesterday")
    with pytest.raises(InputError, match="inside the lake"):
        take(crawler, crawler.home / "lake/copies")
    with pytest.raises(InputError, match="is a file"):
        take(crawler, crawler.folder / "test.yaml")
    with pytest.raises(InputError, match="another home's checkpoints"):
        take(blank, repository)
    with open_home(blank.home) as serving, pytest.raises(InputError, match="Another process"):
        assert serving.liveness.owner
        restore_checkpoint(blank.home, str(repository))
    crawler.run(site.url("/0"), **JOB)
    monkeypatch.setenv("CRAWL_LAKE_URL", str(crawler.home / "lake"))
    with pytest.raises(InputError, match=r"The lake .* is not empty"):
        restore_checkpoint(blank.home, str(repository))


def test_secrets_stay_sealed_and_open_with_their_key(crawler, blank, repository, monkeypatch):
    with open_home(crawler.home) as home:
        home.vault.store("acme", "s3cret")
    take(crawler, repository)
    restore_checkpoint(blank.home, str(repository))
    with open_home(blank.home) as home:
        assert [secret.name for secret in home.vault.unreadable()] == ["acme"]
    monkeypatch.setenv("CRAWL_SECRET_KEY_FILE", str(crawler.home / "secret.key"))
    with open_home(blank.home) as home:
        assert home.vault.reveal("acme", "any") == "s3cret"


def test_verify_names_each_kind_of_fault_and_no_checkpoint_hides_one(crawler, site, repository):
    lake = crawler.home / "lake"
    with open_home(crawler.home) as home:
        missing, short, flipped = (
            home.ledger.files.live(kinds=[kind])[0].path for kind in ("urls", "links", "warc")
        )
        (lake / missing).unlink()
        (lake / short).write_bytes(b"PAR1")
        flip(lake / flipped)
        (lake / (stray := f"{short}-x")).write_text("left behind")
        quick = {missing: "missing", short: "size", stray: "stray"}
        assert {f.path: f.problem for f in verify_lake(home)[1]} == quick
        deep = {f.path: f.problem for f in verify_lake(home, deep=True)[1]}
        assert deep == quick | {flipped: "unreadable"}
    with pytest.raises(CrawlError, match="missing from the lake or is cut short"):
        take(crawler, repository)
    assert Repository(str(repository)).ids() == []


def test_the_schedule_asks_once_for_a_run_that_takes_a_checkpoint_or_alerts(
    crawler, blank, repository
):
    with open_home(crawler.home) as home:
        set_plan(home.ledger, Plan(str(repository), "0 0 1 1 *", "UTC", 2, since=1.0))
    context = dg.build_sensor_context()
    assert isinstance(checkpoint_schedule(context), dg.RunRequest)
    assert isinstance(checkpoint_schedule(context), dg.SkipReason)
    assert checkpoint_job.execute_in_process().success
    restore_checkpoint(blank.home, str(repository))
    with open_home(blank.home) as copy:
        assert plan_of(copy.ledger) is None
    with open_home(crawler.home) as home:
        set_plan(home.ledger, plan_of(home.ledger)._replace(to=str(crawler.home / "lake")))
        assert not checkpoint_job.execute_in_process(raise_on_error=False).success
        assert [alert.facts["event"] for alert in home.ledger.outbox.due()] == ["checkpoint.failed"]


@pytest.mark.services
def test_the_commands_move_a_crawl_under_way_to_postgres_and_s3(
    crawler, blank, serve, repository, monkeypatch
):
    def on_hit(hit):
        if hit.path == "/25" and not done.is_set():
            done.set()
            crawler.cli("checkpoint", "create", repository)

    done = threading.Event()
    site = tree_site(serve, on_hit=on_hit)
    crawl = crawler.run(site.url("/0"), **JOB, fetch={"timeout": "280s"})
    expected = contents(crawler)
    move_to(monkeypatch, blank, "postgres", "s3")
    victim = next(repository.glob("files/*/*"))
    flip(victim)
    assert "does not match" in blank.cli("checkpoint", "restore", repository, exits=2).stderr
    blank.cli("checkpoint", "verify", repository, exits=3)
    assert not blank.home.exists()
    flip(victim)

    restored = blank.cli("checkpoint", "restore", repository)
    assert f"crawl resume {crawl.crawl}" in restored.stderr and "Warning" not in restored.stderr
    with dg.DagsterInstance.from_config(str(blank.home / "dagster")) as instance:
        shown = instance.get_materialized_partitions(dg.AssetKey("extracted_records"))
    with open_home(blank.home) as home:
        cells = home.ledger.cells.of(crawl.crawl)
    states = {f"{c.crawl}.L{c.level:03}|s{c.shard:02}": c.state for c in cells}
    assert set(states.values()) == {"planned", "extracted"}
    assert shown & states.keys() == {key for key, state in states.items() if state == "extracted"}
    blank.cli("resume")
    assert contents(blank) == expected
    assert json.loads(blank.cli("verify", "--deep", "--format", "json").stdout) == []
