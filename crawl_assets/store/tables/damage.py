"""Keeping a cut or missing file from harming anything else.

It is set aside in the ledger, which hides it from every reader, and is taken back once it is whole.
"""

import json
from collections import Counter
from contextlib import suppress
from itertools import islice

from crawl_assets.errors import CrawlError, DamageError
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import DAMAGED_PREFIX, File
from crawl_assets.store.tables.current import DatasetChangedError, Publication, filed_under
from crawl_assets.store.tables.replay import replay
from crawl_assets.store.tables.stored import CURRENT_PREFIX, DATASET_SUFFIX, KNOWN

# Each look at a bucket is a request, so there only what the next crawl reads is looked at.
RECENT_CRAWLS = 3


def _watched(home: Home, job: str | None) -> dict[str, int]:
    """The length that each file should have."""
    ledger = home.ledger
    if not (job and home.lake.is_remote):
        return ledger.files.lengths()
    ended = (crawl.crawl for crawl in ledger.crawls.recent(job) if crawl.finished_at)
    names = [*islice(ended, RECENT_CRAWLS), filed_under(job)]
    files = [file for name in names for file in ledger.files.live(name)] + ledger.files.damaged()
    return {file.path: file.bytes for file in files if not file.writer}


def set_damage_aside(home: Home, job: str | None = None) -> list[str]:
    """Gives a message for each file that it newly found. A damaged dataset is made again."""
    ledger, lengths = home.ledger, _watched(home, job)
    cut = [path for path, length in lengths.items() if not home.lake.has(path, length)]
    if lengths and len(cut) == len(lengths):
        raise CrawlError(
            f"None of the lake's files is in {home.lake.url}. Put them back, "
            "or start afresh with `crawl reset`."
        )
    broken = {file for file in map(ledger.files.find, cut) if file and not file.retired_at}
    mended = {file for file in ledger.files.damaged() if file.path in lengths} - broken
    found = []
    for file in [*(file for file in broken if not file.is_damaged), *mended]:
        with ledger.write():
            if ledger.files.find(file.path) != file:  # another process has just replaced it
                continue
            kind = file.kind.removeprefix(DAMAGED_PREFIX)
            ledger.space.set_kind([file.path], kind if file.is_damaged else DAMAGED_PREFIX + kind)
        found += [] if file.is_damaged else [_message(home, file)]
    is_lost = DAMAGED_PREFIX + CURRENT_PREFIX
    for name in {f.crawl for f in broken if f.kind.startswith((CURRENT_PREFIX, is_lost))}:
        with suppress(DatasetChangedError):
            _mend_dataset(home, name.removesuffix(DATASET_SUFFIX))
    return sorted(found)


def require_whole(home: Home, crawl: str) -> None:
    """A crawl must not go on, or be published, without some of its own files."""
    for file in home.ledger.files.live(crawl):
        if file.is_damaged:
            raise DamageError(
                f"{home.lake.url}/{file.path} is cut short or missing. Put it back and run "
                "`crawl verify`, or start a new crawl with `crawl run`."
            )


def _mend_dataset(home: Home, job: str) -> None:
    publication, had = Publication(home.ledger, home.lake, job), _rows(home, job)
    if publication.is_by(last := publication.last_crawl):
        replay(home, job, publication, publication.before(last), since=last)
    else:  # without its list of pages, the other rows could never be dropped
        rest = publication.current if publication.current.of(KNOWN.name) else None
        replay(home, job, publication, rest)
    if (lost := (had - _rows(home, job)).total()) > 0:
        home.ledger.settings.put(f"damage {job}", json.dumps([home.ledger.now(), lost]))


def _rows(home: Home, job: str) -> Counter[str]:
    """By table, those of damaged files included."""
    rows: Counter[str] = Counter()
    for file in home.ledger.files.live(filed_under(job)):
        if (kind := file.kind.removeprefix(DAMAGED_PREFIX)).startswith(CURRENT_PREFIX):
            rows[kind] += file.rows
    return rows


def rows_lost(home: Home, crawl: Crawl) -> int:
    """What the dataset lost to damage, if this is the first crawl to end since."""
    at, lost = json.loads(home.ledger.settings.get(f"damage {crawl.job}") or "[0, 0]")
    done = home.ledger.crawls.recent(crawl.job, ["done"])
    others = (one for one in done if one.crawl != crawl.crawl)
    last = next(others, None) if lost else None
    is_told = last and (last.finished_at or 0) > at
    return 0 if is_told or (crawl.finished_at or at) < at else lost


def _message(home: Home, file: File) -> str:
    said = f"{home.lake.url}/{file.path} is cut short or missing"
    if file.crawl.endswith(DATASET_SUFFIX):
        return f"{said}, so its job's dataset is made again from the stored crawls."
    return (
        f"{said}, so what it holds is left out. To have it back, put the file back from a "
        "checkpoint or another backup, and run `crawl verify`."
    )
