"""Finding the stored links of a few pages, without reading those of all the others.

Each file of links is read once, when a plan first needs any page's links again.
"""

import itertools

from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import LINKS

FILES_AT_ONCE = 64


class LinkIndex:
    """One for each crawl in a process. Its temporary tables have a page's `id`, and a `file`.

    linked  each file that holds links of a page
    turns   the links to another page of a series
    """

    is_lasting = True

    def __init__(self, store: CrawlStore) -> None:
        self._store, self._db = store, store.db
        self._files: dict[int, File] = {}
        self._numbers = itertools.count()
        self._redone: list[Cell] = []
        self._db.execute("""
            CREATE OR REPLACE TEMP TABLE linked (file INT, id UBIGINT);
            CREATE OR REPLACE TEMP TABLE turns
                (file INT, id UBIGINT, dst VARCHAR, carry VARCHAR, gist BIGINT)""")

    def refresh(self) -> None:
        store, ledger = self._store, self._store.ledger
        with ledger.read():
            live = set(store.own_files(LINKS))
            # Which rows of a compacted file count depends on the cells that were done since.
            compacted = {file for file in live if file.level is None}
            self._redone = ledger.cells.uncompacted(store.crawl) if compacted else []
        kept = live - compacted
        if gone := [number for number, file in self._files.items() if file not in kept]:
            self._files = {number: file for number, file in self._files.items() if file in kept}
            for table in ("linked", "turns"):
                self._db.execute(f"DELETE FROM {table} WHERE file IN (SELECT unnest(?))", [gone])
        new = [(next(self._numbers), file) for file in live - set(self._files.values())]
        for start in range(0, len(new), FILES_AT_ONCE):
            self._read(dict(new[start : start + FILES_AT_ONCE]))

    def _read(self, files: dict[int, File]) -> None:
        links = " UNION ALL ".join(
            f"SELECT {number} AS file, hash(coalesce(src_key, src)) AS id, dst_key, dst, carry, "
            f"gist, refusal FROM {self._store.over(LINKS, [file], self._redone)}"
            for number, file in files.items()
        )
        self._db.execute(f"""
            INSERT INTO linked SELECT DISTINCT file, id FROM ({links});
            INSERT INTO turns SELECT file, id, coalesce(dst_key, dst), carry, gist
            FROM ({links}) WHERE gist IS NOT NULL AND refusal IS NULL""")
        self._files |= files

    def links_of(self, pages: str) -> str:
        """A query for at least the links of the keys in `pages`."""
        query = f"""
            SELECT DISTINCT file
            FROM linked SEMI JOIN (SELECT hash(key) AS id FROM {pages}) USING (id)"""
        files = [self._files[number] for (number,) in self._db.execute(query).fetchall()]
        return self._store.over(LINKS, files, self._redone)
