import gzip

import pytest

from tests.support.crawler import page
from tests.support.fetching import hits_of, in_turn, records, redirect
from tests.support.server import Reply

ITEMS = {"head": {"fields": {"title": {"css": "h1"}}}}
DATE = "Wed, 01 Jan 2025 00:00:00 GMT"


def validated(body, sent, asked, value):
    def answer(hit):
        headers = {sent: value, "Content-Encoding": "gzip"}
        if hit.headers.get(asked) == value:
            return Reply(status=304, headers=headers | {"Content-Type": "text/plain"})
        return Reply(gzip.compress(body.encode()), headers=headers)

    return answer


@pytest.mark.slow
def test_an_unchanged_body_is_stored_once_and_still_gives_links_and_records(crawler, serve):
    home = page("/dated", "/same", "/changes", "/moved", "/fails", title="home")
    site = serve(
        {
            "/": validated(home, "ETag", "if-none-match", 'W/"1"'),
            "/dated": validated(page(title="dated"), "Last-Modified", "if-modified-since", DATE),
            "/same": page(title="same"),
            "/changes": in_turn(page(title="old"), page(title="new")),
            "/moved": redirect("/target"),
            "/target": validated(page(title="target"), "ETag", "if-none-match", '"t"'),
            "/fails": in_turn(page(title="fails"), Reply(status=500), page(title="fails")),
        }
    )
    titles = []
    for _ in range(5):
        crawl = crawler.run(site.url(), items=ITEMS, fetch={"retries": 0})
        rows = crawler.sql("SELECT title FROM test.head WHERE crawl = ?", crawl.crawl)
        titles.append({title for (title,) in rows})
    steady = {"home", "dated", "same", "target"}
    assert titles == [steady | {"old", "fails"}, steady | {"new"}, *[steady | {"new", "fails"}] * 3]
    assert crawler.sql(
        "SELECT count(*), count(DISTINCT sha256), count(sha256) FROM pages WHERE status = 304"
    ) == [(12, 3, 12)]
    found = records(crawler)
    bodies = {
        r.fields["WARC-Record-ID"]: r
        for r in found
        if r.kind == "response" and r.http.get_statuscode() == "200"
    }
    revisits = [r for r in found if r.kind == "revisit"]
    assert (len(bodies), len(revisits)) == (7, 22)
    for revisit in revisits:
        original = bodies[revisit.fields["WARC-Refers-To"]]
        assert (revisit.url, revisit.payload) == (original.url, b"")
        assert revisit.fields["WARC-Refers-To-Date"] == original.fields["WARC-Date"]
        assert revisit.fields["WARC-Payload-Digest"] == original.fields["WARC-Payload-Digest"]


@pytest.mark.slow
def test_validators_are_sent_only_by_the_same_job_and_only_if_it_wants(crawler, serve):
    site = serve({"/": validated(page(), "ETag", "if-none-match", '"1"')})
    crawler.run(site.url())
    crawler.run(site.url(), name="other")
    crawler.run(site.url(), fetch={"revalidate": False})
    crawler.run(site.url())
    assert [hit.headers.get("if-none-match") for hit in hits_of(site, "/")] == [None] * 3 + ['"1"']
