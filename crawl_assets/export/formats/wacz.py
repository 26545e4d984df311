"""WACZ 1.1.1: archived responses with their index and list of pages, in one zip file."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO, Any, NamedTuple

from crawl_assets.errors import CrawlError
from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.formats.surt import index_key
from crawl_assets.export.values import stream
from crawl_assets.store.lake.folder import FolderLake
from crawl_assets.store.tables.captures import IS_CAPTURED
from crawl_assets.store.tables.stored import ATTEMPTS
from crawl_assets.store.warehouse import literal
from crawl_assets.web.warc import read_response, warcinfo

ARCHIVE = "data.warc.gz"
_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}


class _Capture(NamedTuple):
    url: str
    kind: str
    post: str | None
    method: str | None  # of a request by a page in a browser
    final: bool
    status: int
    content_type: str | None
    payload_digest: str | None
    started_at: datetime
    body_date: str | None
    warc_file: str
    warc_offset: int
    warc_length: int
    body_file: str
    body_offset: int
    body_length: int


def _captures(delivery: Delivery) -> Iterator[_Capture]:
    """Each original comes straight before the revisits that refer to it."""
    # A rendered page brings what it loaded, even if that was archived for an earlier page.
    query = f"""
        WITH every_attempt AS NOT MATERIALIZED (FROM {delivery.catalog.rows(ATTEMPTS)}),
        chosen_records AS (SELECT warc_file, warc_offset FROM ({delivery.query})),
        rendered_pages AS (
            SELECT url AS via FROM every_attempt
            SEMI JOIN chosen_records USING (warc_file, warc_offset) WHERE dom_file IS NOT NULL
        )
        SELECT {", ".join(_Capture._fields)} FROM every_attempt SEMI JOIN (
            FROM chosen_records UNION ALL
            SELECT body_file, body_offset FROM every_attempt SEMI JOIN rendered_pages USING (via)
            WHERE kind = 'resource' OR {IS_CAPTURED}
        ) USING (warc_file, warc_offset)
        ORDER BY body_file, body_offset, started_at"""
    return map(_Capture._make, delivery.rows(query))


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _read(delivery: Delivery, path: str, offset: int, length: int) -> bytes:
    with suppress(FileNotFoundError):
        if len(record := delivery.context.home.lake.read(path, offset, length)) == length:
            return record
    raise CrawlError(f"the archive {path} is missing from the lake, or is cut short")


def _records(delivery: Delivery, index: IO[str], pages: IO[str]) -> Iterator[bytes]:
    """Copies records as they are, and notes each one's line of the index and of the pages."""

    def note(capture: _Capture, at: datetime, length: int, mime: str, status: int) -> None:
        entry = {
            "url": capture.url,
            "mime": mime,
            "status": str(status),
            "digest": capture.payload_digest or "-",
            "length": str(length),
            "offset": str(offset),
            "filename": ARCHIVE,
        }
        key = index_key(capture.url, capture.post)
        index.write(f"{key} {at.astimezone(UTC):%Y%m%d%H%M%S} {json.dumps(entry)}\n")

    crawl = delivery.context.crawl
    yield (head := warcinfo(ARCHIVE, crawl.started_at, crawl.crawl))
    offset, copied, original = len(head), None, b""
    for capture in _captures(delivery):
        delivery.check()
        body = (capture.body_file, capture.body_offset)
        is_revisit = body != (capture.warc_file, capture.warc_offset)
        mime = (capture.content_type or "").partition(";")[0].strip().lower() or "unk"
        status = 200 if capture.status == 304 and is_revisit else capture.status
        if body != copied:
            copied, original = body, _read(delivery, *body, capture.body_length)
            at = capture.started_at
            at = datetime.fromisoformat(capture.body_date) if capture.body_date else at
            # A try that was repeated is kept, but must not be what a replay finds.
            if capture.final or is_revisit or capture.method in ("GET", "POST"):
                note(capture, at, len(original), mime, status)
            yield original
            offset += len(original)
        if is_revisit:
            revisit = _read(delivery, capture.warc_file, capture.warc_offset, capture.warc_length)
            if _replays(revisit, original):
                note(capture, capture.started_at, len(revisit), "warc/revisit", status)
            yield revisit
            offset += len(revisit)
        if (capture.kind, capture.post, status) == ("page", None, 200) and "html" in mime:
            place = f"{capture.warc_file}:{capture.warc_offset}"
            page = {"id": hashlib.sha256(place.encode()).hexdigest()[:24], "url": capture.url}
            pages.write(json.dumps(page | {"ts": _stamp(capture.started_at)}) + "\n")


def _replays(revisit: bytes, original: bytes) -> bool:
    """Whether its headers fit the original's body. If not, a replay gives the original itself."""
    later = read_response(revisit)
    if later.status == 304:
        return False
    first = read_response(original)
    return all(later.header(n) == first.header(n) for n in ("content-encoding", "content-length"))


def _add(package: zipfile.ZipFile, path: str, parts: Iterable[bytes]) -> dict[str, Any]:
    """Stored without compression, so that a reader can seek in it. Gives its description."""
    digest, size = hashlib.sha256(), 0
    entry = zipfile.ZipInfo(path, datetime.now(UTC).timetuple()[:6])
    entry.external_attr = 0o644 << 16
    with package.open(entry, "w", force_zip64=True) as member:
        for part in parts:
            digest.update(part)
            size += member.write(part)
    name = path.rpartition("/")[2]
    return {"name": name, "path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": size}


def _sorted_lines(delivery: Delivery, name: str) -> Iterator[bytes]:
    """DuckDB sorts on disk when it must."""
    path = FolderLake(delivery.path.parent).sql_path(name)
    result = delivery.db.execute(
        f"FROM read_csv({literal(path)}, columns = {{line: 'VARCHAR'}}, delim = '\t', quote = '', "
        "escape = '', header = false, auto_detect = false, hive_partitioning = false) ORDER BY line"
    )
    return (f"{line}\n".encode() for (line,) in stream(result, delivery.check))


class WaczExporter(Exporter):
    """The archived responses with their index, for replay in a tool such as pywb.

    With `fetch.assets` or a browser, pages replay with their images, styles and scripts.
    """

    default_table = "pages"
    needed_columns = ("warc_file", "warc_offset")

    def write(self, delivery: Delivery) -> int:
        delivery.context.crawl.require_bodies()
        scratch = delivery.path.parent
        with zipfile.ZipFile(delivery.path, "w") as package:
            with (scratch / "index").open("w") as index, (scratch / "pages").open("w") as pages:
                pages.write(json.dumps(_PAGES_HEADER) + "\n")
                resources = [_add(package, f"archive/{ARCHIVE}", _records(delivery, index, pages))]
            resources.append(_add(package, "indexes/index.cdx", _sorted_lines(delivery, "index")))
            with (scratch / "pages").open("rb") as listed:
                resources.append(_add(package, "pages/pages.jsonl", listed))
            description = {
                "profile": "data-package",
                "wacz_version": "1.1.1",
                "title": delivery.context.crawl.crawl,
                "created": _stamp(datetime.now(UTC)),
                "software": f"crawl-assets {version('crawl-assets')}",
                "resources": resources,
            }
            added = _add(package, "datapackage.json", [json.dumps(description, indent=2).encode()])
            seal = {"path": added["path"], "hash": added["hash"]}
            _add(package, "datapackage-digest.json", [json.dumps(seal).encode()])
        return delivery.rows_read
