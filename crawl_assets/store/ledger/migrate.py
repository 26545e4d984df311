"""Bringing a ledger to this program's format. Its format version is its Alembic revision."""

from pathlib import Path

import sqlalchemy as sa

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.ledger.database import Database
from crawl_assets.store.ledger.declare import metadata

MIGRATIONS = Path(__file__).parent / "migrations"
FIRST_RELEASED = "0010"
FORMAT_VERSION = max(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def format_version(database: Database) -> str | None:
    with database.read() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def migrate(database: Database) -> None:
    try:
        found = format_version(database)
    except sa.exc.DatabaseError as error:
        raise CrawlError(f"The ledger {database.name} cannot be opened: {error.orig}.") from error
    if found == FORMAT_VERSION:
        return
    if found is None:
        _create(database)
    elif not (found.isdecimal() and int(found) < int(FORMAT_VERSION)):
        raise InputError(
            f"The ledger {database.name} has format {found}, newer than this program knows "
            f"({FORMAT_VERSION}). Upgrade crawl-assets to open it."
        )
    elif found < FIRST_RELEASED:
        raise InputError(f"The ledger {database.name} has format {found}, which no release wrote.")
    else:
        upgrade(database)


def _create(database: Database) -> None:
    """A new ledger is made as declared, which spares it the import of Alembic."""
    with database.write() as connection:
        if format_version(database) is None:
            metadata.create_all(connection)
            connection.exec_driver_sql(
                "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"
            )
            connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{FORMAT_VERSION}')")


def upgrade(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    # One transaction, so a kill leaves the old format whole.
    with database.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
