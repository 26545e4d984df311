"""Cron expressions and time zones. Each check raises ValueError with the cause."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def check_cron(text: str) -> str:
    cron = _SHORTHANDS.get(text.strip(), " ".join(text.split()))
    try:
        if len(cron.split()) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(cron, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "that day never comes"
        raise ValueError(f"{text[:60]!r} is not a cron line like '0 4 * * *': {cause}") from None
    return cron


def check_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError(f"{name[:60]!r} is not a time zone such as UTC or Europe/Paris") from None
    return name


def is_common(cron: str) -> bool:
    """Whether its days mean the same to every cron, Dagster's among them."""
    _, _, days, _, weekdays = cron.upper().split()
    if days != "*" and weekdays != "*":
        # Either must match, or both, depending on how they are written.
        return not re.search(r"[*#LW/]|3[01]", days) and not re.search(r"[*#L/]", weekdays)
    return "W" not in days and not re.search(r"L|\d/|,.*#|#.*,", weekdays)


def next_time(cron: str, timezone: str, after: float) -> float:
    """In the hour that autumn repeats, a later time on the clock may have passed already."""
    times = CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(timezone)))
    return next(moment for time in times if (moment := time.timestamp()) > after)
