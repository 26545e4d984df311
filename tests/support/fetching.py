"""What tests of fetching look at: the server's own timings, the archives and the audit."""

import gzip
import socket
from itertools import pairwise
from typing import NamedTuple

import pyarrow.parquet as pq
from warcio.archiveiterator import ArchiveIterator

from crawl_assets.fetch.politeness.audit import short_gaps
from crawl_assets.store import warehouse
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.store import CrawlStore
from tests.support.server import Reply


def redirect(location, status=302, headers=()):
    return Reply(status=status, headers={"Location": location, **dict(headers)})


def in_turn(*answers):
    """A route that gives each answer once, and then the last for ever."""
    left = list(answers)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


def gaps(hits):
    """Seconds from the end of each answer to the next request. An overlap is negative."""
    ordered = sorted(hits, key=lambda hit: hit.started)
    return [after.started - before.finished for before, after in pairwise(ordered)]


def hits_of(site, path):
    return [hit for hit in site.hits if hit.path == path]


def job_of(hit):
    return hit.headers["user-agent"]


def while_both_run(hits):
    """From the later job's first request to the earlier job's last."""
    jobs = [job_of(hit) for hit in hits]
    first = max(jobs.index(job) for job in set(jobs))
    last = min(len(jobs) - jobs[::-1].index(job) for job in set(jobs))
    return hits[first:last]


def resolve_only(monkeypatch, names):
    """No name is looked up outside, and `names` lead to the test's own servers."""
    real = socket.getaddrinfo

    def look_up(host, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in names and not name.startswith("127."):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(names.get(name, name), *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


class Record(NamedTuple):
    kind: str
    url: str
    fields: dict
    http: object
    payload: bytes


def archives(crawler):
    with open_home(crawler.home) as home:
        paths = [file.path for file in home.ledger.files.live(kinds=["warc"])]
    return [next(crawler.home.glob(f"*/{path}")) for path in sorted(paths)]


def records(crawler):
    """Every record as warcio reads it. Each must pass its digests."""
    found = []
    for path in archives(crawler):
        with path.open("rb") as stream:
            for record in ArchiveIterator(stream, check_digests=True):
                fields, payload = dict(record.rec_headers.headers), record.raw_stream.read()
                checker = record.digest_checker
                assert checker.passed or record.rec_type == "revisit", checker.problems
                url = fields.get("WARC-Target-URI")
                found.append(Record(record.rec_type, url, fields, record.http_headers, payload))
    return found


def lake_text(crawler):
    """All that the lake holds, unpacked."""
    parts = [gzip.decompress(path.read_bytes()) for path in crawler.home.rglob("*.warc.gz")]
    for path in crawler.home.rglob("*.parquet"):
        with path.open("rb") as file:
            parts.append(repr(pq.read_table(file).to_pylist()).encode())
    return b"".join(parts).decode("latin-1")


def audit(crawler):
    """The short gaps in every cell of every crawl."""
    with open_home(crawler.home) as home, warehouse.connect(home.liveness.scratch) as db:
        return [
            short
            for crawl in home.ledger.crawls.all()
            for cell in home.ledger.cells.of(crawl.crawl)
            for short in short_gaps(CrawlStore(home, crawl.crawl, db), cell)
        ]
