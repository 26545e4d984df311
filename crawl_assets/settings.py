"""The environment variables that sensors and schedules obey."""

import os
import re

from crawl_assets.cron import check_cron, check_timezone
from crawl_assets.errors import InputError

NIGHTLY_AT = "CRAWL_NIGHTLY_AT"
NIGHTLY_TIMEZONE = "CRAWL_NIGHTLY_TIMEZONE"
KEEP_DAYS = "CRAWL_PARTITION_DAYS"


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


def days_kept() -> int:
    text = os.environ.get(KEEP_DAYS) or "30"
    if not text.isdecimal():
        raise InputError(f"{KEEP_DAYS} is {text!r}. Give a whole number of days.")
    return int(text)
