import pytest

PLEA = "<div class=x><p>Millpond is run by volunteers. <a href=/>Give them a hand</a></div>"
NOTE = "Mind the gates, which swing shut without any warning at all."


def post(number):
    own = f"Lock {number} was built in {1800 + number}, and has been mended many times since. " * 3
    return f"<title>Lock {number}</title><h1>Lock {number}</h1><div><p>{own}<p>{NOTE}</div>{PLEA}"


@pytest.fixture
def site(serve):
    links = "".join(f"<a href=/{number}>Lock {number}</a> " for number in range(10))
    return serve({"/": f"<h1>Locks</h1>{links}"} | {f"/{n}": post(n) for n in range(10)})


def test_a_sites_frame_is_taken_out_and_stays_out_of_a_smaller_crawl(crawler, site):
    whole = crawler.run(site.url(), documents=True)
    counts = (
        "SELECT count(*) FILTER ({0} LIKE '%volunteers%'), count(*) FILTER ({0} LIKE '%gates%')"
    )
    assert crawler.sql(counts.format("markdown") + " FROM documents") == [(0, 10)]
    assert crawler.sql(counts.format("text") + " FROM chunks") == [(0, 10)]
    assert crawler.sql(counts.format("text") + " FROM frames") == [(1, 0)]
    one = crawler.run(site.url("/3"), documents=True, frontier={"max_depth": 0})
    query = "SELECT markdown, simhash FROM documents WHERE url LIKE '%/3' AND crawl = ?"
    assert crawler.sql(query, one.crawl) == crawler.sql(query, whole.crawl) != []
