"""Taking a site's frame out of its documents, once all of a crawl's pages are known."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.stored import CHUNKS, DOCUMENTS, FRAMES
from crawl_assets.store.warehouse import literal, scalar

# A block is frame when so many of a host's pages have it, or of those in one of its top folders.
LEAST_PAGES = 8
LEAST_SHARE = 0.7
BATCH_PAGES = 256
_FOLDER_OF = "regexp_extract(url, '^https?://[^/]*(/[^/?]+/)', 1)"


class Frames:
    """What a job has once found stays frame, so a crawl of a few pages gives the same documents."""

    def __init__(self, context: CrawlContext, files: list[File], redone: Sequence[Cell]) -> None:
        self._context, self._store = context, context.store
        self.old: list[File] = []
        self.new: list[File] = []
        self.changes_documents = False
        own = [file for file in files if file.kind == DOCUMENTS.name]
        if own and self._find(documents := self._store.over(DOCUMENTS, own, redone)):
            self._cut(documents)
            self.old = self._store.files(FRAMES)
            found = f"SELECT {literal(self._store.crawl)} AS crawl, * FROM frame"
            self.new = [self._store.write_query(FRAMES, f"{found} WHERE text IS NOT NULL")]

    def over(self, kind: str, rows: str) -> str:
        """A table's rows, without the frame."""
        if not self.changes_documents or kind not in (DOCUMENTS.name, CHUNKS.name):
            return rows
        return f"""(
            FROM {rows} ANTI JOIN cut_documents USING (level, shard, url)
            UNION ALL BY NAME FROM cut_{kind})"""

    def _find(self, documents: str) -> bool:
        store = self._store
        newest = store.ledger.files.of_job(self._context.crawl.job, FRAMES.name)[-1:]
        # Pages count by title, or the copies of one page would make its text the frame.
        store.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE frame AS
            WITH pages AS NOT MATERIALIZED (
                SELECT {HOST_OF.format("url")} AS host, title, edges,
                    unnest(list_distinct(['', {_FOLDER_OF}])) AS folder
                FROM {documents} WHERE edges IS NOT NULL
            ), totals AS (
                SELECT host, folder, count(DISTINCT title) AS total FROM pages GROUP BY ALL
            ), counted AS (
                SELECT host, folder, key, count(DISTINCT title) AS pages
                FROM (SELECT *, unnest(edges) AS key FROM pages) GROUP BY ALL
            )
            SELECT host, folder, key, max(text) AS text FROM (
                SELECT host, folder, key, NULL::VARCHAR AS text
                FROM counted JOIN totals USING (host, folder)
                WHERE pages >= greatest({LEAST_PAGES}, {LEAST_SHARE} * total)
                UNION ALL SELECT host, folder, key, text FROM {store.over(FRAMES, newest)}
            ) GROUP BY ALL""")
        return bool(scalar(store.db, "SELECT count(*) FROM frame"))

    def _cut(self, documents: str) -> None:
        from crawl_assets.extract.content.repeats import blocks_in, outline_of, without_frame
        from crawl_assets.extract.documents import rows_of

        db, settings = self._store.db, self._context.job.document_settings
        db.execute(f"""
            CREATE OR REPLACE TEMP TABLE framed AS
            SELECT d.*, keys, row_number() OVER () AS place FROM {documents} d JOIN (
                SELECT url, list(key) AS keys FROM (
                    SELECT url, {HOST_OF.format("url")} AS host, unnest(edges) AS key
                    FROM {documents}
                ) JOIN frame USING (host, key) WHERE folder IN ('', {_FOLDER_OF}) GROUP BY url
            ) USING (url);
            CREATE OR REPLACE TEMP TABLE cut_documents AS FROM {self._store.over(DOCUMENTS, [])};
            CREATE OR REPLACE TEMP TABLE cut_chunks AS FROM {self._store.over(CHUNKS, [])}""")
        texts: dict[str, str] = {}
        for start in range(0, scalar(db, "SELECT count(*) FROM framed"), BATCH_PAGES):
            self._context.journal.progress.check()
            batch = f"FROM framed WHERE place > {start} AND place <= {start + BATCH_PAGES}"
            cut: list[dict[str, Any]] = []
            chunks: list[dict[str, Any]] = []
            for row in db.sql(batch).to_arrow_table().to_pylist():
                blocks = blocks_in(row["markdown"], row["outline"])
                blocks, gone = without_frame(blocks, row["keys"])
                if gone:
                    texts |= {key: min(text, texts.get(key, text)) for key, text in gone.items()}
                    document, own = rows_of(row["url"], blocks, settings)
                    cut.append(row | document | {"outline": outline_of(blocks)})
                    chunks += (row | chunk for chunk in own)
            for table, rows in ((DOCUMENTS, cut), (CHUNKS, chunks)):
                made = pa.Table.from_pylist(rows, table.arrow)
                db.from_arrow(made).insert_into(f"cut_{table.name}")
        if texts:
            self.changes_documents = True
            db.register("frame_texts", pa.table({"key": list(texts), "text": list(texts.values())}))
            db.execute("UPDATE frame SET text = t.text FROM frame_texts t WHERE t.key = frame.key")
            db.unregister("frame_texts")
        db.execute("DROP TABLE framed")
