"""The `CRAWL_` variables of the environment, which are read here and nowhere else.

A dataclass, since pydantic-settings would add 0.2 s to the start of every command. A value is
checked when it is used, so that a wrong one stops only what needs it, and never `crawl doctor`.
"""

import os
import re
from dataclasses import dataclass, fields
from pathlib import Path

from crawl_assets.errors import InputError
from crawl_assets.files import file_text

MAX_SHARDS = 100


def variable(field: str) -> str:
    return f"CRAWL_{field.upper()}"


def _password(field: str, named: str) -> str | None:
    try:
        return file_text(Path(named).expanduser().read_bytes()).strip("\r\n") if named else None
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(f"{variable(field)} {named}: {cause}.") from error


@dataclass(frozen=True, repr=False)  # some hold passwords
class Settings:
    """A field for each variable: `lake_url` is CRAWL_LAKE_URL."""

    home: str = "crawl-data"
    shards: str = ""
    debug: str = ""
    secret_key_file: str = ""
    lake_url: str = ""
    lake_budget: str = ""
    min_free: str = ""
    machine_identity: str = ""
    ledger_url: str = ""
    ledger_password_file: str = ""
    broker_url: str = ""
    broker_password_file: str = ""
    search_url: str = ""
    alert_url: str = ""
    allowed_hosts: str = ""
    nightly_at: str = "04:00"
    nightly_timezone: str = "UTC"
    partition_days: str = "30"
    browser: str = ""
    browser_endpoints: str = ""
    browser_sandbox: str = "1"
    github_client_id: str = ""
    github_client_secret: str = ""
    github_admin_team: str = ""
    github_sign_up: str = "approved"
    github_url: str = "https://github.com"

    @property
    def has_postgres(self) -> bool:
        return self.ledger_url.startswith("postgres")

    @property
    def may_use_machine_identity(self) -> bool:
        """A cloud's metadata server is slow to fail elsewhere, so it is never asked unbidden."""
        return self.machine_identity.lower() in ("1", "true", "yes")

    def ledger_password(self) -> str | None:
        return _password("ledger_password_file", self.ledger_password_file)

    def broker_password(self) -> str | None:
        return _password("broker_password_file", self.broker_password_file)

    def shard_count(self) -> int | None:
        if (text := self.shards) and not (text.isdecimal() and 1 <= int(text) <= MAX_SHARDS):
            raise InputError(f"CRAWL_SHARDS is {text!r}. Give a number from 1 to {MAX_SHARDS}.")
        return int(text) if text else None

    def days_kept(self) -> int:
        if not (text := self.partition_days).isdecimal():
            raise InputError(f"CRAWL_PARTITION_DAYS is {text!r}. Give a whole number of days.")
        return int(text)

    def nightly_time(self) -> tuple[str, str]:
        """The cron line and the time zone of the `nightly` schedule."""
        from crawl_assets.cron import check_cron, check_timezone, is_common

        clock = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", at := self.nightly_at)
        try:
            cron = f"{int(clock[2])} {int(clock[1])} * * *" if clock else check_cron(at)
        except ValueError:
            raise InputError(
                f"The nightly time (CRAWL_NIGHTLY_AT) is {at!r}. Give HH:MM, or a cron line."
            ) from None
        if not is_common(cron):
            raise InputError(
                f"The nightly time (CRAWL_NIGHTLY_AT) is {at!r}, whose days Dagster cannot follow. "
                "Give either days of the month or days of the week, as lists or ranges."
            )
        try:
            return cron, check_timezone(self.nightly_timezone)
        except ValueError as error:
            raise InputError(f"The nightly time zone (CRAWL_NIGHTLY_TIMEZONE): {error}.") from None


def read_settings() -> Settings:
    """An open home keeps what it was opened with, as `home.settings`. Blank counts as unset."""
    given = {one.name: os.environ.get(variable(one.name), "").strip() for one in fields(Settings)}
    return Settings(**{name: text for name, text in given.items() if text})
