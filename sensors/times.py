"""Cron expressions and time zones. Each check raises ValueError with the cause."""

import os
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from resources.errors import InputError

NIGHTLY_AT = "CRAWL_NIGHTLY_AT"
NIGHTLY_TIMEZONE = "CRAWL_NIGHTLY_TIMEZONE"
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


def nightly_time() -> tuple[str, str]:
    """The cron line and the time zone of the `nightly` schedule."""
    at = os.environ.get(NIGHTLY_AT, "").strip() or "04:00"
    clock = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", at)
    try:
        cron = f"{int(clock[2])} {int(clock[1])} * * *" if clock else check_cron(at)
    except ValueError:
        raise InputError(
            f"The nightly time ({NIGHTLY_AT}) is {at!r}. Give HH:MM, or a cron line."
        ) from None
    try:
        return cron, check_timezone(os.environ.get(NIGHTLY_TIMEZONE) or "UTC")
    except ValueError as error:
        raise InputError(f"The nightly time zone ({NIGHTLY_TIMEZONE}): {error}.") from None
