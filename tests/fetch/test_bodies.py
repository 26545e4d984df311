import gzip
import hashlib
import itertools
import subprocess
import sys
import zlib
from pathlib import Path

import brotli
import pytest
import zstandard

from tests.support.crawler import page
from tests.support.fetching import archives, hits_of, records, redirect
from tests.support.server import Raw, Reply

TEXT = {"items": {"text": {"fields": {"p": {"css": "p"}}}}}
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def texts(crawler):
    rows = crawler.sql("SELECT url, p FROM test.text WHERE p IS NOT NULL")
    return {"/" + url.split("/", 3)[3]: text for url, text in rows}


def coded(body, coding):
    return Reply(body, headers={"Content-Encoding": coding})


def chunked(body, size):
    parts = [body[start : start + size] for start in range(0, len(body), size)]
    framed = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in parts)
    head = b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    return Raw(OK + head + framed + b"0\r\n\r\n", close=False)


def test_every_coding_and_encoding_gives_the_text_that_a_browser_shows(crawler, serve):
    def typed(body, charset):
        return Reply(body, headers={"Content-Type": f"text/html; charset={charset}"})

    ok, japanese = b"<p>ok", b"<p>\x93\xfa\x96\x7b\x87\x40"
    cases = {
        "/zlib": (coded(zlib.compress(ok), "deflate"), "ok"),
        "/raw": (coded(zlib.compress(ok)[2:-4], "deflate"), "ok"),
        "/br": (coded(brotli.compress(ok), "br"), "ok"),
        "/zstd": (
            coded(zstandard.ZstdCompressor(write_content_size=False).compress(ok), "zstd"),
            "ok",
        ),
        "/x-gzip": (coded(gzip.compress(ok), "x-gzip"), "ok"),
        "/members": (coded(gzip.compress(b"<p>o") + gzip.compress(b"k"), "GZIP"), "ok"),
        "/stacked": (coded(brotli.compress(gzip.compress(ok)), "gzip, br"), "ok"),
        "/label": (coded(ok, "UTF-8"), "ok"),
        "/bom": (typed(b"\xef\xbb\xbf<p>\xc3\xa9", "iso-8859-1"), "é"),
        "/header": (typed(b"<meta charset=windows-1251><p>\xc3\xa9", "utf-8"), "é"),
        "/latin": (typed(b"<p>\x93\x80\x94\x81", "iso-8859-1"), "“€”\x81"),
        "/ascii": (typed(b"<p>\x93\x80\x94\x81", "us-ascii"), "“€”\x81"),
        "/sjis": (b"<meta charset=Shift_JIS>" + japanese, "日本①"),
        "/x-sjis": (b"<meta charset=x-sjis>" + japanese, "日本①"),
        "/utf16": ("<p>é".encode("utf-16"), "é"),
    }
    routes = {path: answer for path, (answer, _) in cases.items()}
    routes["/empty"] = redirect("/zlib", headers={"Content-Encoding": "gzip"})
    routes["/pdf"] = Reply(b"%PDF-1.4 <p><a href=/no>", headers={"Content-Type": "application/pdf"})
    site = serve(routes | {"/": page(*routes)})
    crawler.run(site.url(), **TEXT)
    assert texts(crawler) == {path: text for path, (_, text) in cases.items()}
    assert crawler.outcomes() == dict.fromkeys(["/", *routes], "fetched")
    assert routes["/pdf"].body in [record.payload for record in records(crawler)]


