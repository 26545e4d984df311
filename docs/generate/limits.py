"""The fixed limits that a user can meet. Each value is read from the constant that enforces it."""

from collections.abc import Iterator
from pkgutil import resolve_name

from crawl_assets.jobs.values import show_bytes, show_seconds
from docs.generate.markdown import table

# The constant, what it limits, and what happens past it.
LIMITS = {
    "Jobs and seeds": """
        jobs.load:MAX_FILE_BYTES | A job file | Refused
        jobs.tree:MAX_NESTING | Its levels of nesting | Refused
        jobs.tree:MAX_VALUES | Its values, with aliases written out | Refused
        jobs.names:MAX_NAME_LENGTH | Characters in a job's name | Refused
        jobs.pipeline:MAX_STEPS | Steps in a pipeline | Refused
        extract.pipeline.function:MAX_SOURCE_BYTES | The file of a `python` step | Refused
        app.cli.secret:MAX_BYTES | A secret | Refused
        frontier.seeds.rows:MAX_LINE_CHARACTERS | Characters in a seed file's line | Reported
        frontier.seeds.sheets:MAX_UNPACKED_BYTES | A workbook of seeds, unpacked | Refused
        frontier.seeds.packed.format:MAX_LINE_BYTES | A line of a packed source | Refused
        frontier.seeds.packed.format:MAX_LINES | Lines in one `crawl source` call | Refused
        settings:MAX_SHARDS | Shards | Refused
    """,
    "Requests": """
        web.urls:MAX_URL_LENGTH | Characters in a URL | `url_too_long`
        frontier.rules:MAX_REDIRECTS | Redirects in a row | `redirects`
        web.http.reader:MAX_HEAD_BYTES | A response's headers | `headers_too_large`
        web.http.http2:MAX_STREAMS | Requests at once on one HTTP/2 connection | Another is opened
        web.http.dialer:MAX_PEERS | Origins whose TLS session is kept | The oldest goes
        web.http.issuers:MAX_ISSUERS | Certificates fetched to complete one chain | `tls`
        web.http.issuers:MAX_ISSUER_BYTES | The download of one | `tls`
        web.http.issuers:MAX_ISSUER_SECONDS | The time for that download | `tls`
        web.codings:MAX_CODINGS | Content codings on one body | `bad_encoding`
        fetch.sender:MAX_REST_SECONDS | The rest that Retry-After gives a host | Shortened
        web.robots:MAX_ROBOTS_BYTES | robots.txt | Cut at the last whole line
        fetch.politeness.robots_cache:MAX_SITEMAPS | Sitemaps named in it | The rest are not read
        web.sitemaps:MAX_LISTING_BYTES | A sitemap, unzipped | `too_large`
        web.sitemaps:MAX_LISTING_ENTRIES | URLs in a sitemap | `too_large`
        frontier.rules:MAX_SITEMAP_NESTING | Nested sitemaps | `redirects`
        web.cookies:MAX_COOKIE_BYTES | A cookie | Ignored
        web.cookies:MAX_COOKIES_PER_SITE | Cookies of a domain | An old one is dropped
        web.cookies:MAX_COOKIE_SITES | Domains with cookies | The least used is forgotten
        web.cookies:MAX_COOKIE_FILE_BYTES | A file of cookies | Refused
        fetch.browser.capture:MAX_SCREENSHOT_HEIGHT | A screenshot's height in pixels | Cut
        fetch.archive:MAX_FILE_BYTES | A WARC file | A new one starts
        engine.warc_import.records:MAX_HEADER_BYTES | An imported WARC header | Counts as damage
    """,
    "Pages and files": """
        extract.links.finder:MAX_LINKS | Links on a page | `too_many_links`
        extract.links.finder:MAX_LINK_TEXT_CHARS | Characters of a link's text | Cut
        extract.links.follow:MAX_CARRY_CHARS | Characters that a link carries | `carry_too_large`
        web.html_limits:MAX_NESTING | Nested elements | `too_deep`
        web.html_limits:MAX_ELEMENTS | Elements | `too_large`
        web.html_limits:MAX_ATTRIBUTES | Attributes of one element | `too_large`
        extract.items.finding:MAX_MATCHES | Matches of one selector | `too_many_matches`
        extract.items.texts:MAX_PAGE_CHARS | Characters in a page's fields | `too_large`
        jobs.selectors:REGEX_SECONDS | One regular expression on one page | `regex_timeout`
        extract.convert.locale:MAX_CHARACTERS | Characters read as a number or date | Null
        extract.structured_data.nodes:MAX_DEPTH | Nesting in JSON-LD | `bad_json_ld`
        extract.lists.boxes:MAX_ELEMENTS | Elements that `each: auto` searches | The rest are not
        extract.training.examples:MAX_ELEMENTS | Those that `crawl train` does | The rest are not
        extract.content.blocks:MAX_COLUMNS | Columns of a Markdown table | Becomes paragraphs
        extract.files.ocr:MAX_PAGES | Scanned pages of a file | `needs_ocr`
        extract.trial.saved:MAX_FILE_BYTES | A file for `crawl try` | Refused
    """,
    "Results": """
        export.dataset.echoes:MAX_PAGES | Changed pages searched for echoes | They count as edited
        export.dataset.echoes:MAX_BYTES | Their old and new bodies | The same
        export.dataset.changed_text:MAX_CHARS | Characters of `old_text` and `new_text` | Cut
        export.dataset.changed_text:MAX_DOCUMENTS | Documents of a crawl that get them | Null
        export.dataset.changed_text:MAX_ARCHIVED | Pages that do, without `documents` | Null
        export.formats.xlsx:MAX_SHEET_ROWS | Rows of an Excel sheet | A further sheet starts
        export.formats.xlsx:MAX_CELL_UNITS | Characters of an Excel cell | Cut, with a warning
        export.search.clauses:MAX_QUERY_TERMS | Words of a search | The rest do not count
        export.search.update:MAX_INDEXED_CHARACTERS | Characters of a page | Not indexed
        export.search.query:MAX_MATCHES | Matches that link rank reorders | The rest are left out
        export.entities.names:MAX_NAME_CHARS | Characters of an entity's name | Left out
        export.entities.records:MAX_PAIRS | Pairs of one relation in a record | Left out
        export.entities.linking:MAX_TEXT_CHARS | Characters searched for names | The rest are not
        export.entities.linking:MAX_MODEL_CHARS | Those that a model reads | The rest are not
        extract.topics.labels:MAX_LABELS | Labels of a topic | Refused
        store.journal.events:MAX_TEXT_CHARACTERS | Characters of a text in the journal | Cut
    """,
    "Services": """
        app.api.rules:MAX_BODY_BYTES | The body of an API request | 413
        app.api.models:MAX_URLS | URLs in one | 422
        app.mcp.server:MAX_URLS | URLs from the MCP tool `map` | Cut
        app.mcp.queries:MAX_CHARACTERS | Characters from the MCP tool `sql` | Cut
        engine.outbox.sender:MAX_TRIES | Tries of an alert or callback | Given up
        engine.outbox.webhooks:TIMEOUT_SECONDS | The wait for a webhook's answer | Tried again
        defs.sensors.launch:MAX_TRIES | Runs in a row that commit nothing | The crawl fails
        defs.prune:MAX_CELLS | Cells on Dagster's partition lists | The oldest are pruned
        defs.stale:MAX_MARKED | Partitions that `crawl apply` marks stale | Older ones are not
        fetch.remote.models:MAX_BODY_BYTES | `max_body` with outside workers | Refused
        fetch.remote.models:MAX_UPLOAD_BYTES | An outside worker's upload | Refused
        fetch.remote.models:MAX_RECEIVED_JOBS | URLs in one call to a receiver | 422
        fetch.remote.sender:MAX_ATTEMPTS | Claims of one request with no result | `abandoned`
        store.ledger.claims:MAX_HELD_SECONDS | A claim, with its extensions | Offered again
    """,
}


def _row(line: str) -> tuple[str, str, str]:
    constant, subject, effect = line.strip().split(" | ")
    value = resolve_name(f"crawl_assets.{constant}")
    if constant.endswith("_BYTES"):
        return subject, show_bytes(value), effect
    return subject, str(show_seconds(value)) if "_SECONDS" in constant else f"{value:,}", effect


def page() -> Iterator[str]:
    yield "# Size limits"
    yield (
        "These limits are fixed. A word in code is the [reason](tables.md#reasons) that the URL "
        "gets, and the crawl goes on. Those that you can change are [job keys](job.md)."
    )
    for title, lines in LIMITS.items():
        yield f"## {title}"
        yield table(("What", "At most", "Past it"), map(_row, lines.strip().splitlines()))
