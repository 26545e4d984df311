"""The first pass: every file read to its end, before there is a crawl to spoil.

Answers go to a scratch file as finished records, and what is known of them to DuckDB.
"""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import pyarrow as pa

from crawl_assets.engine.warc_import.answers import (
    MAX_HEAD_BYTES,
    Answer,
    parse_answer,
    settle_body,
    split_message,
)
from crawl_assets.engine.warc_import.records import Damage, Record, WarcReader
from crawl_assets.errors import InputError
from crawl_assets.fetch.sender import REDIRECTS
from crawl_assets.fetch.task import MAX_HEADER_KEPT, Row
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.posts import with_post
from crawl_assets.store.journal.progress import Progress
from crawl_assets.store.tables.stored import ATTEMPTS
from crawl_assets.store.warehouse import Connection
from crawl_assets.web import warc
from crawl_assets.web.codings import BodyError
from crawl_assets.web.urls import MAX_URL_LENGTH, Link, location_url, shard_of, target_of

BATCH_ROWS = 5_000
_ASSET = re.compile(r"\s*(?:image/|audio/|video/|font/|text/css|[\w/-]*(?:script|font|wasm))", re.I)
_RECORD_ID = re.compile(r"<[!-~]{1,200}>")
_IDENTITY = [("n", pa.int64()), ("id", pa.string()), ("concurrent", pa.list_(pa.string()))]
# An answer in the files.
_CAPTURE = [
    *ATTEMPTS.arrow,
    *((name, pa.int64()) for name in ("spooled_at", "spooled_bytes")),
    *((name, pa.bool_()) for name in ("is_revisit", "is_self_redirect")),
    *((name, pa.string()) for name in ("their_digest", "refers_id", "refers_key", "refers_date")),
]
# GET requests are left out, since an answer with no request is taken to have had one.
_REQUEST = [
    ATTEMPTS.arrow.field("started_at"),
    *((name, pa.string()) for name in ("url", "method", "post", "key_suffix")),
]
_TABLES = {"captures": pa.schema(_IDENTITY + _CAPTURE), "requests": pa.schema(_IDENTITY + _REQUEST)}


