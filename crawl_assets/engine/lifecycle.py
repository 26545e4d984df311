"""A crawl's row in the ledger: requesting, owning, pausing and cancelling it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.errors import InputError
from crawl_assets.jobs.model import Job
from crawl_assets.store.fleet import is_fleet, require_shared
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import record_job
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import UNFINISHED, Crawl
from crawl_assets.store.tables.writer import FileWriter
from crawl_assets.threads import repeating

# A run that only follows a crawl imports this module, and needs neither Arrow nor the fetcher.
if TYPE_CHECKING:
    import pyarrow as pa

WATCH_SECONDS = 0.25


def gather_seeds(
    job: Job, on_bad_line: Callable[[str], None], urls: Iterable[str] | None = None
) -> "list[pa.Table]":
    """`urls` stand in for the job's own seeds."""
    from crawl_assets.frontier.seeds.stored import job_seeds, seed_batches

    batches = list(seed_batches(job, job_seeds(job, on_bad_line) if urls is None else urls))
    if not batches:
        where = f"{job.start_file} holds no usable URL" if job.start_file else "add `start: [URL]`"
        raise InputError(f"Job {job.name} has no seeds: {where}.")
    return batches


def request_crawl(
    home: Home,
    job: Job,
    seeds: "Sequence[pa.Table]",
    *,
    driver: str = "run",
    options: CrawlOptions | None = None,
    owned: bool = False,
) -> Crawl:
    """Make a new crawl durable. With `owned`, no sensor can start it before this process does."""
    from crawl_assets.engine.outbox.destinations import check_job
    from crawl_assets.fetch.settings import JobSettings
    from crawl_assets.frontier.seeds.stored import write_seeds
    from crawl_assets.store.tables.damage import set_damage_aside

    if driver != "import":  # which makes no request, and so needs no secret
        JobSettings(job, home.vault)
        check_job(home, job)
    if driver == "run" and not owned and is_fleet(home):
        driver = "sensors"
    if driver != "run":  # a run does this itself, each time that it takes the crawl
        set_damage_aside(home, job.name)
    ledger, owner = home.ledger, home.liveness.owner
    with ledger.write():
        version = record_job(ledger, job)
        crawl = Crawl(
            ledger.crawls.free_name(job.name),
            job.name,
            version,
            "running",
            driver,
            options or CrawlOptions(),
            ledger.now(),
            owner=owner if owned else None,
        )
        ledger.crawls.add(crawl)
        ledger.files.add(write_seeds(FileWriter(home, crawl.crawl), seeds))
    return crawl


def newest_unfinished(home: Home, *, idle_first: bool = False) -> Crawl | None:
    crawls = [one for one in home.ledger.crawls.all(states=UNFINISHED) if one.is_unfinished]
    if idle_first:
        living = home.liveness.living()
        crawls.sort(key=lambda crawl: crawl.owner in living)
    return next(iter(crawls), None)


def take_crawl(
    home: Home, name: str, *, handed_by: str | None = None, may_revive: bool = True
) -> Crawl:
    """Own an unfinished crawl under a new epoch, which shuts out whoever had it before.

    A sensor's run may not revive one that was paused while the run was on its way.
    """
    ledger, owner = home.ledger, home.liveness.owner
    with ledger.write():
        crawl = ledger.crawls.get(name)
        crawl.require_unfinished()
        if crawl.driver == "caller":
            raise InputError(
                f"{name} gets its levels through the API, so it needs `crawl up`. "
                f"If it is paused, `crawl unpause {name}` lets it go on."
            )
        if crawl.state != "running" and not may_revive:
            raise InputError(f"{name} is {crawl.state}.")
        if crawl.owner not in (owner, handed_by) and crawl.owner in home.liveness.living():
            raise InputError(f"{name} is already running in another process.")
        if crawl.owner and crawl.owner not in (owner, handed_by):
            ledger.owners.remove(crawl.owner)  # so that it stops, if it is only frozen
        return ledger.crawls.take(name, owner)


def crawl_to_share(home: Home, name: str) -> Crawl:
    """For a run to join as one of its groups."""
    crawl = home.ledger.crawls.get(name)
    if home.settings.has_workers:
        require_shared(home.settings)
    if crawl.driver != "sensors":
        raise InputError(f"{name} has the driver `{crawl.driver}`, so runs cannot share it.")
    return crawl


def watching_state(home: Home, crawl: Crawl, journal: Journal) -> AbstractContextManager[None]:
    """Stops the work when, from now on, another process pauses, cancels or takes the crawl."""

    def is_halted(one: Crawl) -> bool:
        return one.state in ("paused", "cancelled") and not one.is_waiting_for_space

    def watch() -> None:
        with suppress(SQLAlchemyError):
            now = home.ledger.crawls.find(crawl.crawl)
            was_so = now and is_halted(crawl) and now.state == crawl.state
            if now is None or now.epoch != crawl.epoch or (is_halted(now) and not was_so):
                journal.progress.request_stop_once()

    return repeating(watch, WATCH_SECONDS, "watch")


def submit_to_fleet(home: Home, name: str, *, may_revive: bool = True) -> None:
    """Leave an unfinished crawl to a fleet, which has a run for each group of its shards."""
    ledger = home.ledger
    home.liveness.renew()  # announced outside the transaction, which may be rolled back
    with ledger.write():
        crawl = ledger.crawls.get(name)
        if (crawl.driver, crawl.state, crawl.owner) == ("sensors", "running", None):
            return  # a new epoch would shut out the runs that it has
        if may_revive:
            ledger.crawls.resume(name)
        take_crawl(home, name, may_revive=may_revive)
        ledger.crawls.leave_to_sensors(name)


def pause_crawl(home: Home, name: str) -> Crawl:
    """Whatever is working on it seals what it has, and stops."""
    crawl = home.ledger.crawls.pause(name, "pause")
    if crawl.state != "paused":
        raise InputError(f"{name} is not running ({crawl.state}), so it cannot be paused.")
    return crawl


def cancel_crawl(home: Home, name: str) -> Crawl:
    """Its owner, if it has one, sees the new state and stops. What it has stored stays."""
    with home.ledger.write():
        home.ledger.cookies.drop(name)
        return home.ledger.crawls.cancel(name)
