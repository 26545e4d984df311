"""The lines that left and joined each changed page: from its documents, or else its archive."""

from collections import Counter
from collections.abc import Collection, Iterator

import pyarrow as pa

from crawl_assets.extract.archived import Fetched, load_page
from crawl_assets.extract.formats import is_html
from crawl_assets.extract.page import Page
from crawl_assets.store.tables.merge import Merge
from crawl_assets.store.tables.outcomes import results
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, DOCUMENTS
from crawl_assets.web.page_text import own_lines

# Of one crawl. Past these, a change has its hashes alone.
MAX_DOCUMENTS, MAX_ARCHIVED = 10_000, 200
MAX_CHARS = 2000
CONTEXT_CHARS = 30
_CHANGED = """(
    SELECT key, url, old_crawl FROM pairs WHERE item IS NULL AND kind = 'changed'
        AND (old ->> 'sha256') != (new ->> 'sha256'))"""

Lines = list[str]


def _shared_start(one: str, other: str) -> int:
    places = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(places, min(len(one), len(other)))


def _surplus(side: Lines, other: Lines) -> Iterator[str]:
    """Each is counted, since a listing says "In stock" many times."""
    unmatched = Counter(other)
    for line in side:
        unmatched[line] -= 1
        if unmatched[line] < 0:
            yield line


def differing(old: Lines, new: Lines) -> tuple[str, str]:
    """The lines that only one side has, cut to where they differ."""
    left, joined = "\n".join(_surplus(old, new)), "\n".join(_surplus(new, old))
    if not left and not joined:  # the same lines in another order
        left, joined = "\n".join(old), "\n".join(new)
    start = _shared_start(left, joined)
    end = _shared_start(left[start:][::-1], joined[start:][::-1])
    start, end = max(start - CONTEXT_CHARS, 0), max(end - CONTEXT_CHARS, 0)

    def cut(text: str) -> str:
        part = text[start : len(text) - end]
        is_cut = end or len(part) > MAX_CHARS
        return f"{'…' if start else ''}{part[:MAX_CHARS]}{'…' if is_cut else ''}"

    return cut(left), cut(joined)


def _from_documents(merge: Merge) -> Iterator[tuple[str, Lines, Lines]]:
    if not merge.before.of(DOCUMENTS.name):
        return
    text = "url, concat(title, chr(10), markdown) AS text"
    found = merge.store.db.execute(f"""
        WITH changed AS MATERIALIZED (FROM {_CHANGED} ORDER BY key LIMIT {MAX_DOCUMENTS})
        SELECT key, o.text, n.text FROM changed
        JOIN (SELECT {text} FROM {merge.before.rows(DOCUMENTS)}) o USING (url)
        JOIN (SELECT {text} FROM {merge.store.source(DOCUMENTS)}) n USING (url)""")
    while rows := found.fetchmany(64):
        for key, old, new in rows:
            yield key, [*filter(None, old.splitlines())], [*filter(None, new.splitlines())]


def _captures(store: CrawlStore, keys: list[str]) -> dict[str, Fetched]:
    columns = ", ".join(Fetched._fields).replace("finished_at", "epoch_us(finished_at)")
    own = f"(FROM {store.source(ATTEMPTS)} WHERE key IN (SELECT unnest($1::VARCHAR[])))"
    rows = store.db.execute(f"SELECT {columns} FROM {results(own)}", [keys]).fetchall()
    return {one.key: one for one in map(Fetched._make, rows) if one.has_content}


def archived_versions(
    merge: Merge, most: int, but: Collection[str] = ()
) -> Iterator[tuple[str, Page, Page]]:
    """The key, old version and new version of each changed HTML page that the archive holds."""
    store, lake = merge.store, merge.store.home.lake
    query = f"""
        SELECT old_crawl, list(key) FROM (
            FROM {_CHANGED} WHERE key NOT IN (SELECT unnest($1::VARCHAR[]))
                AND key IN (SELECT key FROM answers WHERE chars < 1e6)
            ORDER BY key LIMIT {most}
        ) GROUP BY ALL"""
    for crawl, keys in store.db.execute(query, [list(but)]).fetchall():
        old = _captures(CrawlStore(store.home, crawl, store.db), keys)
        for key, new in _captures(store, list(old)).items():
            try:
                before, after = load_page(lake, old[key]), load_page(lake, new)
            except (OSError, ValueError):  # its archive has been evicted
                continue
            if is_html(before):
                yield key, before, after


def register_changed_text(merge: Merge) -> None:
    """As `changed_text`, for the pages in `pairs`."""
    texts: dict[str, tuple[str, str]] = {}
    if merge.store.db.execute(f"FROM {_CHANGED} LIMIT 1").fetchall():
        texts = {key: differing(*sides) for key, *sides in _from_documents(merge)}
        for key, old, new in archived_versions(merge, MAX_ARCHIVED, but=texts):
            texts[key] = differing(own_lines(old.tree), own_lines(new.tree))
    columns = (list(texts), *([pair[side] for pair in texts.values()] for side in (0, 1)))
    schema = pa.schema([(name, pa.string()) for name in ("key", "old_text", "new_text")])
    merge.store.db.register("changed_text", pa.table(list(columns), schema=schema))
