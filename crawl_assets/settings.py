"""The `CRAWL_` variables of the environment, which are read here and nowhere else.

A dataclass, since pydantic-settings would add 0.2 s to the start of every command. A value is
checked when it is used, so that a wrong one stops only what needs it, and never `crawl doctor`.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Literal

from crawl_assets.errors import InputError, refusing
from crawl_assets.files import file_text

MAX_SHARDS = 100


def variable(field: str) -> str:
    return f"CRAWL_{field.upper()}"


@dataclass(frozen=True, repr=False)  # some hold passwords
class Settings:
    """A field for each variable: `lake_url` is CRAWL_LAKE_URL. The reference shows comments."""

    # The folder that holds the ledger, the lake, Dagster's history and `crawl.duckdb`.
    home: str = "crawl-data"
    # How many shards a new home gets, by default 8. A home keeps its number.
    shards: str = ""
    # Set it to see the traceback of an unexpected error.
    debug: str = ""
    # The key that seals secrets and cookies, by default `secret.key` in the home. Machines that
    # share a ledger need the same one.
    secret_key_file: str = ""
    # Another place for the lake: a folder, `s3://BUCKET/FOLDER` or `gs://BUCKET/FOLDER`.
    lake_url: str = ""
    # The most that the lake may hold, such as 50GB. It wins over `crawl storage --budget`.
    lake_budget: str = ""
    # The disk space that must stay free. It wins over `crawl storage --min-free`.
    min_free: str = ""
    # 1 allows asking the cloud's metadata server for the machine's role, when no key is given.
    machine_identity: str = ""
    # A `postgresql://` URL for the ledger, with libpq's options. A server that asks for the
    # password in clear text gets it only under `sslmode=verify-full` or `require_auth=password`.
    ledger_url: str = ""
    # A file with the ledger's password. It wins over one in the URL.
    ledger_password_file: str = ""
    # A fleet's Redis: `redis://HOST:PORT/NUMBER`, or `rediss://`, whose certificate is verified.
    # `?ssl_ca_certs=FILE` names a private authority.
    broker_url: str = ""
    # A file with Redis's password.
    broker_password_file: str = ""
    # The most runs that share one crawl, by default as many as the workers have slots. With it, a
    # ledger in PostgreSQL is a fleet's under any run launcher, and needs no broker or nodes.
    groups: str = ""
    # The most processes that share a crawl on one machine. By default one for every four cores,
    # from the first level of 2,000 URLs on several shards.
    processes: str = ""
    # An OpenSearch index in place of the embedded one: `https://USER:PASSWORD@HOST/NAME`. The name
    # is by default `crawl-assets`. An index belongs to the home that first writes to it.
    search_url: str = ""
    # Where alerts go: webhook or Apprise URLs, with spaces between them.
    alert_url: str = ""
    # Host names, separated by commas, under which the UI and the API answer besides localhost.
    allowed_hosts: str = ""
    # When the targets are crawled: HH:MM, or a cron line.
    nightly_at: str = "04:00"
    # The time zone of that time.
    nightly_timezone: str = "UTC"
    # How many days a finished crawl stays on Dagster's partition lists.
    partition_days: str = "30"
    # The Chromium or Chrome to start, by default one on PATH.
    browser: str = ""
    # Remote browsers, separated by commas: `http://HOST:9222`, or `ws://` or `wss://` addresses.
    browser_endpoints: str = ""
    # 0 starts Chromium without its sandbox, as it always is for root.
    browser_sandbox: str = "1"
    # The id of a GitHub OAuth app whose callback is `https://HOST/sign-in/github/callback`.
    github_client_id: str = ""
    # That app's secret.
    github_client_secret: str = ""
    # `ORGANISATION/TEAM-SLUG`. Its members become admins at each sign-in, and other admins who sign
    # in with GitHub become workers. Their tokens always have the role `worker`.
    github_admin_team: str = ""
    # `approved`: a new user is suspended until an admin lets them in. `open`: a worker at once.
    github_sign_up: str = "approved"
    # The address of a GitHub Enterprise Server.
    github_url: str = "https://github.com"

    @property
    def has_postgres(self) -> bool:
        return self.ledger_url.startswith("postgres")

    @property
    def has_workers(self) -> bool:
        """Whether runs are launched on other machines."""
        return bool(self.broker_url or (self.groups and self.has_postgres))

    @property
    def may_use_machine_identity(self) -> bool:
        """A cloud's metadata server is slow to fail elsewhere, so it is never asked unbidden."""
        return self.machine_identity.lower() in ("1", "true", "yes")

    def password(
        self, field: Literal["ledger_password_file", "broker_password_file"]
    ) -> str | None:
        named = getattr(self, field)
        try:
            return file_text(Path(named).expanduser().read_bytes()).strip("\r\n") if named else None
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise InputError(f"{variable(field)} {named}: {cause}.") from error

    def count(self, field: Literal["shards", "groups", "processes"]) -> int | None:
        text = getattr(self, field)
        if text and not (text.isdecimal() and 1 <= int(text) <= MAX_SHARDS):
            raise InputError(
                f"{variable(field)} is {text!r}. Give a number from 1 to {MAX_SHARDS}."
            )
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
        with refusing("The nightly time zone (CRAWL_NIGHTLY_TIMEZONE): ", "."):
            return cron, check_timezone(self.nightly_timezone)


def _from_environment() -> Settings:
    given = {one.name: os.environ.get(variable(one.name), "").strip() for one in fields(Settings)}
    return Settings(**{name: text for name, text in given.items() if text})


_readers = [_from_environment]


def read_settings() -> Settings:
    """An open home keeps what it was opened with, as `home.settings`. Blank counts as unset."""
    return _readers[-1]()


@contextmanager
def settings_read_once() -> Iterator[None]:
    """For this program's own processes. A user's may change its environment between two calls."""
    _readers.append(cache(_from_environment))
    try:
        yield
    finally:
        _readers.pop()
