"""What a browser made of a page, and what the page asked for. Both are rows among the attempts."""

from crawl_assets.store.tables.columns import BIGINT, TEXT, TIME, Column, Table
from crawl_assets.store.tables.stored import ATTEMPTS, CRAWL, LEVEL
from crawl_assets.web.renderings import DOM_TYPE

MEDIA_TYPES = {
    "dom": DOM_TYPE,
    "screenshot": "image/png",
    "pdf": "application/pdf",
    "mhtml": "multipart/related",
}
IS_CAPTURED = f"kind IN {tuple(MEDIA_TYPES)}"
_ATTEMPTS = {column.name: column for column in ATTEMPTS.columns}

CAPTURES = Table(
    "captures",
    "A page as a browser left it, in one format.",
    (
        CRAWL,
        LEVEL,
        Column("url", TEXT, "The page."),
        Column("format", TEXT, "dom, screenshot, pdf or mhtml."),
        Column("content_type", TEXT, "Its media type."),
        Column("captured_at", TIME, "When the capture ended."),
        Column("bytes", BIGINT, "Its size."),
        Column("sha256", TEXT, "Of its bytes, in hex."),
        Column("scripts", "VARCHAR[]", "The SHA-256 of each of the job's scripts, in order."),
        Column("warc_file", TEXT, "The archive that holds it, relative to the lake."),
        _ATTEMPTS["warc_offset"],
        _ATTEMPTS["warc_length"],
    ),
)
RESOURCES = Table(
    "resources",
    "Something that a page asked for while it was in a browser.",
    (
        CRAWL,
        LEVEL,
        Column("page", TEXT, "The page that asked."),
        Column("url", TEXT, "What it asked for."),
        Column("type", TEXT, "script, stylesheet, image, xhr, frame, websocket and so on."),
        Column("method", TEXT, "The HTTP method."),
        Column("outcome", TEXT, "fetched, failed or skipped."),
        *(_ATTEMPTS[name] for name in ("reason", "error", "status", "content_type")),
        *(_ATTEMPTS[name] for name in ("finished_at", "bytes", "sha256")),
        Column("body_file", TEXT, "The archive that holds the response, relative to the lake."),
        _ATTEMPTS["body_offset"],
        _ATTEMPTS["body_length"],
    ),
)


def browser_rows(attempts: str) -> list[tuple[Table, str]]:
    """Each table, with a query that has at least its columns."""
    captures = f"kind AS format, finished_at AS captured_at FROM {attempts} WHERE {IS_CAPTURED}"
    resources = f"via AS page, resource_type AS type FROM {attempts} WHERE kind = 'resource'"
    return [(CAPTURES, f"(SELECT *, {captures})"), (RESOURCES, f"(SELECT *, {resources})")]
