"""What a browser makes of a page, and the WARC resource records that hold it."""

from dataclasses import dataclass

from crawl_assets.web import warc

DOM_TYPE = "text/html; charset=utf-8"
_OF_THE_SOURCE = ("content-type", "content-encoding", "content-length")
_MOVED_TO = "Crawl-Moved-To: "


@dataclass
class Rendering:
    formats: dict[str, bytes]  # always has the dom, in UTF-8
    scripts: list[str]  # the SHA-256 of each of the job's own
    moved_to: str | None = None  # where the page tried to send the visitor
    unmet: str | None = None  # what was waited for in vain


def write_capture(uri: str, media_type: str, data: bytes, at: float, moved_to: str | None) -> bytes:
    fields = (
        f"WARC-Record-ID: {warc.record_id()}\r\n"
        f"WARC-Date: {warc.warc_date(at)}\r\n"
        f"WARC-Target-URI: {uri}\r\nContent-Type: {media_type}\r\n"
    )
    if moved_to:
        fields += f"{_MOVED_TO}{moved_to}\r\n"
    return warc.write_record("resource", fields, data)


def read_capture(member: bytes) -> tuple[bytes, str | None]:
    """The record's bytes, and where its page moved to."""
    head, _, block = warc.read_record(member).partition(b"\r\n\r\n")
    moved_to = head.decode().partition(f"\r\n{_MOVED_TO}")[2].partition("\r\n")[0]
    return block[:-4], moved_to or None


def dom_headers(headers: warc.Headers, moved_to: str | None) -> warc.Headers:
    """A response's headers as they apply to its DOM. A script's redirect reads as a refresh."""
    kept = [pair for pair in headers if pair[0] not in _OF_THE_SOURCE]
    moved = [("refresh", f"0; url={moved_to}")] if moved_to else []
    return [("content-type", DOM_TYPE), *moved, *kept]
