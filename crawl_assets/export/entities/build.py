"""The asset `entity_graph`: what one crawl's pages say, replacing what was read of it before."""

from itertools import chain

from crawl_assets.export.entities.linking import note_names_in_texts
from crawl_assets.export.entities.namesakes import part_namesakes
from crawl_assets.export.entities.pages import note_pages
from crawl_assets.export.entities.records import note_records, text_fields
from crawl_assets.export.entities.staging import Staging, open_staging
from crawl_assets.jobs.graph import Graph
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.tables.assertions import ASSERTIONS, IDENTIFIED, NAMED, RELATED
from crawl_assets.store.tables.identifiers import near
from crawl_assets.store.tables.identity import decided_names, with_identity
from crawl_assets.store.warehouse import scalar

_COUNTED = {"mentions": NAMED, "relations": RELATED, "identifiers": IDENTIFIED}


def _note_elders(notes: Staging) -> int:
    """Each crawl hands on the ids that it found, so they last when older crawls have gone.

    Gives the number of rows that it added, for former ids.
    """
    db, noted = notes.context.store.db, notes.source(IDENTIFIED)
    if not scalar(db, f"SELECT count(*) FROM {noted}"):
        return 0
    # A merge keeps its id itself, and must leave no trace when it is undone.
    splits = [
        d for d in notes.context.home.ledger.entity_decisions.standing() if d.action == "split"
    ]
    named, identified = notes.with_stored(NAMED), notes.with_stored(IDENTIFIED, own_too=True)
    named, identified = near(notes.source(NAMED), named, identified, decided_names(splits))
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE found AS {with_identity(named, identified, splits)}
        FROM _identity WHERE entity_since NOT NULL""")
    db.execute(f"""
        UPDATE {noted} SET elder = entity, elder_since = entity_since FROM found
        WHERE found.name_id = {noted}.name_id""")
    (handed_on,) = db.execute(f"""
        INSERT INTO {noted} SELECT own.* REPLACE (former AS elder, NULL AS elder_since)
        FROM (SELECT DISTINCT ON (elder) * FROM {noted} ORDER BY url, name_id, identifier) own
        JOIN (
            SELECT DISTINCT entity, unnest([name_id, elder]) AS former
            FROM {identified} JOIN found USING (name_id)
        ) ON entity = own.elder
        WHERE former != entity AND former NOT IN (SELECT name_id FROM {noted})""").fetchall()[0]
    db.execute("DROP TABLE found")
    return int(handed_on)


def build_graph(context: CrawlContext) -> dict[str, int]:
    job, store, ledger = context.job, context.store, context.home.ledger
    graph = job.graph or Graph()
    articles = graph.text is None and not any(text_fields(job, item) for item in job.items)
    with open_staging(context) as notes:
        note_records(notes)
        if graph.schema_org or articles:
            note_pages(notes, schema_org=graph.schema_org, articles=articles)
        part_namesakes(notes)
        note_names_in_texts(notes, graph.model)
        former_ids = _note_elders(notes)
        new = {
            word: store.write_if_any(table, f"SELECT DISTINCT * FROM {notes.source(table)}")
            for word, table in _COUNTED.items()
        }
    context.commit(ledger.files.live(store.crawl, list(ASSERTIONS)), chain(*new.values()))
    counts = {word: sum(file.rows for file in files) for word, files in new.items()}
    counts["identifiers"] -= former_ids
    return counts | +notes.left_out
