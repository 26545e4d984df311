"""Runs every command that prints JSON, on a home with something in it."""

import json

import pytest

from docs.generate.commands import every_command
from tests.compat.make_home import HOMES, HOST, PORT, command, unpack

URL = f"http://{HOST}:{PORT}/p/kettle"
ARGUMENTS = {
    "sql": ["FROM urls"],
    "search": ["kettle"],
    "diff": ["shop"],
    "drift": ["shop.yaml", "--all"],
    "plan": ["shop.yaml"],
    "try": ["shop.yaml", URL],
    "explain": [URL, "--crawl", "shop"],
    "evict": ["--keep", "0", "--dry-run"],
    "entity show": ["Acme"],
    "checkpoint list": ["backups"],
    "receiver sources": ["outlinks"],
}
# These need pages to learn from, which their own tests have.
LEARNING = {"train", "topic propose", "topic train"}


@pytest.fixture
def home(crawler, monkeypatch):
    unpack(min(HOMES.glob("*.tar.xz")), crawler.folder)
    monkeypatch.chdir(crawler.folder)


def printed(*arguments):
    return json.loads(command(*arguments, "--format", "json"))


@pytest.mark.slow
def test_json_is_all_that_reaches_standard_output(home, serve):
    arguments = ARGUMENTS | {"check": [serve({"/": "<h1>Hello</h1>"}).url(), "--delay", "0"]}
    command("target", "disable", URL)  # or the doctor would want a daemon for it
    command("receiver", "open", "outlinks")
    command("checkpoint", "create", "backups")
    results = {
        name: printed(*name.split(), *arguments.get(name, []))
        for full, one in every_command()
        for option in one.params
        if option.name == "format" and "json" in (option.type_descriptor.choices or ())
        if (name := full.removeprefix("crawl ")) not in LEARNING
    }
    assert len(results) > 25
    for name, result in results.items():
        assert isinstance(result, dict) or all(isinstance(row, dict) for row in result), name
    assert results["journal"] == [json.loads(line) for line in command("journal").splitlines()]
    assert results["plan"]["unfinished"][0]["state"] == "paused"
    assert sum(row["bytes"] for row in results["evict"]) > 0


def test_a_jobs_name_stands_for_its_newest_crawl(home):
    newest, *older = (row["crawl"] for row in printed("status", "--limit", 0))
    assert len(older) == 2
    assert printed("status", "shop")[0]["crawl"] == newest
    assert {line["crawl"] for line in printed("journal", "shop")} == {newest}
    assert command("cancel", "shop") == f"{newest} is cancelled.\n"
