import random
from collections import deque

import pytest

from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.server import Reply


def tree(hit):
    """Every page has three children."""
    path = hit.path.rstrip("/")
    return Reply(status=404) if path == "/robots.txt" else page(*(f"{path}/{n}" for n in "123"))


def endless(serve, host="127.0.0.1"):
    site = serve({}, host=host)
    site.fallback = tree
    return site


@pytest.mark.slow
def test_every_url_seen_has_one_row_with_its_outcome(crawler, serve):
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /in/private",
            "/": page(
                *(
                    "/in/a",
                    "/in/a#top",
                    "/in/x/../a?utm_source=x",
                    "/in/q?b=1&a=2",
                    "/in/q?a=2&b=1",
                ),
                *("/out", "/in/no", "/in/private", "/in/gone", "http://127.0.0.2:1/in/"),
            )
            + '<a rel="nofollow" href="/in/shy">shy</a>',
            "/in/a": page("/in/b", "/"),
            "/in/b": page("/in/deep"),
            "/in/q?a=2&b=1": page(),
        }
    )
    scope = {"include": ["/in/*"], "exclude": ["/in/no"]}
    crawl = crawler.run(site.url(), scope=scope, frontier={"max_depth": 2})
    assert crawler.outcomes() == {
        "/": "fetched",
        "/in/a": "fetched",
        "/in/b": "fetched",
        "/in/q?a=2&b=1": "fetched",
        "/in/gone": "fetched",
        "/in/deep": "skipped:depth",
        "/out": "skipped:scope",
        "/in/no": "skipped:scope",
        "/in/": "skipped:scope",
        "/in/private": "skipped:robots",
        "/in/shy": "skipped:nofollow",
    }
    assert len(site.paths()) == 5
    assert crawl.stopped_by == "max_depth"
    unequal = "SELECT url FROM pages JOIN urls USING (crawl, url) WHERE level != depth"
    assert crawler.sql(unequal) == []


@pytest.mark.slow
def test_the_default_scope_takes_in_where_a_seed_redirects(crawler, serve):
    third = serve({"/": page()}, host="127.0.0.3")
    second = serve({"/new": page("/more", third.url()), "/more": page()}, host="127.0.0.2")
    first = serve({"/": Reply(status=301, headers={"Location": second.url("/new")})})
    crawler.run(first.url(), fetch={"allow_addresses": ["127.0.0.0/8"]})
    assert second.paths() == ["/new", "/more"]
    assert third.hits == []
    assert crawler.sql("SELECT depth FROM urls WHERE url LIKE '%/new'") == [(0,)]


@pytest.mark.slow
def test_a_budget_is_shared_fairly_and_named(crawler, serve):
    sites = [endless(serve, f"127.0.0.{n}") for n in (1, 2, 3)]
    crawl = crawler.run(*(site.url() for site in sites), frontier={"max_pages": 21})
    assert [len(site.paths()) for site in sites] == [7, 7, 7]
    assert crawl.stopped_by == "max_pages"
    assert set(crawler.outcomes(whole_urls=True).values()) == {"fetched", "skipped:budget"}


@pytest.mark.slow
def test_seeds_are_fetched_past_the_budget(crawler, serve):
    site = endless(serve)
    crawler.run(*(site.url(f"/{n}") for n in "abc"), frontier={"max_pages": 1, "level_size": 2})
    assert sorted(site.paths()) == ["/a", "/b", "/c"]


@pytest.mark.slow
def test_pages_that_robots_forbids_cost_no_budget(crawler, serve):
    site = endless(serve)
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /1"
    crawler.run(site.url(), frontier={"max_pages": 6})
    assert len(site.paths()) == 6


@pytest.mark.slow
def test_host_budgets_domain_budgets_and_ignore_rules_hold(crawler, serve):
    sites = [endless(serve, f"127.0.0.{n}") for n in (1, 2)]
    with open_home() as home:
        home.ledger.rules.set_budget("127.0.0.2", 3)
        home.ledger.rules.ignore("/2*")
    crawler.run(*(site.url() for site in sites), frontier={"max_pages_per_host": 5})
    assert [len(site.paths()) for site in sites] == [5, 3]
    assert crawler.outcomes(whole_urls=True)[sites[0].url("/2")] == "skipped:ignored"


@pytest.mark.slow
def test_a_rule_added_during_a_crawl_drops_queued_urls(crawler, serve):
    def add_rule(hit):
        with open_home(crawler.home) as home:
            home.ledger.rules.ignore("/c")
        return page()

    site = serve({"/": page("/a", "/b", "/c"), "/a": add_rule})
    crawler.run(site.url(), frontier={"level_size": 1})
    assert crawler.outcomes()["/c"] == "skipped:ignored"
    assert site.paths() == ["/", "/a", "/b"]


