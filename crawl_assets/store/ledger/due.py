"""The work that is due: what should be under way, and has no living owner."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import sqlalchemy as sa

from crawl_assets.store.ledger.cells import Cell, cells
from crawl_assets.store.ledger.crawls import Crawl, crawls
from crawl_assets.store.ledger.files import IS_LIVE, files

if TYPE_CHECKING:
    from crawl_assets.store.ledger import Ledger


class Step(NamedTuple):
    # One run can carry a crawl, or several share it as groups. The rest are for a caller's levels,
    # and for cells that are done again.
    kind: Literal["carry", "group", "plan", "cell", "finish"]
    crawl: Crawl
    level: int = 0
    shard: int = 0


def due_steps(ledger: "Ledger", living: Collection[str]) -> Iterator[Step]:
    """Of running crawls. Call it inside one transaction with the reading of `living`."""
    for crawl in reversed(ledger.crawls.all(states=["running"])):
        if crawl.owner not in living:
            yield from steps_of(ledger, crawl, living)


def steps_of(ledger: "Ledger", crawl: Crawl, living: Collection[str]) -> list[Step]:
    groups = ledger.groups.of(crawl.crawl, living) if crawl.driver == "sensors" else []
    others = set(living) - {group.owner for group in groups}
    open_cells = ledger.cells.open(crawl.crawl, others)
    if crawl.driver in ("run", "sensors"):
        is_free = not any(cell.owner in others for cell in open_cells)
        return [Step("group" if crawl.driver == "sensors" else "carry", crawl)] if is_free else []
    if open_cells:
        return _free(ledger, crawl, open_cells, living)
    last = ledger.crawls.last_level(crawl.crawl)
    following = last.level + 1 if last else 0
    if crawl.driver == "caller":
        submitted = ledger.requests.levels_submitted(crawl.crawl)
        if following >= submitted and not crawl.options.finish:
            return []
        # A submitted level may plan nothing. Only an empty plan past the last one ends the crawl.
        if following <= submitted:
            return [Step("plan", crawl, following)]
    return [Step("finish", crawl) if last and not last.planned else Step("plan", crawl, following)]


def due_rebuilds(ledger: "Ledger", living: Collection[str]) -> Iterator[Step]:
    """Of finished crawls. Doing a cell again retires its crawl's `urls` file."""
    compacted = sa.exists().where(files.c.crawl == crawls.c.crawl, files.c.kind == "urls", IS_LIVE)
    query = crawls.select().where(
        crawls.c.state.in_(["done", "failed"]),
        crawls.c.finished_at.is_not(None),
        crawls.c.evicted.is_(None),
        ~compacted | crawls.c.options["rebuilding"].as_boolean(),
    )
    for row in ledger.rows(query):
        crawl = Crawl(**row._mapping)
        if crawl.owner not in living:
            open_cells = ledger.cells.open(crawl.crawl, living)
            yield from _free(ledger, crawl, open_cells, living)
            if not open_cells:
                yield Step("finish", crawl)


def progress_of(ledger: "Ledger", step: Step) -> str:
    """Changes whenever work on the step commits anything, or an operator resumes its crawl."""
    name = step.crawl.crawl
    rows = sa.select(sa.func.sum(files.c.rows)).where(
        files.c.crawl == name, files.c.kind == "attempts", files.c.retired_at.is_(None)
    )
    if step.kind == "cell":
        rows = rows.where(files.c.level == step.level, files.c.shard == step.shard)
        others = 0
    elif step.kind in ("carry", "group"):
        others = len(ledger.select(cells, crawl=name, state="extracted"))
    else:
        generations = sa.select(sa.func.sum(cells.c.generation)).where(cells.c.crawl == name)
        others = ledger.rows(generations)[0][0] or 0
    return f"{step.crawl.options.resumed}.{ledger.rows(rows)[0][0] or 0}.{others}"


def _free(
    ledger: "Ledger", crawl: Crawl, open_cells: list[Cell], living: Collection[str]
) -> list[Step]:
    free = ledger.shards.admitted(cell for cell in open_cells if cell.owner not in living)
    # The largest first, so that a level does not end with one long cell running alone.
    free.sort(key=lambda cell: -cell.planned)
    return [Step("cell", crawl, cell.level, cell.shard) for cell in free]
