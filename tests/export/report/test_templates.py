"""The parts of the page that only a troubled crawl has."""

from types import SimpleNamespace

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.export.report.facts import Item
from crawl_assets.export.report.page import render

URL = "https://a.example/"
CHANGE = {"kind": "added", "url": URL, "of": 60, "item": None, "field": None, "old": None}
REJECT = {"item": "wide", "reason": "required", "field": "name", "cause": None, "records": 1200}
TROUBLED = {
    "crawl": SimpleNamespace(
        crawl="shop.1",
        job="shop",
        state="failed",
        driver="run",
        started_at=0,
        finished_at=9000,
        error="<b>it\x1b broke\u202e",
        stopped_by="max_pages",
        summary={"failed_checks": [f"check {n}" for n in range(12)], "rejects": 1200},
    ),
    "totals": {"requests": 3, "bytes": 0, "first": 0, "last": 9000, "hosts": 1},
    "bar_seconds": 120,
    "bars": [{"bar": 3, "requests": 3, "good": 2, "refused": 0, "failed": 1}],
    "outcomes": [],
    "statuses": [],
    "slow_hosts": [],
    "failing_hosts": [],
    "broken": [
        {"url": URL, "status": None, "reason": "dns", "pages": 5, "holders": [[URL, None]], "of": 1}
    ],
    "items": [Item("empty", 0, {}, 1, {}), Item("wide", 2, {"name": 1}, 3, {})],
    "item_count": 3,
    "rejects": [REJECT | {"example": "data:,", "of": 2}],
    "change_counts": [{"item": "wide", "kind": "added", "count": 60, "previous": "shop.0"}],
    "changes": [
        CHANGE | {"new": None},
        CHANGE | {"item": "wide", "new": "name: Jug"},
        CHANGE | {"item": "wide", "field": "name", "new": "Jug"},
    ],
    "has_earlier": True,
}


def test_every_trouble_is_shown_as_text():
    tree = LexborHTMLParser(render(TROUBLED))
    text = " ".join(tree.body.text().split())
    for shown in (
        "Error. <b>it\\x1b broke\\u202e Cut short by max_pages",
        "check 9 And 2 more failed checks.",
        "1,200 rejected",
        "01 Jan 00:06: 2 answered, 1 failed",
        "and 4 more pages",
        "No page gave a record.",
        "And 2 more fields.",
        "And 1 more item.",
        "The first 1 of 2 reasons.",
        "name: Jug",
        "name (none) → Jug",
    ):
        assert shown in text
    assert {link.attributes["href"] for link in tree.css("a")} == {URL}
    assert len(tree.css("#changes td:empty")) == 1  # which a narrow screen hides
