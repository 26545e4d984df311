"""A broken block of JSON-LD is counted, and its page is still a page that was read."""

import pytest

pytestmark = pytest.mark.slow
PERSON = '{"@context": "https://schema.org", "@type": "Person", "name": "Ann Lee"}'
BLOCKS = "".join(f"<script type=application/ld+json>{b}</script>" for b in (PERSON, "{broken"))


def test_the_page_is_published_and_read_for_entities(crawler, serve):
    routes = {
        "/": f"{BLOCKS}<h1>Mill</h1><p>On canals. <a href=/lock>Lock</a>",
        "/lock": f"{BLOCKS}<h1>Lock</h1><p>It lifts boats.",
    }
    site = serve(routes)
    items = {"it": {"fields": {"text": "p"}}}
    job = {"documents": True, "graph": True, "items": items}
    first = crawler.run(site.url(), **job)
    assert first.summary["reasons"]["fetched"] == {"bad_json_ld": 2}
    assert crawler.sql("SELECT count(DISTINCT url) FROM mentions") == [(2,)]

    site.routes["/lock"] = routes["/lock"].replace("boats", "barges")
    crawler.run(site.url(), **job)
    assert crawler.sql("SELECT DISTINCT health, state FROM crawls") == [("healthy", "done")]
    assert crawler.sql("SELECT text FROM test.it_current WHERE url LIKE '%/lock'") == [
        ("It lifts barges.",)
    ]
    assert crawler.sql("SELECT count(*) FROM documents_current WHERE markdown LIKE '%barges%'") == [
        (1,)
    ]
