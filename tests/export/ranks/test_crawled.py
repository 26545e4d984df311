import json

import networkx as nx
import pytest

from crawl_assets.engine.retention.evict import policy_of, preview
from crawl_assets.engine.retention.ranking import Policy
from crawl_assets.export.derived.on_demand import rank_for_query
from crawl_assets.store.home import open_home
from tests.export.ranks.peer import networkx_ranks
from tests.support.crawler import page
from tests.support.server import Reply


def moved(to):
    return Reply(status=301, headers={"Location": to})


def assert_agrees(rows, graph):
    assert {name: rank for name, rank, _ in rows} == pytest.approx(networkx_ranks(graph), abs=1e-7)
    assert {name: inlinks for name, _, inlinks in rows} == dict(graph.in_degree)


def test_pages_and_hosts_agree_with_networkx(crawler, serve):
    one, two, three = (serve({}, host=f"127.0.0.{n}") for n in (1, 2, 3))
    one.routes |= {
        "/": page("/a", "/a#part", "/a?utm_source=x", "/", "/old", "/gone", "/loop", "/away"),
        "/a": page("/older", "/back", "/b", "/private") + '<img src="/picture.png">',
        "/b": page(two.url("/"), three.url("/")),
        "/older": moved("/old"),
        "/old": moved("/b"),
        "/back": moved("/a"),
        "/loop": moved("/pool"),
        "/pool": moved("/loop"),
        "/away": moved(two.url("/end")),
        "/picture.png": Reply(b"x", headers={"Content-Type": "image/png"}),
    }
    two.routes |= {"/": page("/end", three.url("/")), "/end": page()}
    three.routes["/"] = page(one.url("/older"))
    seeds = [site.url("/") for site in (one, two, three)]
    crawl = crawler.run(*seeds, ranks=True, scope={"exclude": ["/private"]}, fetch={"assets": True})
    home, a, b, end = one.url("/"), one.url("/a"), one.url("/b"), two.url("/end")
    pages = {home: [a, b, end], a: [b], b: seeds[1:], seeds[1]: [end, seeds[2]], seeds[2]: [b]}
    assert_agrees(crawler.sql("SELECT url, pagerank, inlinks FROM ranks"), nx.DiGraph(pages))
    hosts = [(f"127.0.0.{a}", f"127.0.0.{b}") for a, b in ((1, 2), (1, 3), (2, 3), (3, 1))]
    assert_agrees(crawler.sql("SELECT host, pagerank, inlinks FROM host_ranks"), nx.DiGraph(hosts))
    assert crawl.summary["derived"] == {"link_graph": {"pages": 6, "links": 9, "hosts": 3}}


@pytest.mark.slow
def test_a_crawl_is_ranked_on_demand(crawler, serve):
    site = serve({"/": page("/a"), "/a": page()})
    old, new = crawler.run(site.url()), crawler.run(site.url())
    assert crawler.sql("FROM ranks") == []
    query = "SELECT DISTINCT crawl FROM ranks"
    assert crawler.cli("sql", query, "-f", "csv").stdout.split() == ["crawl", new.crawl]
    listed = json.loads(crawler.cli("rank", old.crawl, "--format", "json").stdout)
    assert [(row["url"], row["inlinks"]) for row in listed] == [
        (site.url("/a"), 1),
        (site.url(), 0),
    ]
    with open_home() as home:
        rank_for_query(home, f"FROM ranks WHERE crawl = '{old.crawl}'")
    assert crawler.sql("SELECT count(*) FROM ranks") == [(4,)]


def test_priority_order_follows_the_last_crawls_ranks_after_the_jobs_weights(crawler, serve):
    routes = {"/": page("/a", "/b", "/c", "/d"), "/a": page("/d", "/c"), "/b": page("/d")}
    site = serve(routes | {"/c": page(), "/d": page()})
    crawler.run(site.url(), frontier={"order": "priority"})
    assert site.paths() == ["/", "/a", "/b", "/c", "/d"]
    site.hits.clear()
    crawler.run(site.url(), frontier={"order": "priority", "priority": {"/b": 1}, "max_pages": 4})
    assert site.paths() == ["/", "/b", "/d", "/c"]


def test_eviction_keeps_the_last_copies_of_well_ranked_pages_longest(crawler, serve):
    site = serve({"/": page("/star"), "/star": page(title="star")})
    with_star = crawler.run(site.url(), ranks=True).crawl
    site.routes["/"] = page(title="alone")
    later = [crawler.run(site.url(), ranks=True).crawl for _ in range(2)]
    with open_home() as home:
        ranked, plain = (
            [one.crawl for one in preview(home, policy).victims if one.part == "bodies"]
            for policy in (Policy(budget=1, worth=policy_of(home).worth), Policy(budget=1))
        )
    assert (ranked, plain) == ([later[0], with_star], [with_star, later[0]])
