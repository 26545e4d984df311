"""Telling apart things of one name to which a registry gives different codes."""

from crawl_assets.export.entities.staging import Staging
from crawl_assets.store.tables.assertions import IDENTIFIED, NAMED, RELATED
from crawl_assets.store.tables.identifiers import coded


def part_namesakes(notes: Staging) -> None:
    """The code that had the name first keeps its id. Another gets `NAME (CODE)`, on its pages."""
    db, noted = notes.context.store.db, notes.source(IDENTIFIED)
    if not db.execute(f"SELECT 1 FROM {coded(noted)} WHERE code != '' LIMIT 1").fetchall():
        return
    db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE parted AS
        WITH said AS MATERIALIZED (
            SELECT crawl, url, name_id, registry, min(code) AS code, min(elder_since) AS since,
                name_id || ' (' || min(code) || ')' AS own_id
            FROM {coded(notes.with_stored(IDENTIFIED, own_too=True))}
            WHERE code != '' GROUP BY crawl, url, name_id, registry
        ), keepers AS (
            SELECT name_id, registry, first(code ORDER BY since NULLS LAST, code) AS kept
            FROM said WHERE own_id NOT IN (SELECT name_id FROM said) GROUP BY name_id, registry
        )
        SELECT url, name_id, min(own_id) AS own_id
        FROM said LEFT JOIN keepers USING (name_id, registry)
        WHERE crawl = $1 AND code IS DISTINCT FROM kept GROUP BY url, name_id""",
        [notes.context.crawl.crawl],
    )
    for table, column in (
        (NAMED, "name_id"),
        (IDENTIFIED, "name_id"),
        (RELATED, "subject_id"),
        (RELATED, "object_id"),
    ):
        db.execute(f"""
            UPDATE {notes.source(table)} AS noted SET {column} = own_id FROM parted
            WHERE parted.url = noted.url AND parted.name_id = noted.{column}""")
    db.execute("DROP TABLE parted")
