"""Commands that hold a crawl, whichever process is carrying it, and let it go on."""

from typing import Annotated

from crawl_assets.app.cli.parser.options import OpenHome, crawl_argument
from crawl_assets.errors import InputError


def _change(home: OpenHome, name: str | None, states: list[str], verb: str) -> str:
    from crawl_assets.engine.lifecycle import pause_crawl
    from crawl_assets.store.tables.snapshot import publish_snapshot

    found = (one for one in home.ledger.crawls.all(states=states) if one.is_unfinished)
    if not (crawl := home.ledger.crawls.named_or_newest(name) if name else next(found, None)):
        raise InputError(f"There is no {states[0]} crawl to {verb}.")
    if verb == "pause":
        pause_crawl(home, crawl.crawl)
    else:
        home.ledger.crawls.resume(crawl.crawl)
    publish_snapshot(home)
    return crawl.crawl


def pause(
    home: OpenHome,
    crawl: Annotated[str | None, crawl_argument("Default: the newest running one.")] = None,
) -> None:
    """Stop a running crawl, so that it can go on later.

    Example: crawl pause news.20261225T040000Z
    """
    name = _change(home, crawl, ["running"], "pause")
    print(f"{name} is paused. `crawl unpause {name}` lets it go on under `crawl up`.")


def unpause(
    home: OpenHome,
    crawl: Annotated[str | None, crawl_argument("Default: the newest paused one.")] = None,
) -> None:
    """Leave a paused or failed crawl for `crawl up` to continue.

    `crawl resume` continues it in this terminal instead.

    Example: crawl unpause news
    """
    print(f"{_change(home, crawl, ['paused', 'failed'], 'unpause')} goes on while `crawl up` runs.")
