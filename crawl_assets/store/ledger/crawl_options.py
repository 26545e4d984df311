"""What was asked of one crawl, beyond its job, and what has been noted on it since."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

import sqlalchemy as sa


@dataclass(frozen=True)
class Revision:
    """What `crawl apply` asks of the stages.

    A plan records the number that it saw, so each note is obeyed once, even across a kill.
    """

    number: int = 0
    dropped: int = 0  # the last number at which queued URLs were to be judged again
    widened: int = 0  # the last at which skipped URLs were
    records: dict[str, str] = field(default_factory=dict)  # by item: discard or extract


@dataclass(frozen=True)
class CrawlOptions:
    max_depth: int | None = None  # in place of the job's
    from_targets: bool = False
    own_seeds: bool = False  # the caller's, in place of the job's
    callback_url: str | None = None
    finish: bool = False  # its caller will submit no more levels
    resumed: int = 0  # each resumption gives its steps new tries
    rebuilding: bool = False  # its exports are being made again
    revision: Revision = field(default_factory=Revision)
    superseded: list[str] = field(default_factory=list)  # its version, and one applied since
    accepted_drift: list[str] = field(default_factory=list)  # the hosts whose change is real
    files: list[str] = field(default_factory=list)  # of an import
    left_out: dict[str, int] = field(default_factory=dict)  # an import's records, by reason


class OptionsColumn(sa.TypeDecorator[CrawlOptions]):
    """JSON that holds only what differs from the defaults."""

    impl = sa.JSON
    cache_ok = True

    def process_bind_param(self, value: CrawlOptions | None, dialect: sa.Dialect) -> Any:
        usual = asdict(CrawlOptions())
        return value and {name: one for name, one in asdict(value).items() if one != usual[name]}

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> CrawlOptions:
        known = {one.name: value[one.name] for one in fields(CrawlOptions) if one.name in value}
        known["revision"] = Revision(**value.get("revision", {}))
        return CrawlOptions(**known)

    def coerce_compared_value(self, op: Any, value: Any) -> Any:
        return self.impl_instance.coerce_compared_value(op, value)
