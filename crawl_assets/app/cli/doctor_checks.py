"""The checks of `crawl doctor`. None makes a request, and one that breaks spoils no other."""

import os
import resource
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from crawl_assets.defs.history import own_instance
from crawl_assets.engine.outbox import destinations
from crawl_assets.errors import for_user, require_extra
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.frontier.seeds.reader import read_seeds, seed_file
from crawl_assets.jobs.values import SecretRef
from crawl_assets.settings import Settings, read_settings
from crawl_assets.store.home import DAGSTER_FOLDER, Home, has_ledger, home_path, open_home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.lake import interface as lake
from crawl_assets.store.ledger.migrate import FORMAT_VERSION
from crawl_assets.store.tables.stored import is_extracted
from crawl_assets.web.http import Route, check_route

# Below the first of each pair a check fails, and below the second it warns.
FREE_BYTES = (100 * 2**20, 2**30)
OPEN_FILES = (256, 1024)
# Dagster's daemon beats every 30 s.
HEARTBEAT_SECONDS = 120


class Finding(NamedTuple):
    check: str
    status: str  # ok, warning, failed or skipped
    detail: str
    fix: str | None = None


class _Fault(Exception):
    def __init__(self, detail: str, fix: str, status: str = "failed") -> None:
        self.finding = (status, detail, fix)


def _run(name: str, check: Callable[[], str], fix: str) -> Finding:
    """`fix` is for a fault that the check did not foresee."""
    try:
        return Finding(name, "ok", check())
    except _Fault as fault:
        return Finding(name, *fault.finding)
    except Exception as error:
        return Finding(name, "failed", str(for_user(error)), fix)


def _at_least(value: int, limits: tuple[int, int], detail: str, fix: str) -> str:
    if value < limits[1]:
        raise _Fault(detail, fix, "failed" if value < limits[0] else "warning")
    return detail


def _nearest(path: Path) -> Path:
    return next(known for known in (path, *path.parents) if known.exists())


def _folder(path: Path) -> str:
    tempfile.TemporaryFile(dir=_nearest(path)).close()
    return f"{path} can be written" if has_ledger(path) else f"{path} will be made at first use"


def _disk(path: Path, home: Home | None) -> str:
    free = shutil.disk_usage(_nearest(path)).free
    if home and (under_lake := home.lake.free_bytes()) is not None:
        free = min(free, under_lake)
    fix = "Free some space, or move the home to a larger disk and set CRAWL_HOME."
    return _at_least(free, FREE_BYTES, f"{free / 2**30:,.2f} GiB free", fix)


def _open_files() -> str:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return "no limit"
    fix = "Run `ulimit -n 4096` first. The limit caps how many hosts are asked at once."
    return _at_least(limit, OPEN_FILES, f"the limit is {limit:,}", fix)


def _proxy() -> str:
    check_route(Route())
    names = ("http_proxy", "https_proxy", "all_proxy")
    used = [name for name, value in os.environ.items() if name.lower() in names and value.strip()]
    return f"well formed: {', '.join(sorted(used))}" if used else "no proxy variable is set"


def _settings(settings: Settings) -> str:
    destinations.check_environment(settings)
    return "nightly is at '{}' in {}; partition keys stay {} days".format(
        *settings.nightly_time(), settings.days_kept()
    )


def _ledger(home: Home) -> str:
    with home.ledger.read() as connection:
        is_sqlite = connection.dialect.name == "sqlite"
        verdict = (
            connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if is_sqlite else "ok"
        )
    if verdict != "ok":
        raise _Fault(f"{home.ledger.name} is damaged: {verdict}", "Restore it from a backup.")
    return f"{home.ledger.name}, format {FORMAT_VERSION}, {home.shards} shards"


