"""The ledger in PostgreSQL: one writer at a time, as in SQLite, and the server's clock."""

import os
import re
import time
from contextlib import closing
from typing import Any

import psycopg2
import sqlalchemy as sa
from psycopg2 import extensions
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg2 import PGDialect_psycopg2

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.retry import OutageRetry
from crawl_assets.settings import read_settings
from crawl_assets.store.ledger.replay import RECEIPTS, Connection, LostConnection

# Dagster's storage has tables of the same names, and may share the database.
SCHEMA = "crawl"
# A writer that is frozen for longer is cut off, well before the others' leases run out.
IDLE_WRITER_SECONDS = 10
_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'crawl')})"
_CLOCK = "SELECT extract(epoch FROM clock_timestamp())::float8"
_REFUSALS = re.compile(r"authentication|password|does not exist|pg_hba|permission denied|invalid")
# A server that vanishes without a word is noticed within half a minute.
_CONNECTION = {
    "application_name": "crawl-assets",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
# As SQLite gives them: a sum of whole numbers is one, and binary data is bytes.
_TYPES = (
    extensions.new_type(
        extensions.DECIMAL.values,
        "NUMBER",
        lambda text, _: text and (int(text) if text.lstrip("-").isdigit() else float(text)),
    ),
    extensions.new_type(
        psycopg2.BINARY.values, "BYTES", lambda text, _: text and bytes.fromhex(text[2:])
    ),
)


class Dialect(PGDialect_psycopg2):
    supports_statement_cache = True

    def on_connect(self) -> None:
        """The stock steps need a connection of psycopg2's own."""


registry.register("postgresql.ledger", __name__, "Dialect")


def connection_settings(url: str) -> dict[str, str]:
    """libpq's keywords, with the password that CRAWL_LEDGER_PASSWORD_FILE holds."""
    try:
        settings = extensions.parse_dsn(re.sub(r"^(\w+)\+\w+:", r"\1:", url))
    except psycopg2.Error:
        # The cause would quote the URL, and so its password.
        raise InputError(
            "CRAWL_LEDGER_URL cannot be read. Write postgresql://USER@HOST:PORT/DATABASE, "
            "with any special character as %XX."
        ) from None
    if (password := read_settings().password("ledger_password_file")) is not None:
        settings["password"] = password
    # libpq would hand the password itself to any server that asks for it, verified or not.
    is_verified = settings.get("sslmode", os.environ.get("PGSSLMODE", "")).startswith("verify")
    if not (is_verified or settings.get("sslrootcert") == "system" or os.getenv("PGREQUIREAUTH")):
        settings.setdefault("require_auth", "!password")
    return settings


class Postgres:
    is_shared = True

    def __init__(self, url: str) -> None:
        settings = self._settings = _CONNECTION | connection_settings(url)
        place = ":".join(settings[key] for key in ("host", "port") if key in settings)
        self.name = f"postgresql://{place}/{settings.get('dbname', '')}"
        self.retry = OutageRetry(self.name, lambda error: isinstance(error, LostConnection))
        self._offset = 0.0  # from this machine's monotonic clock to the server's
        self.retry.is_first_contact = True
        try:
            self.retry.call(self._prepare)
        except psycopg2.Error as error:
            kind = CrawlError if isinstance(error, LostConnection) else InputError
            cause = str(error).strip().partition("\n")[0].rpartition("failed: ")[2]
            if "cleartext" in cause:
                cause += ". Add ?sslmode=verify-full, or ?require_auth=password to send it anyway"
            raise kind(
                f"The ledger {self.name} cannot be opened: {cause}. Check CRAWL_LEDGER_URL."
            ) from error
        self.retry.is_first_contact = False
        self.engine = sa.create_engine(
            "postgresql+ledger://",
            creator=lambda: Connection(self),
            max_overflow=-1,
            use_native_hstore=False,
            hide_parameters=True,
        )

    def connect(self) -> Any:
        try:
            connection = psycopg2.connect(**self._settings)
        except psycopg2.OperationalError as error:
            if _REFUSALS.search(str(error)):
                raise
            raise LostConnection(str(error)) from error
        connection.autocommit = True
        for kind in _TYPES:
            extensions.register_type(kind, connection)
        try:
            connection.cursor().execute(
                f"SET search_path = {SCHEMA}; SET bytea_output = hex; SET client_encoding = UTF8;"
                f"SET tcp_user_timeout = '{IDLE_WRITER_SECONDS}s'"
            )
        except psycopg2.OperationalError as error:
            raise LostConnection(str(error)) from error
        return connection

    def _prepare(self) -> None:
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT to_regclass(%s) IS NULL", [RECEIPTS])
            self.begin(connection, writes=cursor.fetchone()[0])
            cursor.execute("SELECT current_schema(), to_regclass(%s)", [RECEIPTS])
            schema, receipts = cursor.fetchone()
            if schema is None:
                cursor.execute(f"CREATE SCHEMA {SCHEMA}")
            if receipts is None:
                columns = "session text PRIMARY KEY, number bigint, at timestamptz"
                cursor.execute(f"CREATE TABLE {RECEIPTS} ({columns})")
            cursor.execute("COMMIT")
            cursor.execute(f"DELETE FROM {RECEIPTS} WHERE at < now() - interval '1 day'")

    def begin(self, connection: Any, writes: bool) -> None:
        """Each statement of a writer sees all that was committed before it had the lock."""
        start = "BEGIN ISOLATION LEVEL REPEATABLE READ"
        if writes:
            start = f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._exclusion()}"
        with connection.cursor() as cursor:
            before = time.monotonic()
            cursor.execute(f"{start}; {_CLOCK}")
            (moment,) = cursor.fetchone()
        # Moved no further than this reading proves needful, so that `now` does not jitter.
        self._offset = min(max(self._offset, moment - time.monotonic()), moment - before)

    def _exclusion(self) -> str:
        return f"SET LOCAL idle_in_transaction_session_timeout = '{IDLE_WRITER_SECONDS}s'; {_LOCK}"

    def now(self) -> float:
        return time.monotonic() + self._offset

    def start(self, connection: sa.Connection, writes: bool, is_nested: bool) -> None:
        own: Any = connection.connection.dbapi_connection
        if not is_nested:
            connection.begin()
        try:
            if not is_nested:
                own.begin(writes)
            elif writes:
                own.start_writing(self._exclusion())
        except psycopg2.Error as error:
            raise sa.exc.OperationalError("BEGIN", None, error) from error
