"""Reading a capture back from the archive."""

import codecs

from crawl_assets.errors import InputError
from crawl_assets.store.home import Home
from crawl_assets.store.tables.views import open_tables
from crawl_assets.web.renderings import read_capture

_NEWEST = """
    SELECT crawl, warc_file, warc_offset, warc_length FROM captures
    WHERE url = ? AND format = ? ORDER BY captured_at DESC LIMIT 1"""


def newest_capture(home: Home, url: str, kind: str, crawl: str | None = None) -> bytes:
    with open_tables(home, crawl, query=_NEWEST) as db:
        row = db.execute(_NEWEST, [url, kind]).fetchone()
    if row is None:
        raise InputError(
            f"There is no {kind} of {url}. A job keeps one by fetch.render and "
            "fetch.capture.formats, and the table `captures` lists those that are kept."
        )
    home.ledger.crawls.get(row[0]).require_bodies()
    data = read_capture(home.lake.read(*row[1:]))[0]
    # A file has no header to overrule the encoding that the page names.
    return codecs.BOM_UTF8 + data if kind == "dom" and not data.isascii() else data
