"""The guides' Python that no command runs: what a package or another program would call."""

import asyncio
from pathlib import Path

import httpx
import pytest

from crawl_assets.engine.outbox.webhooks import _signed_headers
from crawl_assets.jobs.exports import EXPORTERS
from crawl_assets.jobs.plugins import TRANSFORMS
from tests.support.crawler import page
from tests.support.manual import ROOT, blocks
from tests.support.reading import PRODUCT, read
from tests.support.volunteering import open_project

FILES = {block.file: block.text for block in blocks(ROOT / "docs/extending.md", "python")}


@pytest.fixture(autouse=True)
def saved(crawler, monkeypatch):
    monkeypatch.chdir(crawler.folder)
    monkeypatch.syspath_prepend(crawler.folder)
    for name in ("my_exporter.py", "my_transform.py"):
        Path(name).write_text(FILES[name])


def defined_by(code):
    exec(code, names := {})
    return names


def test_checking_a_signature():
    is_signed, key = defined_by(FILES["signature.py"])["is_signed"], "whsec_c2VjcmV0"
    headers = httpx.Headers(_signed_headers(key, "a level", b"{}"))
    assert is_signed(key, headers, b"{}")
    assert not is_signed(key, headers, b"[]")


def test_a_worker(crawler, serve):
    async def fetch(claim):
        return 200, [("Content-Type", "text/html")], page(title="Sent").encode(), "127.0.0.1"

    with open_project(crawler) as project:
        Path("worker.token").touch(0o600)
        Path("worker.token").write_text(project.token("ann"))
        code = FILES["worker.py"].replace("https://crawl.example", project.url)
        crawl = project.start_crawl(serve({"/": page()}).url("/"), documents=True)
        for _ in ("robots.txt", "the page"):
            asyncio.run(defined_by(code)["work_once"](fetch))
        crawl.result(120)
    assert crawler.sql("SELECT title FROM documents") == [("Sent",)]


def test_an_exporter(crawler, serve, monkeypatch):
    monkeypatch.setitem(EXPORTERS.built_in, "lines", "my_exporter:Lines")
    export = {"item": "product", "format": "lines", "to": "out", "columns": ["sku", "name"]}
    crawler.run(
        serve({"/kettle": PRODUCT}).url("/kettle"),
        items={"product": {"template": "product"}},
        exports=[export | {"options": {"column": 1}}],
    )
    assert Path("out").read_text() == "Kettle\n"


def test_a_transform(monkeypatch):
    monkeypatch.setitem(TRANSFORMS.built_in, "slug", "my_transform:Slug")
    field = {"css": "h1", "transform": [{"slug": {"separator": "_"}}]}
    reading = read("<h1>Red Kettle</h1>", items={"page": {"fields": {"slug": field}}})
    assert reading.records[0][1]["slug"] == "red_kettle"
