"""Keeping a shared ledger with its lake, whichever of the two variables somebody forgot.

The lake holds a mark that the ledger names. Addresses would not do: two machines' folders can have
the same one, and one bucket can have several.
"""

import secrets

from crawl_assets.errors import InputError
from crawl_assets.store.lake.interface import Lake
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.liveness import Liveness

LAKE_MARK = "lake.mark"  # the ledger's setting
_MARKS = "_ledger"


def _require_unused(ledger: Ledger, lake: Lake, liveness: Liveness, mark: str) -> None:
    with ledger.read():
        if ledger.settings.get(LAKE_MARK) != mark:
            return
        if ledger.files.names_any() or ledger.nodes.live(liveness.living()):
            raise InputError(
                f"The ledger {ledger.name} goes with another lake than {lake.url}. "
                f"Set CRAWL_LAKE_URL to the one that holds {mark}."
            )


def pair(ledger: Ledger, lake: Lake, liveness: Liveness, is_named: bool) -> str:
    """Gives the mark, or "" for an embedded ledger. One that is not in use yet takes any lake."""
    if not ledger.is_shared:
        is_new = is_named and not ledger.files.names_any()
        if is_new and any(lake.walk(_MARKS)):
            raise InputError(
                f"The lake {lake.url} goes with a ledger in PostgreSQL. Set CRAWL_LEDGER_URL too, "
                "or point CRAWL_LAKE_URL at a new place."
            )
        return ""
    while not ((mark := ledger.settings.get(LAKE_MARK)) and lake.has(mark)):
        if mark:
            _require_unused(ledger, lake, liveness, mark)
        with lake.create(new := f"{_MARKS}/{secrets.token_hex(8)}") as local:
            local.write_text(f"This is the lake of {ledger.name}.\n")
        with ledger.write():
            if ledger.settings.get(LAKE_MARK) == mark:
                ledger.settings.put(LAKE_MARK, new)
                return new
        lake.delete(new)  # another process came first
    return mark
