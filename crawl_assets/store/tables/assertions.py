"""What one crawl's pages said of entities. These files hold names, and join none of them."""

from crawl_assets.store.tables.columns import BOOL, DOUBLE, INT, TEXT, Column, Table

SAID_BY = (
    Column("job", TEXT, "The job whose page said so."),
    Column("crawl", TEXT, "The crawl."),
    Column("url", TEXT, "The page."),
)
MENTION = (
    Column("field", TEXT, "The field, `schema:` and a schema.org property or type, or `text`."),
    Column("surface", TEXT, "The name as the page wrote it."),
    Column("item", TEXT, "The field's item."),
    Column("found_by", TEXT, "field, schema, or in text: known or model."),
    Column("position", INT, "In text: the characters before it."),
)
PREDICATE = Column("predicate", TEXT, "The relation's name.")
RELATION_FOUND_BY = Column("found_by", TEXT, "field or schema.")
IDENTIFIER = Column("identifier", TEXT, "A `sameAs` value, without its scheme, www or last slash.")
_NAME = (Column("name_id", TEXT), Column("kind", TEXT))

NAMED = Table(
    "named",
    "A name on a page.",
    (
        *SAID_BY,
        *_NAME,
        Column("name", TEXT),
        *MENTION,
        Column("is_short", BOOL),
        Column("forms", "VARCHAR[]"),  # see graph.names.short_forms
        Column("since", DOUBLE),  # when the crawl began; null if only a match of a known name
    ),
)
RELATED = Table(
    "related",
    "A relation between two names.",
    (*SAID_BY, Column("subject_id", TEXT), PREDICATE, Column("object_id", TEXT), RELATION_FOUND_BY),
)
IDENTIFIED = Table(
    "identified",
    "A name's identifier.",
    (
        *SAID_BY,
        *_NAME,
        IDENTIFIER,
        Column("elder", TEXT),  # the id that the name's entity had when this was written
        Column("elder_since", DOUBLE),  # null in a row that only hands on a former id
    ),
)
ASSERTIONS = {table.name: table for table in (NAMED, RELATED, IDENTIFIED)}
