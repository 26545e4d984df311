"""The tables that the lake holds as Parquet files."""

from crawl_assets.store.tables.assertions import ASSERTIONS
from crawl_assets.store.tables.columns import BIGINT, BOOL, DOUBLE, INT, TEXT, TIME, Column, Table
from crawl_assets.store.tables.events import EVENTS

CRAWL = Column("crawl", TEXT, "The crawl.")
LEVEL = Column("level", INT, "The level that fetched the page.")
SHARD = Column("shard", INT, "The shard of the page's domain.")
CELL = (CRAWL, LEVEL, SHARD)
PAGE_URL = Column("url", TEXT, "The page.")
FETCHED_AT = Column("fetched_at", TIME, "When the page's response ended.")
OUTCOME = Column("outcome", TEXT, "fetched, failed, skipped or queued.")
REASON = Column("reason", TEXT, "One word that says why, from the list of reasons.")
DEPTH = Column("depth", INT, "Links from a seed, by the shortest known path.")
VIA = Column("via", TEXT, "The URL before it on that path. Null for a seed.")
DOC_ID = Column("doc_id", TEXT, "The same for a URL in every crawl.")

# What the frontier knows of a URL, and hands to the fetcher.
TARGET = (
    Column("key", TEXT),
    Column("url", TEXT, "The URL, in canonical form."),
    Column("host", TEXT, "Its host name, without a port."),
    Column("kind", TEXT, "What it is: page, asset, sitemap, resource, robots, login or probe."),
    Column("depth", INT),
    Column("via", TEXT),
    Column("hops", INT),  # redirects, imports or sitemap indexes since the last real link
    Column("seed", BOOL),  # a seed, or where one redirects
    Column("post", TEXT),
    Column("carry", TEXT),
    Column("gist", BIGINT),  # of the page before it in a series, if that led here
)

SEEDS = Table(
    "seeds",
    "A URL handed to a level.",
    (Column("key", TEXT), Column("url", TEXT), Column("post", TEXT)),
)
SCOPE = Table(
    "scope",
    "A host of the default scope, without www., or a folder that a seed led to.",
    (Column("host", TEXT), Column("folder", TEXT)),
)
SEEN = Table(
    "seen",
    "What a plan decided about a URL. The latest level's row holds.",
    (CRAWL, LEVEL, *TARGET, REASON),
)
QUEUE = Table(
    "queue",
    "A URL that waits for a level.",
    (*TARGET, Column("charge", TEXT), Column("since", INT), Column("position", INT)),
)
DEFERRED = Table("deferred", "A URL at the back of a long queue.", QUEUE.columns)
PLANNED = Table(
    "planned",
    "A URL that a level fetches, in order. With `as_of`, its copy of that time is read instead.",
    (*TARGET, SHARD, Column("charge", TEXT), Column("as_of", BIGINT)),
)
OFFERS = Table(
    "offers",
    "A link that one group has found, and that the group of its host's shard is to judge.",
    (
        *(*TARGET, Column("position", INT)),
        *(Column("moved", BOOL), Column("paged", BOOL), Column("refusal", TEXT)),
    ),
)
SHAPES = Table(
    "shapes",
    "A shape of URL whose pages were all waste.",
    (
        *(Column(name, TEXT) for name in ("host", "shape")),
        *(Column("asked", BIGINT), Column("examples", "VARCHAR[]")),
    ),
)
HISTORY = Table(
    "history",
    "What a cheap recrawl knows of a page. Times are in microseconds since 1970.",
    (
        *(Column(name, TEXT) for name in ("key", "host", "lastmod", "text")),
        *(Column(name, BIGINT) for name in ("records", "asked_at", "same_since", "lied_at")),
    ),
)
SPENT = Table(
    "spent",
    "Pages charged to a host. Its rows add up.",
    (Column("host", TEXT), Column("pages", BIGINT)),
)