@pytest.mark.slow
def test_a_rule_added_during_a_level_does_not_wait_for_the_next(crawler, serve, monkeypatch):
    def add_rule(hit):
        with open_home(crawler.home) as home:
            home.ledger.rules.ignore("/c")
        return Reply(delay=1)

    monkeypatch.setattr("crawl_assets.fetch.stage.SEAL_SECONDS", 0)
    site = serve({"/": page("/a", "/b", "/c"), "/a": add_rule})
    crawler.run(site.url())
    assert crawler.outcomes()["/c"] == "skipped:ignored"
    assert site.paths() == ["/", "/a", "/b"]


@pytest.mark.slow
def test_traps_end_and_honest_paths_pass(crawler, serve):
    long = "/" + "x" * 9000
    many = "/q?" + "&".join(f"p{n}=1" for n in range(50))
    site = serve({"/": page("/t/", "/2024/01/01/01/01/", long, many, "/a/b/c/d/e/f")})
    site.fallback = lambda hit: page("x/y/") if hit.path.startswith("/t/") else Reply(status=404)
    crawler.run(site.url())
    outcomes = crawler.outcomes()
    assert outcomes["/t/" + "x/y/" * 3] == "fetched"
    assert outcomes["/t/" + "x/y/" * 4] == outcomes[many] == "skipped:trap"
    assert outcomes["/2024/01/01/01/01/"] == outcomes["/a/b/c/d/e/f"] == "fetched"
    assert outcomes[long] == "skipped:url_too_long"


@pytest.mark.slow
def test_each_order_spends_the_budget_in_its_own_way(crawler, serve):
    def fetched(**frontier):
        site = endless(serve)
        crawler.run(site.url(), frontier={"max_pages": 5, **frontier})
        return site.paths()

    *whole_levels, last = fetched()
    assert whole_levels == ["/", "/1", "/2", "/3"]
    assert last in ("/1/1", "/2/1", "/3/1")  # first links tie, and the URL's hash decides
    assert fetched(order="depth") == ["/", "/1", "/1/1", "/1/1/1", "/1/1/1/1"]
    steered = fetched(order="priority", priority={"/3*": 5, "*/2": 1})
    assert steered == ["/", "/3", "/3/2", "/3/2/2", "/3/2/2/2"]


@pytest.mark.slow
def test_a_random_order_repeats_with_its_seed(crawler, serve):
    site = endless(serve)

    def fetched(seed):
        site.hits.clear()
        crawler.run(site.url(), frontier={"max_pages": 9, "order": "random", "random_seed": seed})
        return site.paths()

    assert fetched(1) == fetched(1) != fetched(2)


@pytest.mark.slow
def test_a_shorter_path_carries_through_a_stored_redirect_with_no_new_request(crawler, serve):
    site = serve(
        {
            "/": page("/long", "/short"),
            "/long": page("/longer"),
            "/longer": page("/moved"),
            "/short": page("/moved"),
            "/moved": Reply(status=302, headers={"Location": "/target"}),
            "/target": page("/last"),
        }
    )
    crawler.run(site.url(), frontier={"max_depth": 3, "order": "depth"})
    assert site.paths() == ["/", "/long", "/longer", "/moved", "/target", "/short", "/last"]
    rows = crawler.sql("SELECT depth, kind, outcome FROM urls WHERE url LIKE '%/last'")
    assert rows == [(3, "page", "fetched")]


def shortest_depths(links, redirects, max_depth, excluded):
    """The model: a plain search in which a redirect costs nothing."""
    depths, queue = {0: 0}, deque([0])
    while queue:
        node = queue.popleft()
        if depths[node] > max_depth or node in excluded:
            continue
        edges = [(redirects[node], 0)] if node in redirects else [(n, 1) for n in links[node]]
        for target, cost in edges:
            if depths[node] + cost < depths.get(target, 99):
                depths[target] = depths[node] + cost
                queue.append(target)
    return depths


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_any_order_gives_the_shortest_depths_of_a_random_site(crawler, serve, seed):
    chance = random.Random(seed)
    nodes = range(30)
    links = {node: chance.sample(nodes, 3) for node in nodes}
    redirects = {node: chance.choice(nodes[10:]) for node in chance.sample(nodes[1:], 6)}
    excluded = set(chance.sample(nodes[1:], 3))
    routes = {f"/{node}": page(*(f"/{n}" for n in links[node])) for node in nodes}
    routes |= {
        f"/{n}": Reply(status=302, headers={"Location": f"/{to}"}) for n, to in redirects.items()
    }
    site = serve(routes)
    order = ("breadth", "depth", "random")[seed % 3]
    crawler.run(
        site.url("/0"),
        scope={"exclude": [f"/{node}" for node in excluded]},
        frontier={"max_depth": 3, "order": order, "level_size": 4},
    )
    expected = {
        site.url(f"/{node}"): (depth, "scope" if node in excluded else "depth" if depth > 3 else "")
        for node, depth in shortest_depths(links, redirects, 3, excluded).items()
    }
    rows = crawler.sql("SELECT url, depth, if(outcome = 'fetched', '', reason) FROM urls")
    assert {url: (depth, reason) for url, depth, reason in rows} == expected
    assert len(site.paths()) == len(set(site.paths()))
