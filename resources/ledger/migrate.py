"""Bringing a ledger to this program's format. Its format version is its Alembic revision."""

from pathlib import Path

import sqlalchemy as sa

from resources.errors import CrawlError, InputError
from resources.ledger.database import Database

MIGRATIONS = Path(__file__).parent / "migrations"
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
    if found is not None and not (found.isdecimal() and int(found) < int(FORMAT_VERSION)):
        raise InputError(
            f"The ledger {database.name} has format {found}, newer than this program knows "
            f"({FORMAT_VERSION}). Upgrade crawl-assets to open it."
        )
    from alembic import command
    from alembic.config import Config

    # One transaction, so a kill leaves the old format whole.
    with database.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