def _moment(text: str) -> int | None:
    """Microseconds since 1970."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6)


def _date(microseconds: int) -> str:
    return warc.warc_date((microseconds + 0.5) / 1e6)


def response_record(row: Row, answer: Answer, extra: str = "") -> bytes:
    """What identifies the body goes into `row`."""
    digest = f"sha256:{hashlib.sha256(answer.body).hexdigest()}"
    row.update(body_id=row["id"], payload_digest=digest, bytes=len(answer.body))
    block = answer.head(len(answer.body)) + answer.body
    return warc.write_record("response", record_fields(row, digest) + extra, block)


def record_fields(row: Row, digest: str) -> str:
    address = f"WARC-IP-Address: {row['address']}\r\n" if row["address"] else ""
    return (
        f"WARC-Record-ID: {row['id']}\r\nWARC-Date: {row['body_date']}\r\n"
        f"WARC-Target-URI: {row['url']}\r\n{address}WARC-Payload-Digest: {digest}\r\n"
        "Content-Type: application/http;msgtype=response\r\n"
    )


class Spool:
    def __init__(
        self, db: Connection, file: IO[bytes], job: Job, shards: int, progress: Progress
    ) -> None:
        self.db, self.file = db, file
        self.passed_over: Counter[str] = Counter()
        self._job, self._shards, self._progress = job, shards, progress
        self._urls = job.url_rules()
        largest = max(job.fetch_for(host).max_body for host in ("", *job.sites))
        self._block_limit = 2 * largest + MAX_HEAD_BYTES  # with room for the chunks' framing
        self._count = 0
        self._waiting: dict[str, list[Row]] = {table: [] for table in _TABLES}
        for table, schema in _TABLES.items():
            db.from_arrow(schema.empty_table()).create(table)

    def read(self, path: Path, on_damage: Callable[[str], None] | None) -> None:
        """With `on_damage`, what is whole in a damaged file is kept."""

        def damaged(cause: object, loss: str) -> None:
            text = f"{path}: {reader.place} is damaged: {cause}."
            if on_damage is None:
                raise InputError(f"{text} Nothing was imported. --salvage keeps what is whole.")
            self.passed_over["damaged"] += 1
            on_damage(f"{text} {loss} left out.")

        with path.open("rb") as file:
            reader = WarcReader(file, self._block_limit)
            try:
                for record in reader:
                    self._progress.check()
                    if fault := self._add(record):
                        damaged(fault, "It is")
            except Damage as damage:
                if not reader.has_started and on_damage is None:
                    raise InputError(f"{path} is not a WARC file: {damage}.") from None
                damaged(damage, "It and the rest of the file are")
        for table in self._waiting:
            self._flush(table)
        self.file.flush()

    def _flush(self, table: str) -> None:
        rows = pa.Table.from_pylist(self._waiting[table], _TABLES[table])
        self.db.from_arrow(rows).insert_into(table)
        self._waiting[table] = []

    def _keep(self, table: str, record: Record, row: Row) -> None:
        row.update(n=self._count, concurrent=record.fields.get("warc-concurrent-to", "").split())
        self._waiting[table].append(row)
        if len(self._waiting[table]) >= BATCH_ROWS:
            self._flush(table)

    def _add(self, record: Record) -> str | None:
        """Gives what is wrong with the record, if it cannot be used."""
        self._count += 1
        kind = record.kind
        if kind not in ("request", "response", "revisit", "resource"):
            if kind != "warcinfo":
                self.passed_over["not a capture"] += 1
            return None if kind else "it has no WARC-Type"
        if not record.uri():
            return "it has no WARC-Target-URI"
        link = self._urls.link(record.uri())
        if link is None or len(link.url) > MAX_URL_LENGTH:
            self.passed_over["not a web address"] += kind != "request"
        elif kind == "request":
            self._add_request(record, link)
        # Tools disagree on what the digest of a revisit's block covers.
        elif kind != "revisit" and not record.is_intact:
            return "its content does not match its WARC-Block-Digest"
        elif (moment := _moment(record.fields.get("warc-date", ""))) is None:
            return "it has no valid WARC-Date"
        else:
            self._add_capture(record, link, moment)
        return None

    def _add_request(self, record: Record, link: Link) -> None:
        method = record.block[:20].partition(b" ")[0].decode("latin-1").upper()
        if method == "GET" or not method.isalpha():
            return
        try:
            body = split_message(record.block)[2]
        except BodyError:
            body = record.block
        row: Row = {"id": record.fields.get("warc-record-id"), "url": link.url, "method": method}
        row["started_at"] = _moment(record.fields.get("warc-date", ""))
        # The body may hold a password, so only what tells one request from another is kept.
        row["post"] = json.dumps({"sha256": hashlib.sha256(body).hexdigest()})
        row["key_suffix"] = with_post(link, body.decode(errors="replace")).key[len(link.key) :]
        self._keep("requests", record, row)

    def _add_capture(self, record: Record, link: Link, moment: int) -> None:
        fields = record.fields
        record_id = fields.get("warc-record-id", "")
        address = fields.get("warc-ip-address", "")
        row: Row = {
            "id": record_id if _RECORD_ID.fullmatch(record_id) else warc.record_id(),
            "key": link.key,
            "url": link.url,
            "host": link.host,
            "shard": shard_of(link.domain, self._shards),
            "kind": "robots" if target_of(link.url) == "/robots.txt" else "page",
            "outcome": "fetched",
            "started_at": moment,
            "finished_at": moment,
            "body_date": _date(moment),
            "address": address if re.fullmatch("[0-9a-fA-F.:]{2,45}", address) else None,
            "their_digest": fields.get("warc-payload-digest", "").lower() or None,
            "is_revisit": False,
        }
        try:
            stored = self._stored(record, row)
        except BodyError as error:
            row.update(outcome="failed", reason=error.reason, error=str(error))
        else:
            row.update(spooled_at=self.file.tell(), spooled_bytes=self.file.write(stored))
        self._keep("captures", record, row)
        self._progress.done = self._progress.total = self._progress.done + 1
        self._progress.counts["bytes"] += record.length

    def _stored(self, record: Record, row: Row) -> bytes:
        """A whole record, or for a revisit its headers, which wait for the original."""
        content_type = record.fields.get("content-type", "")
        if record.kind == "revisit" and not record.block.strip():
            self._note_reference(record, row)
            return b""
        if record.kind == "resource" and not content_type.startswith("application/http"):
            headers = [("Content-Type", content_type.replace("\r", ""))] if content_type else []
            answer = Answer(200, "OK", headers, record.block)
        else:
            answer = parse_answer(record.block)
        self._describe(answer, row)
        if record.kind == "revisit" or answer.status == 304:
            self._note_reference(record, row)
            return answer.head(None)
        limit = self._job.fetch_for(row["host"]).max_body
        if record.length > len(record.block):
            raise BodyError("too_large", f"the body passes max_body, {limit:,} bytes")
        cut = record.fields.get("warc-truncated")
        cut = cut or ("segmented" if "warc-segment-number" in record.fields else None)
        try:
            digest = settle_body(answer, limit)
            if cut:
                raise BodyError("truncated", f"the archive holds only a part ({cut[:40]})")
        except BodyError as error:
            if error.reason == "too_large":
                raise
            row.update(outcome="failed", reason=error.reason, error=str(error))
            is_cut = error.reason == "truncated"
            return response_record(row, answer, "WARC-Truncated: unspecified\r\n" * is_cut)
        row["sha256"] = digest
        return response_record(row, answer)

    def _note_reference(self, record: Record, row: Row) -> None:
        link = self._urls.link(record.uri("warc-refers-to-target-uri"))
        moment = _moment(record.fields.get("warc-refers-to-date", ""))
        row.update(
            is_revisit=True,
            refers_id=record.fields.get("warc-refers-to"),
            refers_key=link.key if link else row["key"],
            refers_date=None if moment is None else _date(moment),
        )

    def _describe(self, answer: Answer, row: Row) -> None:
        status, content_type = answer.status, answer.first("content-type")
        row.update(status=status, content_type=content_type and content_type[:MAX_HEADER_KEPT])
        if row["kind"] == "page" and _ASSET.match(content_type or ""):
            row["kind"] = "asset"
        for column, name in (("etag", "etag"), ("last_modified", "last-modified")):
            value = answer.first(name)
            # They are sent back by the job's next crawl.
            if value and len(value) <= MAX_HEADER_KEPT and value.isprintable():
                row[column] = value
        if status in (408, 429) or 500 <= status < 600:
            row.update(outcome="failed", reason="status", error=f"the answer was {status}")
        elif status in REDIRECTS and row["kind"] != "robots":
            raw = (answer.first("location") or "").encode("latin-1")
            if link := self._urls.link(location_url(row["url"], raw) or ""):
                row.update(location=link.url, is_self_redirect=link.key == row["key"])
                if row["is_self_redirect"]:
                    row.update(reason="redirect_loop", error=f"it leads back to {link.url}")
            else:
                row.update(reason="bad_redirect", error="its Location is missing or no web address")


def check_readable(path: Path) -> None:
    """Without opening it, since it may be a pipe that can be read only once."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, as in {path}/*.warc.gz")
    if not os.access(path, os.R_OK):
        cause = "permission is denied" if os.path.exists(path) else "it does not exist"
        raise InputError(f"{path} cannot be read: {cause}.")
