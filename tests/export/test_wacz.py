"""A WACZ of a second crawl, which is mostly revisits, before the tools that archivists use."""

import gzip
import io
import json
import subprocess
import zipfile
from contextlib import closing

import httpx
import pytest
from warcio.archiveiterator import ArchiveIterator

from crawl_assets.export.formats.surt import index_key
from tests.support import exporting
from tests.support.crawler import Crawler, page
from tests.support.replay import ENV, pywb, tool
from tests.support.server import Reply, Site

pytestmark = pytest.mark.slow

ODD = ["/Odd//Path/?b=2&a=%26+1", "/caf%C3%A9/~a%20b"]
PATHS = ["/same", "/etag", "/recoded", "/new", "/retried", *ODD]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    routes = {path: page(title=path) for path in PATHS} | {"/": page(*PATHS, "/moved")}
    routes["/moved"] = Reply(status=301, headers={"Location": "/same"})
    routes["/etag"] = lambda hit: Reply(
        page(title="/etag"), 304 if "if-none-match" in hit.headers else 200, {"ETag": '"1"'}
    )
    with Site(routes) as site, closing(Crawler(tmp_path_factory.mktemp("wacz"))) as crawler:
        routes["/new"] = "the old text"
        crawler.run(site.url())
        routes["/new"] = page(title="/new")
        coded = gzip.compress(page(title="/recoded").encode())
        routes["/recoded"] = Reply(coded, headers={"Content-Encoding": "gzip"})
        answers = iter([Reply("busy", 500), page(title="/retried")])
        routes["/retried"] = lambda hit: next(answers)
        exporting.export(crawler, crawler.run(site.url()), crawler.folder / "site.wacz")
    return crawler.folder / "site.wacz", site.origin


def test_each_line_of_the_index_leads_to_its_record_and_revisits_bring_originals(packed):
    with zipfile.ZipFile(packed[0]) as package:
        warc = package.read("archive/data.warc.gz")
        lines = package.read("indexes/index.cdx").decode().splitlines()
        header, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
    assert lines == sorted(lines) and len(lines) > len(PATHS)
    for entry in (json.loads(line.split(" ", 2)[2]) for line in lines):
        member = warc[int(entry["offset"]) :][: int(entry["length"])]
        assert f"WARC-Target-URI: {entry['url']}\r\n".encode() in gzip.decompress(member)
    heads = [record.rec_headers for record in ArchiveIterator(io.BytesIO(warc))]
    referred = {head["WARC-Refers-To"] for head in heads if head["WARC-Type"] == "revisit"}
    assert len(referred) >= 3 and referred <= {head["WARC-Record-ID"] for head in heads}
    assert (header["format"], len(pages)) == ("json-pages-1.0", len(PATHS) + 1)


@pytest.mark.services
def test_it_passes_the_wacz_validator(packed):
    command = [tool("wacz", "wacz"), "validate", "-f", packed[0]]
    done = subprocess.run(command, env=ENV, capture_output=True, text=True)
    assert done.returncode == 0 and "WACZ is valid" in done.stdout, done.stdout + done.stderr


@pytest.mark.services
def test_pywb_replays_every_page_from_its_index(packed, tmp_path):
    path, origin = packed
    with pywb(path, tmp_path) as archive:
        start = f"{archive}/2999id_/{origin}"
        found = {path: httpx.get(start + path, timeout=60) for path in [*PATHS, "/moved"]}
    assert found.pop("/moved").status_code == 301
    assert {path: (answer.status_code, answer.text) for path, answer in found.items()} == {
        path: (200, page(title=path)) for path in PATHS
    }


@pytest.mark.services
def test_index_keys_are_those_that_pywb_looks_up():
    requests = [(f"https://www2.a.example{path}", None) for path in [*ODD, "/", "/a?", "/%252e%23"]]
    requests += [(f"http://a.example/%7Es?PHPSESSID={'a' * 32}&x=1", None)]
    requests += [("http://[::1]:81/a?b&a=&a", None), ("http://a.example:8080/?a-b=1&a=2", None)]
    requests += [("http://a.example/q?z=1", '{"a": [1.0, true], "b": {"a": "x y", "c": null}}')]
    requests += [("http://a.example/q", "b=x+y&a=%C3%A9")]
    script = """
import io, json, sys
from pywb.utils.canonicalize import canonicalize
from pywb.warcserver.inputrequest import MethodQueryCanonicalizer as Post
for url, body in json.load(sys.stdin):
    if body:
        kind = "json" if body[0] == "{" else "x-www-form-urlencoded"
        post = Post("POST", f"application/{kind}", len(body), io.BytesIO(body.encode()))
        url = post.append_query(url)
    print(canonicalize(url))"""
    command = [tool("pywb", "python"), "-c", script]
    keys = subprocess.check_output(command, input=json.dumps(requests), text=True, env=ENV)
    assert [index_key(*request) for request in requests] == keys.splitlines()