ATTEMPTS = Table(
    "attempts",
    "A request, or the decision not to make one.",
    (
        *CELL,
        *TARGET,
        Column("requested", BOOL),
        Column("followed", BOOL),  # the target of a redirect, fetched without being planned
        Column("final", BOOL),
        Column("attempt", INT, "1 for the first try of a URL, 2 for its first retry."),
        Column("outcome", TEXT, "fetched or failed."),
        REASON,
        Column("error", TEXT, "What went wrong, in words."),
        Column("status", INT, "The HTTP status. Null when no answer came."),
        Column("content_type", TEXT, "The Content-Type header."),
        Column("location", TEXT, "Where a redirect leads."),
        Column("started_at", TIME, "When the request began."),
        Column("finished_at", TIME, "When its response ended."),
        Column("gap", DOUBLE, "Seconds that the host was owed after this request."),
        Column("slots", INT, "Requests that could be in flight to the host."),
        Column("address", TEXT, "The IP address that answered."),
        Column("worker", TEXT, "The outside worker that sent the request, if one did."),
        Column("bytes", BIGINT, "The size of the body as received."),
        Column("sha256", TEXT, "Of the body with its content coding undone, in hex."),
        Column("warc_file", TEXT, "The archive that holds the response, relative to the lake."),
        Column("warc_offset", BIGINT, "Where its record starts."),
        Column("warc_length", BIGINT, "The compressed size of that record."),
        Column("body_file", TEXT, "The archive with the body: an earlier one, for a revisit."),
        Column("body_offset", BIGINT, "Where the record with the body starts."),
        Column("body_length", BIGINT, "The compressed size of that record."),
        Column("body_id", TEXT),
        Column("body_date", TEXT),
        Column("payload_digest", TEXT),
        Column("etag", TEXT),
        Column("last_modified", TEXT),
        Column("crawl_delay", DOUBLE),
        Column("sitemaps", "VARCHAR[]"),
        Column("dom_file", TEXT, "The archive with the rendered DOM. Null if no browser was used."),
        Column("dom_offset", BIGINT),
        Column("dom_length", BIGINT),
        Column("scripts", "VARCHAR[]"),
        Column("resource_type", TEXT),
        Column("method", TEXT),
    ),
)
LINKS = Table(
    "links",
    "A link on a fetched page.",
    (
        *CELL,
        Column("src", TEXT, "The page that holds the link."),
        Column("src_key", TEXT),  # both keys are null where they equal the URL
        Column("dst", TEXT, "Where it leads, in canonical form."),
        Column("dst_key", TEXT),
        Column("dst_host", TEXT, "The host that it leads to."),
        Column("position", INT, "Its place among the page's links, from 0."),
        Column("text", TEXT, "Its text."),
        Column("rel", TEXT, "Its rel attribute."),
        Column("kind", TEXT, "page, asset, sitemap or refresh."),  # or redirect, robots: hidden
        Column("step", INT),
        Column("refusal", TEXT),
        Column("post", TEXT),
        Column("carry", TEXT),
        Column(
            "role",
            TEXT,
            "next (the next page of a listing or article), page (another of its pages), "
            "canonical, listed (by a sitemap or feed), or null.",
        ),
        Column("gist", BIGINT),  # of the linking page, on a link to another page of its series
        Column("lastmod", TEXT),
    ),
)
PROBLEMS = Table(
    "problems",
    "A fetched page that could not be read in whole.",
    (*CELL, Column("key", TEXT), PAGE_URL, REASON, Column("error", TEXT, "In words.")),
)
REJECTS = Table(
    "rejects",
    "A record that was refused.",
    (
        *CELL,
        Column("item", TEXT, "The item that it would have been."),
        PAGE_URL,
        Column("reason", TEXT, "Why it was refused."),
        Column("record", TEXT, "The record, as JSON."),
    ),
)
DOCUMENTS = Table(
    "documents",
    "A page as text.",
    (
        *CELL,
        PAGE_URL,
        FETCHED_AT,
        DOC_ID,
        Column("title", TEXT, "The page's title."),
        Column("language", TEXT, "Its language code."),
        Column("markdown", TEXT, "Its main content."),
        Column("simhash", "UBIGINT", "Differs in few bits between texts that are nearly the same."),
        Column(
            "near_duplicate_of",
            TEXT,
            "The canonical or first URL of its group of near-duplicates, set when the crawl ends. "
            "Null for that one, and for a page with no group.",
        ),
        Column("published", "DATE", "The day of its publication."),
        Column("author", TEXT, "Its authors, with commas between them."),
        Column("description", TEXT, "The summary that it declares."),
        Column("format", TEXT, "html, or the kind of file: pdf, docx, md and so on."),
        Column("outline", TEXT),  # JSON: the blocks of `markdown`, to cut it into chunks again
        Column("edges", "VARCHAR[]"),  # hashes of the blocks that may be the site's frame
    ),
)
CHUNKS = Table(
    "chunks",
    "A part of a document, cut at its headings.",
    (
        *CELL,
        PAGE_URL,
        DOC_ID,
        Column("chunk", INT, "Its place in the document, from 0."),
        Column("heading", TEXT, "The headings above it."),
        Column("text", TEXT, "Its Markdown, without the addresses of links."),
        Column("chunk_id", TEXT, "The same in every crawl, while its section keeps its headings."),
        Column("anchor", TEXT, "The fragment that leads to its section: add it to `url` after #."),
    ),
)
FRAMES = Table(
    "frames",
    "Text that most pages of a site repeat at their start or end, and that documents leave out.",
    (
        CRAWL,
        Column("host", TEXT, "The site."),
        Column("folder", TEXT, "The top folder whose pages have it, or empty for the whole host."),
        Column("key", TEXT),
        Column("text", TEXT, "Its Markdown."),
    ),
)
URLS = Table(
    "urls",
    "A distinct URL that a crawl saw.",
    (
        CRAWL,
        *TARGET[:3],
        Column("kind", TEXT, "page, asset or sitemap."),
        DEPTH,
        VIA,
        OUTCOME,
        REASON,
        Column("status", INT, "The HTTP status of its final answer."),
        Column("error", TEXT, "What went wrong, in words."),
    ),
)
CHANGES = Table(
    "changes",
    "A difference that a crawl made to its job's dataset.",
    (
        Column("job", TEXT, "The job's name."),
        Column("item", TEXT, "The record's item. Null for a page."),
        Column("key", TEXT, "The record's `_key`, or the page's URL in its normal form."),
        Column("url", TEXT, "The page, or the page that held the record."),
        Column(
            "kind", TEXT, "added, changed, removed (the site says so) or missing (no longer found)."
        ),
        Column("field", TEXT, "What changed: a field, or a page's status, sha256 or location."),
        Column("old", TEXT, "The last known value. With no `field`: every value, as JSON."),
        Column("new", TEXT, "The value now. With no `field`: every value, as JSON."),
        Column("crawl", TEXT, "The crawl that saw the difference."),
        Column("previous_crawl", TEXT, "The job's done crawl before it."),
        Column("seen_at", TIME, "When the page was fetched, or else the crawl's last response."),
        Column("old_text", TEXT, "For a page's `sha256`: the lines that it lost."),
        Column("new_text", TEXT, "And those that it gained."),
    ),
)
ECHOES = Table(
    "echoes",
    "A page that `changes` leaves out, since it only repeats another's edit, as a listing does.",
    (CRAWL, Column("url", TEXT, "The page."), Column("source", TEXT, "A page that was edited.")),
)
FINGERPRINT = (
    Column("text_hash", TEXT),  # of its title and its text without the site's frame
    Column("heading", BIGINT),  # a checksum of its title and first heading
    Column("wording", BIGINT),  # a checksum of a short text without its numbers
    Column("chars", INT),
    Column("links", INT),
)
FINGERPRINTS = Table(
    "fingerprints",
    "An HTML page's content in brief.",
    (
        *(*CELL, Column("key", TEXT), *FINGERPRINT),
        Column("noindex", BOOL),
        Column("canonical", TEXT),  # the key of the other page that it names so
        Column("records", BIGINT),  # a checksum of its records' values
    ),
)
KNOWN = Table(
    "known",
    "A page of a job's dataset, or a redirect, sitemap or other answer on the way to one.",
    (
        *(Column(name, TEXT) for name in ("crawl", "key", "url", "host", "kind", "via")),
        *(Column(name, TEXT) for name in ("location", "sha256", "document_hash")),
        *(Column("is_page", BOOL), Column("status", INT), Column("seen_at", TIME)),
        *FINGERPRINT,
    ),
)
NEW_CHUNKS = Table(
    "new_chunks", "A chunk that the dataset lacked.", (Column("url", TEXT), Column("chunk", INT))
)
CHECKS = Table(
    "checks",
    "A check of a finished crawl against its job's dataset.",
    (
        CRAWL,
        Column("name", TEXT, "unreadable, removed or drift."),
        Column("host", TEXT, "The host. Null for a loss that is spread over many."),
        Column("passed", BOOL, "If not, nothing was dropped from the host."),
        Column("message", TEXT, "What happened, and for a failure what was kept and what to do."),
    ),
)
FILL_PLACE = (
    Column("item", TEXT, "The item."),
    Column("host", TEXT, "The host of its pages."),
    Column("field", TEXT, "The field. Null in the row that counts pages which gave a record."),
)
FILL_COUNTS = (
    Column("total", BIGINT, "Records, and rejects that lacked the field. Or pages that matched."),
    Column("filled", BIGINT, "Those with a value that is not the default. Or with a record."),
    Column("samples", "VARCHAR[]", "Up to three pages where it is not filled."),
)
TOPIC_SCORES = Table(
    "topic_scores",
    "How well a page fits a topic that its job names.",
    (
        CRAWL,
        Column("level", INT),
        Column("shard", INT),
        PAGE_URL,
        Column("topic", TEXT, "The topic's version, such as climate@7."),
        Column("score", DOUBLE, "From 0 to 1. From 0.5 up, the page is on the topic."),
    ),
)
LEADS = Table(
    "leads",
    "How likely a page's links to a URL are to lead to the topic that steers the crawl.",
    (*CELL, Column("lead", TEXT), Column("promise", DOUBLE)),
)
FILLS = Table(
    "fills",
    "How often a field had a value in one batch of pages.",
    (*CELL, *FILL_PLACE, *FILL_COUNTS, Column("records", BIGINT)),
)
FILL_RATES = Table(
    "fill_rates",
    "How often a field had a value on one host in a finished crawl, and the drift check's verdict.",
    (
        CRAWL,
        *FILL_PLACE,
        *FILL_COUNTS[:2],
        Column("rate", DOUBLE, "`filled` as a share of `total`."),
        Column("earlier_rate", DOUBLE, "The same in the job's earlier crawls that passed."),
        Column("drift", TEXT, "fall or floor. Null when the check passed."),
        Column("kept_from", TEXT, "The newest crawl of the records that the dataset keeps."),
        FILL_COUNTS[2],
        Column("min_fill", DOUBLE),
    ),
)
BASELINES = Table(
    "baselines",
    "The counts of a job's crawls that passed the drift check, the older ones weighing less.",
    (
        *FILL_PLACE,
        *(Column(name, DOUBLE) for name in ("total", "filled")),
        Column("records", BIGINT),
        Column("good_crawl", TEXT),
    ),
)
RANKS = Table(
    "ranks",
    "A page's link rank in a crawl that has been ranked.",
    (
        CRAWL,
        Column("key", TEXT),
        PAGE_URL,
        Column("pagerank", DOUBLE, "Its PageRank. A crawl's values sum to 1."),
        Column("inlinks", BIGINT, "The other pages of the crawl that link to it."),
    ),
)
HOST_RANKS = Table(
    "host_ranks",
    "A host's link rank in a crawl that has been ranked.",
    (
        CRAWL,
        Column("host", TEXT, "The host name."),
        Column("pagerank", DOUBLE, "Its PageRank among hosts. A crawl's values sum to 1."),
        Column("inlinks", BIGINT, "The other hosts of the crawl that link to it."),
    ),
)

