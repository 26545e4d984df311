"""Cron expressions and time zones. Each check raises ValueError with the cause."""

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


def next_time(cron: str, timezone: str, after: float) -> float:
    return next(CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(timezone)))).timestamp()
