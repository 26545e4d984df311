"""The guides' Python that no command runs: what another program would call."""

import asyncio
from pathlib import Path

import httpx

from crawl_assets.engine.outbox.webhooks import _signed_headers
from tests.support.crawler import page
from tests.support.manual import ROOT, blocks
from tests.support.volunteering import open_project

FILES = {block.file: block.text for block in blocks(ROOT / "docs/extending.md", "python")}


def defined_by(code):
    exec(code, names := {})
    return names


def test_checking_a_signature():
    is_signed, key = defined_by(FILES["signature.py"])["is_signed"], "whsec_c2VjcmV0"
    headers = httpx.Headers(_signed_headers(key, "a level", b"{}"))
    assert is_signed(key, headers, b"{}")
    assert not is_signed(key, headers, b"[]")


def test_a_worker(crawler, serve, monkeypatch):
    monkeypatch.chdir(crawler.folder)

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