def _check_pooler(url: str) -> None:
    import psycopg2

    from crawl_assets.store.ledger.postgres import connection_settings

    settings, backends = {"connect_timeout": "5"} | connection_settings(url), set()
    with suppress(psycopg2.Error), ExitStack() as stack:  # opening the ledger names other faults
        for count in (1, 2):
            connection = stack.enter_context(closing(psycopg2.connect(**settings)))
            with connection, connection.cursor() as cursor:
                cursor.execute("SELECT pg_backend_pid()")
                backends.add(cursor.fetchone())
            if len(backends) < count:
                fix = "Set its pool_mode to session, or connect to PostgreSQL directly."
                raise _Fault("a pooler gives one server connection to several clients", fix)


def _lake(home: Home) -> str:
    probe = f"doctor-{os.getpid()}"
    with home.lake.create(probe) as local:
        local.write_text("probe")
    home.lake.delete(probe)
    return f"{home.lake.url} can be written, format {lake.FORMAT_VERSION}"


def _files(home: Home) -> str:
    files = home.ledger.files.live()
    bad = [file for file in files if not home.lake.has(file.path, file.bytes)]
    if not bad:
        return f"all {len(files):,} files that the ledger names are there"
    fix = "Restore them from a backup, or point CRAWL_LAKE_URL at the right lake."
    if all(is_extracted(file.kind) for file in bad):
        commands = "; ".join(sorted({f"crawl backfill {file.crawl}" for file in bad}))
        fix = f"They can be made again from the archive: {commands}"
    detail = f"{len(bad):,} of {len(files):,} are missing or cut short, such as {bad[0].path}"
    raise _Fault(detail, fix)


def _secrets(home: Home) -> str:
    count, key_file = len(home.ledger.secrets.all()), home.vault.key_file
    if not count:
        return "none is set"
    if lost := home.vault.unreadable():
        raise _Fault(
            f"{key_file} {'does not open' if key_file.exists() else 'is missing, and sealed'} "
            + ", ".join(map(str, lost)),
            "Restore the key or point CRAWL_SECRET_KEY_FILE at it, or `crawl secret set` each.",
        )
    if key_file.stat().st_mode & 0o077:
        raise _Fault(f"other users can reach {key_file}", f"chmod 600 {key_file}", "warning")
    return f"{key_file} opens all {count:,}"


def _secrets_in(value: Any) -> Iterator[str]:
    if isinstance(value, SecretRef):
        yield value.secret
    elif isinstance(value, BaseModel):
        yield from _secrets_in(dict(value))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(inner)


def _alerts(home: Home) -> str:
    if stuck := home.ledger.outbox.undelivered_alerts(since=home.ledger.now() - 86400):
        detail = f"{len(stuck):,} not delivered, such as {stuck[-1].key}: {stuck[-1].error}"
        raise _Fault(detail, "Correct that URL, or wait until its service is back.", "warning")
    return "none has failed to go out in the last day"


def _job(home: Home, version: str) -> str:
    job = load_version(home.ledger, version)
    names = sorted(set(_secrets_in(job)))
    if unset := [name for name in names if not home.ledger.secrets.sealed(name, job.name)]:
        commands = "; ".join(f"crawl secret set {name} --job {job.name}" for name in unset)
        raise _Fault(f"it uses secrets that are not set: {', '.join(unset)}", commands)
    JobSettings(job, home.vault)
    destinations.check_job(home, job)
    if job.start_file:
        seed = next(read_seeds(seed_file(job), lambda _: None), None)
        if not (seed or job.start):
            raise _Fault(f"{seed_file(job)} holds no usable URL", "Add one to it.")
    if job.exports and not Path(job.folder).is_dir():
        detail = f"its folder {job.folder} has gone, and its exports' paths start there"
        raise _Fault(detail, "Run `crawl apply` on the job file where it now is.", "warning")
    return f"version {version}; its secrets and files can be read"


def _waiting_for_daemon(home: Home) -> list[str]:
    ledger = home.ledger
    jobs = {name: load_version(ledger, version) for name, version in ledger.jobs.applied().items()}
    waiting = [f"the schedule of {name}" for name, job in jobs.items() if job.schedule]
    if ledger.targets.jobs():
        waiting.append("the nightly targets")
    living = home.liveness.living()
    running = ledger.crawls.all(states=["running"])
    return waiting + [crawl.crawl for crawl in running if crawl.owner not in living]


