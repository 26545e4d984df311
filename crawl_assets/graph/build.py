"""The asset `entity_graph`: what one crawl's pages say, replacing what was read of it before."""

from crawl_assets.graph.linking import note_names_in_texts
from crawl_assets.graph.notebook import open_notebook
from crawl_assets.graph.pages import note_pages
from crawl_assets.graph.records import note_records, text_fields
from crawl_assets.jobs.graph import Graph
from crawl_assets.tables.assertions import ASSERTIONS, IDENTIFIED, NAMED, RELATED
from crawl_assets.work import Work

_COUNTED = {"mentions": NAMED, "relations": RELATED, "identifiers": IDENTIFIED}


def build_graph(work: Work) -> dict[str, int]:
    job, store, ledger = work.job, work.store, work.home.ledger
    graph = job.graph or Graph()
    articles = graph.text is None and not any(text_fields(job, item) for item in job.items)
    with open_notebook(work) as notes:
        note_records(notes)
        if graph.schema_org or articles:
            note_pages(notes, schema_org=graph.schema_org, articles=articles)
        note_names_in_texts(notes, graph.model)
        new = {
            word: store.write_query(table, f"SELECT DISTINCT * FROM {notes.source(table)}")
            for word, table in _COUNTED.items()
        }
    for file in new.values():
        if not file.rows:
            work.home.lake.delete(file.path)
    with ledger.write():
        ledger.crawls.require_epoch(work.crawl)
        old = ledger.files.live(store.crawl, list(ASSERTIONS))
        ledger.files.replace(old, [file for file in new.values() if file.rows])
    return {word: file.rows for word, file in new.items()} | +notes.left_out