@pytest.mark.slow
def test_broken_answers_fail_alone_and_odd_ones_are_kept(crawler, serve, no_back_off):
    def with_header(line):
        return Raw(OK + line + b"\r\nContent-Length: 5\r\nConnection: close\r\n\r\n<p>ok")

    whole = b"<p>" + b" ".join(b"%d" % n for n in range(3000))
    packed = {"gzip": gzip.compress(whole), "br": brotli.compress(whole)}
    packed["zstd"] = zstandard.compress(whole)
    bad = {f"/half-{c}": (coded(b[: len(b) // 2], c), "truncated") for c, b in packed.items()}
    bad |= {
        "/short": (Raw(OK + b"Content-Length: 10\r\n\r\nabc"), "truncated"),
        "/cut-chunk": (Raw(OK + b"Transfer-Encoding: chunked\r\n\r\n9\r\n<p>"), "truncated"),
        "/corrupt": (coded(packed["gzip"][:12] + bytes(range(255, 0, -1)), "gzip"), "bad_encoding"),
        "/bomb": (coded(gzip.compress(b" " * 50_000_000, 1), "gzip"), "too_large"),
        "/big": (Reply(b"x" * 2_000_000), "too_large"),
        "/endless": (
            lambda hit: Raw(itertools.chain([OK + b"\r\n"], itertools.repeat(b"x" * 9999))),
            "too_large",
        ),
        "/huge-head": (with_header(b"X-A: " + b"a" * 300_000), "headers_too_large"),
        "/not-http": (Raw(b"SSH-2.0-OpenSSH\r\n\r\n"), "protocol"),
        "/silent": (Raw(b""), "connection"),
        "/500": (Reply("<p>error", status=500), "status"),
    }
    odd = {
        "/byte": with_header(b"X-A: \x94"),
        "/folded": with_header(b"X-A: 1\r\n 2"),
        "/long": with_header(b"X-A: " + b"a" * 20_000),
        "/twice": with_header(b"Content-Length: 5"),
        "/space": with_header(b"X Bad: 1"),
        "/etag": with_header(b'ETag: "\x94"\r\nSet-Cookie: n=\xc3\xa9\xff'),
        "/extra": Raw(OK + b"Content-Length: 5\r\n\r\n<p>okHTTP/1.1 404 No\r\n\r\n", close=False),
        "/bare-lf": Raw(b"HTTP/1.0 200\nContent-Type: text/html\n\n<p>ok"),
        "/hints": Raw(b"HTTP/1.1 103 Early Hints\r\n\r\n" + with_header(b"X-A: 1").chunks),
    }
    routes = {path: answer for path, (answer, _) in bad.items()} | odd
    routes |= {"/999": Reply("denied", status=999), "/204": Reply(status=204)}
    routes |= {"/304": Reply(status=304)}
    site = serve(routes | {"/": page(*routes)})
    for _ in range(2):
        crawler.run(site.url(), fetch={"max_body": "1MB"}, **TEXT)
        assert crawler.outcomes() == dict.fromkeys(["/", *routes], "fetched") | {
            path: f"failed:{reason}" for path, (_, reason) in bad.items()
        }
    assert texts(crawler) == dict.fromkeys(odd, "ok")
    assert [len(hits_of(site, path)) for path in ("/short", "/500", "/big")] == [6, 6, 2]
    stored = {r.url: r for r in records(crawler) if r.kind == "response"}
    assert stored[site.url("/999")].payload == b"denied"
    assert stored[site.url("/big")].fields["WARC-Truncated"] == "length"
    assert stored[site.url("/short")].fields["WARC-Truncated"] == "disconnect"
    assert len(stored[site.url("/endless")].payload) <= 1_000_000


def test_the_timeout_covers_the_whole_answer(crawler, serve):
    drip = Raw(itertools.chain([OK + b"\r\n"], itertools.repeat(b"x")), pause=0.1)
    slow = serve({"/drip": drip}, "127.0.0.2")
    mute = serve({"/mute": Reply(delay=600)}, "127.0.0.3")
    crawler.run(slow.url("/drip"), mute.url("/mute"), fetch={"timeout": 2, "retries": 0})
    assert crawler.outcomes() == {"/drip": "failed:timeout", "/mute": "failed:timeout"}
    assert [r.fields.get("WARC-Truncated") for r in records(crawler)].count("time") == 1


def test_the_archive_holds_unchunked_bodies_that_warcio_checks(crawler, serve):
    plain = b"<p>" + b"words " * 500
    body = gzip.compress(plain)
    site = serve({"/": page("/a", "/b"), "/a": chunked(body, 7), "/b": chunked(body, 30)})
    crawler.run(site.url())
    found = records(crawler)
    a, b = (r for r in found if r.kind == "response" and r.url[-2:] in ("/a", "/b"))
    assert a.payload == b.payload == body
    assert a.fields["WARC-Payload-Digest"] == b.fields["WARC-Payload-Digest"]
    assert (a.http["Transfer-Encoding"], a.http["Content-Length"]) == (None, str(len(body)))
    assert [r.kind for r in found] == ["warcinfo", *["request", "response"] * 4]
    assert crawler.sql("SELECT sha256 FROM pages WHERE url LIKE '%/a'") == [
        (hashlib.sha256(plain).hexdigest(),)
    ]
    command = [Path(sys.executable).with_name("warcio"), "check", "-v", *archives(crawler)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.count("digest pass") == len(found)


def test_a_page_past_a_limit_gets_a_reason_and_the_crawl_goes_on(crawler, serve):
    routes = {
        "/deep": "<div>" * 200_000 + page("/lost"),
        "/many": page(*["/ok"] * 100_001),
        "/long": page("/" + "x" * 9000, "/" + "y" * 4000),
    }
    site = serve(routes | {"/": page(*routes)}, fallback="ok")
    crawler.run(site.url())
    assert {path[:5]: outcome for path, outcome in crawler.outcomes().items()} == {
        **dict.fromkeys(["/", "/ok", "/long", "/yyyy"], "fetched"),
        "/deep": "fetched:too_deep",
        "/many": "fetched:too_many_links",
        "/xxxx": "skipped:url_too_long",
    }


def test_a_part_that_was_not_asked_for_is_no_page(crawler, serve):
    routes = {
        "/part": Reply("<p>ok", 206, {"Content-Range": "bytes 0-4/90"}),
        "/whole": Reply("<p>ok", 206, {"Content-Range": "bytes 0-4/5"}),
    }
    crawler.run(serve(routes | {"/": page(*routes)}).url(), **TEXT)
    assert texts(crawler) == {"/whole": "ok"}
    assert crawler.sql("SELECT reason FROM urls WHERE outcome = 'failed'") == [("truncated",)]
