"""WARC files as other tools write them, and importing them in this process."""

import base64
import gzip
import hashlib
import uuid

from crawl_assets.engine.warc_import.stage import import_archives
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal

SITE = "http://old.example"
DATE = "2019-03-04T05:06:07Z"


def sha1(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def record(kind, url, block, date=DATE, version="1.0", **fields):
    """A keyword such as Refers_To becomes the field WARC-Refers-To. None leaves one out."""
    named = {"Type": kind, "Record_ID": f"<urn:uuid:{uuid.uuid4()}>", "Date": date}
    named |= {"Target_URI": SITE + url if url.startswith("/") else url, "Block_Digest": sha1(block)}
    content_type = fields.pop("content_type", f"application/http;msgtype={kind}")
    lines = [f"WARC-{k.replace('_', '-')}: {v}" for k, v in (named | fields).items() if v]
    lines += [f"Content-Type: {content_type}", f"Content-Length: {len(block)}"]
    return "\r\n".join([f"WARC/{version}", *lines, "", ""]).encode() + block + b"\r\n\r\n"


def http(body=b"", status=200, **headers):
    body = body.encode() if isinstance(body, str) else body
    headers = {"Content_Type": "text/html", "Content_Length": len(body)} | headers
    lines = [f"{k.replace('_', '-')}: {v}" for k, v in headers.items() if v is not None]
    return "\r\n".join([f"HTTP/1.1 {status} Some", *lines, "", ""]).encode() + body


def response(url, body, date=DATE, status=200, **headers):
    return record("response", url, http(body, status, **headers), date)


def write(path, *records, packing="each"):
    pack = {
        "each": lambda: b"".join(map(gzip.compress, records)),
        "whole": lambda: gzip.compress(b"".join(records)),
        "plain": lambda: b"".join(records),
    }
    path.write_bytes(pack[packing]())
    return path


def import_files(crawler, *paths, on_damage=None, start=(), **keys):
    job = load_job(crawler.job_file(*start, **keys))
    with open_home(crawler.home) as home:
        journal = Journal("test", "import", home.lake.free_bytes)
        return import_archives(home, job, paths, journal, on_damage)


def import_records(crawler, *records, **keys):
    return import_files(crawler, write(crawler.folder / "old.warc.gz", *records), **keys)
