"""Changes and exports of pages that went through a browser."""

import json

import pytest

from tests.support import needs
from tests.support.browsers import rendering
from tests.support.fetching import resolve_only
from tests.support.server import Reply

APP = """<a href=/b>b</a><p></p><script>
fetch(location.pathname + '.txt').then(r => r.text())
    .then(text => document.querySelector('p').textContent = text)
</script>"""


@pytest.mark.browser
def test_an_app_has_changed_when_what_it_shows_has(crawler, serve, monkeypatch):
    needs.program("chromium")
    resolve_only(monkeypatch, {})
    texts = {"/a.txt": "The kettle costs 10.", "/b.txt": "The clock costs 20."}
    routes = dict.fromkeys(texts, lambda hit: Reply(texts[hit.path]))
    site = serve(routes | {"/a": APP, "/b": APP})
    exports = [
        {"table": table, "rows": "changed", "to": f"{table}.json"}
        for table in ("documents", "resources")
    ]
    keys = {"fetch": rendering(wait_for="p:not(:empty)"), "documents": True, "exports": exports}
    crawler.run(site.url("/a"), **keys)
    texts["/a.txt"] = "The kettle costs 12."
    crawler.run(site.url("/a"), **keys)

    assert crawler.sql("SELECT url, field FROM changes") == [(site.url("/a"), "sha256")]
    documents, resources = (json.loads((crawler.folder / e["to"]).read_text()) for e in exports)
    assert [("costs 12" in row["markdown"], row["url"]) for row in documents] == [
        (True, site.url("/a"))
    ]
    assert {row["page"] for row in resources} == {site.url("/a")}