RECORDS_PREFIX = "records."
STAGED_PREFIX = "staged."  # an item's records, as they were before its whole-crawl steps
DATASET_SUFFIX = ".current"  # after a job's name, in the place of a crawl's
CURRENT_PREFIX, PRIOR_PREFIX = "current.", "prior."  # before a table's name, in a job's dataset
RECORD_HEAD = (CRAWL, PAGE_URL, FETCHED_AT)
RECORD_TAIL = (
    Column("_key", TEXT, "What makes it the same record in another crawl."),
    Column("_spec", TEXT, "The fingerprint of the item's definition."),
    Column("_found_by", TEXT, "JSON: the way by which each field was found."),
    Column("_errors", TEXT, "JSON: the raw text and cause of each value that would not convert."),
    Column("level", INT),
    Column("shard", INT),
)

EXTRACTED = {table.name: table for table in (LINKS, PROBLEMS, REJECTS, DOCUMENTS, CHUNKS, FILLS)}
EXTRACTED |= {table.name: table for table in (TOPIC_SCORES, LEADS, FINGERPRINTS)}
STORED = EXTRACTED | {
    table.name: table for table in (SEEDS, SCOPE, SEEN, QUEUE, PLANNED, SPENT, ATTEMPTS, URLS)
}
STORED |= {table.name: table for table in (CHANGES, EVENTS, FILL_RATES, BASELINES)}
STORED |= {table.name: table for table in (KNOWN, NEW_CHUNKS, ECHOES, CHECKS)}
STORED |= ASSERTIONS | {table.name: table for table in (SHAPES, HISTORY, OFFERS, DEFERRED)}


def is_extracted(kind: str) -> bool:
    return kind in EXTRACTED or kind.startswith(RECORDS_PREFIX)
