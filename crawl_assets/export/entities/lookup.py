"""Finding an entity by what a person types, and all that is known of it."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from crawl_assets.errors import InputError
from crawl_assets.export.entities.names import PERSON, folded, name_of
from crawl_assets.extract.text import storable
from crawl_assets.jobs.graph import usual_kind
from crawl_assets.jobs.text import brief
from crawl_assets.store.home import Home
from crawl_assets.store.tables.entities import GRAPH_TABLES
from crawl_assets.store.tables.views import open_tables
from crawl_assets.store.warehouse import Connection, dict_rows

_KEY = "name_id[length(kind) + 2 :]"


class Found(NamedTuple):
    entity: str
    name_id: str  # of the name that was typed
    kind: str


def open_graph(home: Home) -> AbstractContextManager[Connection]:
    return open_tables(home, query=" ".join(table.name for table in GRAPH_TABLES), as_current=True)


def find(db: Connection, typed: str) -> Found:
    """By id, by `kind:name`, or by a name or URL that only one kind has."""
    typed = storable(typed).strip()
    kind, _, rest = typed.partition(":")
    with_kind, as_person = name_of(usual_kind(kind), rest), name_of(PERSON, typed)
    ids = [typed, *(name.id for name in (with_kind, as_person) if name)]
    rows = db.execute(
        f"""SELECT DISTINCT entity, name_id, kind FROM entity_names
        WHERE list_contains($1, name_id) OR list_contains($2, {_KEY})
            OR NOT contains($1[1], ':') AND {_KEY} ^@ ($2[2] || ' (') AND NOT contains(name, '(')
        ORDER BY name_id""",
        [ids, [typed, folded(typed)]],
    ).fetchall()
    if len(rows) > 1:
        choices = ", ".join(repr(row[1]) for row in rows)
        raise InputError(f"{brief(typed)} names several entities. Give one of {choices}.")
    # An id outlives the pages that used its name.
    query = """SELECT entity, id, kind FROM entity_ids JOIN entities USING (entity)
        WHERE list_contains($1, id) LIMIT 1"""
    if not (rows := rows or db.execute(query, [ids]).fetchall()):
        raise InputError(
            f"No entity is named {brief(typed)}. `crawl entity list TEXT` finds names."
        )
    return Found(*rows[0])


def listing(db: Connection, text: str, kind: str | None, limit: int | None) -> Connection:
    """Those with `text` in any of their names, the most mentioned first."""
    has_text = f"""entity IN (
        SELECT entity FROM entity_names WHERE contains({_KEY}, $1) OR contains(lower(name), $1)
    )"""
    return db.execute(
        f"""FROM entities WHERE {has_text if text else "$1 = ''"}
        AND coalesce(kind = $2, kind != 'page') ORDER BY mentions DESC, entity LIMIT $3""",
        [folded(storable(text)), kind and usual_kind(storable(kind)), limit],
    )


_ABOUT = {
    "names": """SELECT name, joined_by FROM entity_names WHERE entity = $1
        ORDER BY joined_by NULLS FIRST, name""",
    "identifiers": """SELECT identifier, count(DISTINCT url) AS pages, min(url) AS example
        FROM entity_identifiers WHERE entity = $1 GROUP BY ALL ORDER BY ALL""",
    "relations": """SELECT subject, predicate, object, count(DISTINCT url) AS pages
        FROM relations WHERE $1 IN (subject, object)
        GROUP BY ALL ORDER BY pages DESC, subject, predicate, object""",
    "mentions": """SELECT url, field, surface, job, max(crawl) AS last_crawl
        FROM mentions WHERE entity = $1
        GROUP BY ALL ORDER BY last_crawl DESC, url, field, surface""",
}


def describe(db: Connection, entity: str, limit: int | None) -> dict[str, Any]:
    query = "SELECT entity, kind, name, mentions AS mention_count FROM entities WHERE entity = $1"
    parts = {name: dict_rows(db, f"{sql} LIMIT $2", entity, limit) for name, sql in _ABOUT.items()}
    return dict_rows(db, query, entity)[0] | parts
