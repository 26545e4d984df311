"""A page as the archive holds it."""

from datetime import UTC, datetime
from typing import NamedTuple

from crawl_assets.extract.page import Page
from crawl_assets.store.lake.interface import Lake
from crawl_assets.web.codings import decode_body
from crawl_assets.web.renderings import dom_headers, read_capture
from crawl_assets.web.warc import read_response

# The fetcher has held every body to the job's own limit.
_NO_LIMIT = 2**62
_ABOUT_THE_BODY = ("content-encoding", "content-length")


class Fetched(NamedTuple):
    """The columns of a fetched attempt that extraction needs."""

    key: str
    url: str
    kind: str
    status: int
    post: str | None
    carry: str | None
    finished_at: int  # microseconds since 1970
    location: str | None
    sitemaps: list[str] | None
    warc_file: str | None
    warc_offset: int
    warc_length: int
    body_file: str | None
    body_offset: int
    body_length: int
    dom_file: str | None = None
    dom_offset: int = 0
    dom_length: int = 0

    @property
    def is_revisit(self) -> bool:
        return self.body_offset != self.warc_offset or self.body_file != self.warc_file

    @property
    def has_content(self) -> bool:
        is_whole = 200 <= self.status < 300 or self.is_revisit
        return is_whole and self.kind != "robots" and self.body_file is not None


FETCHED_COLUMNS = ", ".join(Fetched._fields).replace("finished_at", "epoch_us(finished_at)")


def load_page(lake: Lake, fetched: Fetched) -> Page:
    """For a revisit, the original's body under the headers as the site last gave them.

    For a page that went through a browser, the body is its DOM.
    """
    assert fetched.body_file
    stored = read_response(lake.read(fetched.body_file, fetched.body_offset, fetched.body_length))
    body = stored.payload
    if coding := stored.header("content-encoding"):
        body = decode_body(body, coding, _NO_LIMIT)
    if fetched.is_revisit and fetched.warc_file:  # a page that was not due has no record
        record = lake.read(fetched.warc_file, fetched.warc_offset, fetched.warc_length)
        later = [pair for pair in read_response(record).headers if pair[0] not in _ABOUT_THE_BODY]
        # Servers put a default Content-Type on a 304, which says nothing of the body.
        if fetched.status == 304:
            later = [pair for pair in later if pair[0] != "content-type"]
            renewed = {name for name, _ in later}
            later += [pair for pair in stored.headers if pair[0] not in renewed]
        stored.headers = later
    if fetched.dom_file:
        record = lake.read(fetched.dom_file, fetched.dom_offset, fetched.dom_length)
        body, moved_to = read_capture(record)
        stored.headers = dom_headers(stored.headers, moved_to)
    content_type = next((value for name, value in stored.headers if name == "content-type"), "")
    fetched_at = datetime.fromtimestamp(fetched.finished_at / 1e6, UTC)
    return Page(
        url=fetched.url,
        body=body,
        content_type=content_type,
        status=stored.status,
        headers=stored.headers,
        fetched_at=fetched_at,
        kind=fetched.kind,
        post=fetched.post,
        carry=fetched.carry,
    )
