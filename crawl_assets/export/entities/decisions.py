"""A person's merges, splits and retractions. Each is a row in the ledger, and can be undone."""

from collections.abc import Sequence
from typing import Any

from crawl_assets.errors import InputError
from crawl_assets.export.entities.lookup import find, open_graph
from crawl_assets.extract.text import storable
from crawl_assets.jobs.graph import PAGE_KIND
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.audit import local_actor
from crawl_assets.store.ledger.entities import Decision
from crawl_assets.store.tables.snapshot import publish_snapshot
from crawl_assets.web.urls import UrlRules


def subject_of(about: dict[str, Any]) -> str:
    return ", ".join(about.get("names") or (f"{key} {value}" for key, value in about.items()))


def _record(home: Home, action: str, about: dict[str, Any], note: str) -> int:
    ledger = home.ledger
    with ledger.write():
        number = ledger.entity_decisions.add(action, about, storable(note))
        ledger.audit.add(
            local_actor(), f"entity.{action}", subject_of(about), note, {"decision": number}
        )
    publish_snapshot(home)
    return number


def merge(home: Home, typed: Sequence[str], note: str = "") -> tuple[int, str]:
    """Into the first, which keeps its id. Gives the decision's number, and that id."""
    with open_graph(home) as db:
        found = [find(db, one) for one in typed]
    if len(kinds := sorted({one.kind for one in found})) > 1:
        raise InputError(f"Only entities of one kind can merge, and these are: {', '.join(kinds)}.")
    if len({one.name_id for one in found}) < 2:
        raise InputError("A merge needs two different names.")
    names = list(dict.fromkeys(name for one in found for name in (one.entity, one.name_id)))
    return _record(home, "merge", {"names": names}, note), names[0]


def split(home: Home, typed: str, note: str = "") -> tuple[int, str]:
    """Gives the decision's number, and the id under which the name now stands alone."""
    with open_graph(home) as db:
        name = find(db, typed).name_id
    return _record(home, "split", {"names": [name]}, note), name


def retract(home: Home, scope: dict[str, str], note: str = "") -> tuple[int, int, int]:
    """By any of job, crawl and url. Gives its number, and the mentions and relations that go."""
    scope = {key: storable(value) for key, value in scope.items()}
    where = " AND ".join(f"{key} = ${key}" for key in scope)
    counts = f"""SELECT (SELECT count(*) FROM mentions WHERE {where}),
        (SELECT count(*) FROM relations WHERE {where})"""
    with open_graph(home) as db:
        ((mentions, relations),) = db.execute(counts, scope).fetchall()
        if "url" in scope and not mentions:
            link = UrlRules().link(scope["url"].removeprefix(f"{PAGE_KIND}:"))
            scope |= {"url": link.url} if link else {}
            ((mentions, relations),) = db.execute(counts, scope).fetchall()
    if not mentions:
        raise InputError(
            f"The graph holds nothing from {subject_of(scope)}. "
            "`crawl entity decisions` shows what is retracted already."
        )
    return _record(home, "retract", scope, note), mentions, relations


def undo(home: Home, number: int) -> Decision:
    ledger = home.ledger
    with ledger.write():
        decision = next((d for d in ledger.entity_decisions.standing() if d.id == number), None)
        if decision is None:
            raise InputError(f"No decision {number} stands. `crawl entity decisions` lists them.")
        ledger.entity_decisions.undo(number)
        subject = subject_of(decision.about)
        ledger.audit.add(local_actor(), "entity.undo", subject, "", {"decision": number})
    publish_snapshot(home)
    return decision
