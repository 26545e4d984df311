"""What `crawl apply` notes on a crawl, for the stages to act on."""

from dataclasses import asdict, dataclass, field
from typing import Any

from crawl_assets.errors import StaleWriterError
from crawl_assets.store.ledger.crawls import Crawl, Level


class RevisedError(StaleWriterError):
    """The job changed while a plan was finding that the crawl had nothing left to do."""


@dataclass(frozen=True)
class Revision:
    """A plan records the number that it saw, so each note is obeyed once, even across a kill."""

    number: int = 0
    dropped: int = 0  # the last number at which queued URLs were to be judged again
    widened: int = 0  # the last at which skipped URLs were
    records: dict[str, str] = field(default_factory=dict)  # by item: discard or extract

    def noted_on(self, crawl: Crawl) -> dict[str, Any]:
        return crawl.options | {"revision": asdict(self)}


def revision_of(crawl: Crawl) -> Revision:
    return Revision(**crawl.options.get("revision", {}))


def planned_under(level: Level | None) -> int:
    return int(level.counts.get("revision", 0)) if level else 0


def wanted_version(crawl: Crawl) -> str:
    """The version that a finished crawl's records should have: one applied since, or its own."""
    own, applied = crawl.options.get("superseded", (None, None))
    return str(applied) if own == crawl.version else crawl.version
