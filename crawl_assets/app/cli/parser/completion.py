"""The names in a home, for the shell to complete. Typer completes commands, flags and choices."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawl_assets.store.ledger import Ledger


def _names(read: "Callable[[Ledger], Iterable[str]]") -> list[str]:
    from crawl_assets.store.home import has_ledger, home_path, open_home

    # A message would land in the middle of the line that is being typed.
    with suppress(Exception):
        if has_ledger(home_path()):
            with open_home() as home:
                return list(read(home.ledger))
    return []


def crawl_names() -> list[str]:
    return _names(lambda ledger: (one.crawl for one in ledger.crawls.all()))


def job_names() -> list[str]:
    return _names(lambda ledger: sorted(ledger.jobs.latest()))
