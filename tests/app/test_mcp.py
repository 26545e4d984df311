"""`crawl mcp`, driven by the SDK's own client."""

import asyncio
import os
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.server import Reply

pytestmark = pytest.mark.slow
ROUTES = {
    "/robots.txt": "User-agent: *\nDisallow: /private",
    "/": "<h1>Mill</h1><p>On canals. <a href=/locks>Locks</a>",
    "/locks": "<h1>Locks</h1><p>They lift boats.",
    "/private": "<p>No.",
}


def ask(crawler, options, *calls):
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("crawl")),
        args=["mcp", *options],
        env=os.environ | {"CRAWL_HOME": str(crawler.home)},
    )

    async def talk():
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"scrape", "map", "search", "sql"}
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(talk())


def test_an_assistant_scrapes_maps_searches_and_queries(crawler, serve, tmp_path):
    crawler.run(serve(ROUTES).url(), search=True)
    site = serve(ROUTES | {"/away": Reply("", 302, {"Location": "/private"})})
    (note := tmp_path / "note.txt").write_text("Mine.")
    page, part, urls, found, rows, tables, *refused = ask(
        crawler,
        ["--allow-address", "127.0.0.0/8", "--delay", "0.2s"],
        ("scrape", {"url": site.url("/locks")}),
        ("scrape", {"url": site.url("/locks"), "length": 7}),
        ("map", {"url": site.url()}),
        ("search", {"query": "boat"}),
        ("sql", {"query": "SELECT title FROM documents ORDER BY 1", "limit": 1}),
        ("sql", {"query": "SHOW ALL TABLES"}),
        ("scrape", {"url": site.url("/away")}),
        ("scrape", {"url": note.as_uri()}),
        ("scrape", {"url": str(note)}),
        ("sql", {"query": f"FROM read_text('{note}')"}),
        ("sql", {"query": f"FROM glob('{crawler.home}/*')"}),
        ("sql", {"query": f"COPY (SELECT 1) TO '{note}'"}),
        ("sql", {"query": "SELECT 1; DROP VIEW urls"}),
        ("search", {"query": "boat", "job": "other"}),
    )
    assert page.content[0].text == "# Locks\n\nThey lift boats."
    assert part.content[0].text.startswith("# Locks\n\n[Cut at 7")
    assert urls.structured_content["urls"] == [site.url("/"), site.url("/locks")]
    assert [result["title"] for result in found.structured_content["results"]] == ["Locks"]
    assert rows.structured_content == {"columns": ["title"], "rows": [["Locks"]], "has_more": True}
    assert "chunks" in tables.content[0].text
    assert all(answer.is_error for answer in refused)
    assert "robots" in refused[0].content[0].text
    assert "no pages of a job 'other'" in refused[-1].content[0].text
    assert note.read_text() == "Mine."
    assert min(b.started - a.started for a, b in pairwise(site.hits)) > 0.19


def test_private_addresses_are_refused(crawler, serve):
    site = serve(ROUTES)
    by_name = site.url().replace("127.0.0.1", "localhost")
    answers = ask(crawler, [], ("scrape", {"url": by_name}), ("map", {"url": site.url()}))
    assert all(answer.is_error and "address" in answer.content[0].text for answer in answers)
    assert site.hits == []
    assert not crawler.home.exists()
