"""The tables of the entity graph, which all jobs share."""

from collections.abc import Mapping, Sequence

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables import assertions
from crawl_assets.store.tables.assertions import ASSERTIONS, IDENTIFIED, NAMED, RELATED, SAID_BY
from crawl_assets.store.tables.columns import BIGINT, TEXT, Column, Table
from crawl_assets.store.tables.current import dataset_in
from crawl_assets.store.tables.identifiers import near
from crawl_assets.store.tables.identity import decided_names, unretracted, with_identity
from crawl_assets.store.tables.sources import no_rows, source
from crawl_assets.store.tables.stored import CURRENT_PREFIX

_ENTITY = Column("entity", TEXT, "The entity's id, such as `person:alex doe`.")
_KIND = Column("kind", TEXT, "person, organization, place, product, page, or a job's own.")
_NAME_ID = Column("name_id", TEXT, "The id that this name would have alone.")

ENTITIES = Table(
    "entities",
    "A person, organisation, place or other thing that pages name.",
    (
        _ENTITY,
        _KIND,
        Column("name", TEXT, "The usual spelling of its main name."),
        Column("mentions", BIGINT, "Its rows in `mentions`."),
    ),
)
ENTITY_NAMES = Table(
    "entity_names",
    "A spelling of one of an entity's names.",
    (
        _ENTITY,
        _KIND,
        Column("name", TEXT, "The spelling."),
        _NAME_ID,
        Column("joined_by", TEXT, "identifier, initials or merge. Null for the main name."),
    ),
)
ENTITY_IDENTIFIERS = Table(
    "entity_identifiers",
    "A page's statement that an entity has an identifier.",
    (_ENTITY, assertions.IDENTIFIER, *SAID_BY, _NAME_ID),
)
MENTIONS = Table(
    "mentions",
    "A place where a page names an entity.",
    (_ENTITY, *SAID_BY, *assertions.MENTION, _NAME_ID),
)
RELATIONS = Table(
    "relations",
    "A page's statement that two entities are related.",
    (
        Column("subject", TEXT, "The entity that it is about."),
        assertions.PREDICATE,
        Column("object", TEXT, "The other entity."),
        *SAID_BY,
        assertions.RELATION_FOUND_BY,
    ),
)
ENTITY_IDS = Table(
    "entity_ids",
    "An id that has been given out, and the entity that it stands for now.",
    (Column("id", TEXT, "A present or former id."), _ENTITY),
)
GRAPH_TABLES = (ENTITIES, MENTIONS, RELATIONS, ENTITY_NAMES, ENTITY_IDENTIFIERS, ENTITY_IDS)

_CURRENT = [CURRENT_PREFIX + kind for kind in ASSERTIONS]
# A page's title goes before its URL, and a name in mixed case before one in a single case.
_BEST_SPELLING = """
    name_id != entity, name_id = kind || ':' || name, name IN (upper(name), lower(name)),
    uses DESC, name"""


def graph_rows(
    home: Home,
    files: Mapping[str, Sequence[File]],
    crawl: str | None = None,
    *,
    is_current: bool = False,
) -> list[tuple[Table, str]]:
    """SQL for each table. One crawl's `files` narrow the rows, and whose identity is worked out."""
    if not files.get(NAMED.name):
        return [(table, no_rows(table)) for table in GRAPH_TABLES]
    decisions = home.ledger.entity_decisions.standing()
    own = [file for kind in ASSERTIONS for file in files.get(kind, ())]
    every = own
    if crawl or is_current:
        every = home.ledger.files.live(kinds=list(ASSERTIONS))
    if is_current:  # its pages' crawls may have been evicted
        every += dataset_in(home.lake, home.ledger.files.live(kinds=_CURRENT)).files

    def said(table: Table, among: list[File] = own) -> str:
        chosen = [file for file in among if file.kind == table.name]
        return unretracted(source(home.lake, table, chosen), decisions)

    def spellings(among: list[File]) -> str:
        return f"""(
            SELECT *, if(is_known, all_uses, own_uses) AS uses FROM (
                SELECT name_id, kind, name, count(*) AS all_uses, count(since) AS own_uses
                FROM {said(NAMED, among)} GROUP BY ALL
            ) JOIN _identity USING (name_id) WHERE uses > 0
        )"""

    queries = {
        ENTITIES: f"""
            SELECT entity, split_part(entity, ':', 1) AS kind, sum(uses)::BIGINT AS mentions,
                first(name ORDER BY {_BEST_SPELLING}) AS name
            FROM {spellings(own)} GROUP BY entity""",
        # A match in text lasts only while some page still makes the name known.
        MENTIONS: f"""
            FROM {said(NAMED)} JOIN _identity USING (name_id) WHERE since NOT NULL OR is_known""",
        RELATIONS: f"""
            SELECT DISTINCT s.entity AS subject, o.entity AS object,
                predicate, job, crawl, url, found_by
            FROM {said(RELATED)}
            JOIN _identity s ON s.name_id = subject_id JOIN _identity o ON o.name_id = object_id""",
        ENTITY_NAMES: f"FROM {spellings(own)}",
        ENTITY_IDENTIFIERS: f"""
            FROM {said(IDENTIFIED)} JOIN _identity USING (name_id)
            WHERE elder IS NULL OR elder_since NOT NULL""",
        # An id that a page still uses is that name's, whatever it was joined to once.
        ENTITY_IDS: f"""
            SELECT id, first(entity ORDER BY is_former, entity) AS entity FROM (
                SELECT unnest([name_id, entity]) AS id, entity, false AS is_former FROM _identity
                UNION ALL
                SELECT elder, entity, true FROM {said(IDENTIFIED)} JOIN _identity USING (name_id)
            ) WHERE id NOT NULL GROUP BY id""",
    }
    named, identified = said(NAMED, every), said(IDENTIFIED, every)
    if crawl and len(every) > len(own):
        named, identified = near(said(NAMED), named, identified, decided_names(decisions))
    identity = with_identity(named, identified, decisions)
    return [(table, f"({identity} {query})") for table, query in queries.items()]