def _heartbeats(home: Home) -> dict[str, Any]:
    folder = home.path / DAGSTER_FOLDER
    if not ((folder / "dagster.yaml").exists() or home.settings.has_workers):
        return {}
    with own_instance(home.path) as instance:
        instance.get_runs(limit=1)
        return dict(instance.get_daemon_heartbeats())


def _dagster(home: Home) -> Iterator[Finding]:
    beats: dict[str, Any] = {}

    def instance() -> str:
        beats.update(_heartbeats(home))
        folder = home.path / DAGSTER_FOLDER
        return f"the instance in {folder} opens" if folder.exists() else "no run has been made yet"

    def daemon() -> str:
        since = time.time() - HEARTBEAT_SECONDS
        if not any(beat.timestamp > since for beat in beats.values()):
            if waiting := _waiting_for_daemon(home):
                detail = f"it is not running, and is needed by {', '.join(waiting[:5])}"
                raise _Fault(
                    detail, "Start `crawl up`. `crawl resume` continues a crawl without it."
                )
            return "it is not running, and nothing waits for it"
        for name, beat in beats.items():
            if beat.timestamp > since and beat.errors:
                cause = beat.errors[0].message.strip().partition("\n")[0]
                raise _Fault(f"{name}: {cause}", f"See {home.path}/logs/daemon.log.", "warning")
        return f"it beat {time.time() - max(beat.timestamp for beat in beats.values()):.0f} s ago"

    fix = f"Move {home.path / DAGSTER_FOLDER} aside. It holds only the UI's history."
    if home.ledger.is_shared:
        settings = home.path / DAGSTER_FOLDER / "dagster.yaml"
        fix = f"Check {settings}, and that the ledger's user may make and use the schema dagster."
    yield (opened := _run("dagster", instance, fix))
    if opened.status == "ok":
        yield _run("daemon", daemon, "Start `crawl up`.")


def examine() -> Iterator[Finding]:
    path, settings = home_path(), read_settings()
    restore = "Do as it says, or restore the home from a backup."
    yield _run("home", partial(_folder, path), "Set CRAWL_HOME to a folder that you can write.")
    with ExitStack() as stack:
        homes: list[Home] = []

        def ledger() -> str:
            if settings.has_postgres:
                require_extra("psycopg2", "postgres", "A ledger in PostgreSQL")
                _check_pooler(settings.ledger_url)
            homes.append(stack.enter_context(open_home(create=False, settings=settings)))
            return _ledger(homes[0]) if has_ledger(path) else "none yet"

        reach = "Check that the server is up, and the variables that name the ledger and the lake."
        yield _run("ledger", ledger, reach if settings.has_postgres else restore)
        home = homes[0] if homes and has_ledger(path) else None
        yield _run("disk", partial(_disk, path, home), "Check that the disk is mounted.")
        yield _run("open files", _open_files, "Run `ulimit -n 4096` first.")
        yield _run("proxy", _proxy, "Correct the variable, or unset it.")
        yield _run("settings", partial(_settings, settings), "Correct the variable, or unset it.")
        if home is None:
            yield Finding("lake, jobs, dagster", "skipped", "there is no ledger to read")
            return
        yield _run(
            "lake", partial(_lake, home), "Set CRAWL_LAKE_URL to a place that you can write."
        )
        yield _run("lake files", partial(_files, home), restore)
        yield _run("secrets", partial(_secrets, home), restore)
        yield _run("alerts", partial(_alerts, home), restore)
        try:
            applied = home.ledger.jobs.applied()
        except Exception as error:
            applied = {}
            yield Finding("jobs", "failed", str(for_user(error)), restore)
        for name, version in sorted(applied.items()):
            fix = "Put that right, or change the job file and `crawl apply` it."
            yield _run(f"job {name}", partial(_job, home, version), fix)
        yield from _dagster(home)
