"""Putting a ledger into a state that would take a crawl, or days, to reach."""

from contextlib import closing
from pathlib import Path

from crawl_assets.store.ledger.crawls import crawls
from crawl_assets.store.ledger.database import Database


def force_crawl(ledger, name, **values):
    ledger.update(crawls, {"crawl": name}, **values)


def make_released_ledger(location):
    """Empty, and in the first released format."""
    with closing(Database(location)) as database, database.write() as connection:
        script = Path(__file__).parents[1] / f"compat/ledgers/0010.{connection.dialect.name}.sql"
        for statement in script.read_text().splitlines():
            connection.exec_driver_sql(statement)
