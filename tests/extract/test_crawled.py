"""Extraction through whole crawls of a loopback site."""

import json
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import crawl_assets.extract
from crawl_assets.app.cli.scaffold import init
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.show import show_job
from crawl_assets.store.tables.outcomes import REASONS
from tests.support.reading import ARTICLE, PRODUCT
from tests.support.server import Reply

CARD = "<div class=card><h2><a href={}>{}</a></h2><b class=price>€{}</b></div>"
ROUTES = {
    "/": f"<title>Home</title>{CARD.format('/p', 'Kettle', 18)}<a rel=next href=/more>more</a>",
    "/more": f"<title>More</title>{CARD.format('/news', 'River', 2)}",
    "/p": PRODUCT,
    "/news": ARTICLE,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "query", "expected"),
    [
        ("basic", "SELECT count(*) FROM test.page", [(4,)]),
        (
            "listing",
            "SELECT title, price FROM test.entry ORDER BY 1",
            [("Kettle", 18), ("River", 2)],
        ),
        ("news", "SELECT title, author FROM test.article", [("The river rises", ["Staff Writer"])]),
        ("product", "SELECT name, sku, currency FROM test.product", [("Kettle", "K-1", "EUR")]),
    ],
)
def test_each_job_that_init_writes_runs(crawler, serve, kind, query, expected):
    init(kind, serve(ROUTES).url(), crawler.folder / "init.yaml")
    job = YAML(typ="safe").load(crawler.folder / "init.yaml")
    crawl = crawler.run(*job.pop("start"), **job | {"name": "test", "fetch": {}})
    assert crawler.sql(query) == expected
    assert crawl.summary["exports"][0]["rows"] > 0


@pytest.mark.slow
def test_an_api_is_paged_by_cursor_from_posted_seeds(crawler, serve):
    def search(hit):
        asked = json.loads(hit.body)
        at = asked.get("after", 0)
        answer = {"items": [{"id": at, "q": asked["q"]}], "next": at + 1 if at < 2 else None}
        if asked["q"] == "pots":
            answer["next"] = None
        return Reply(json.dumps(answer), headers={"Content-Type": "application/json"})

    site = serve({"/api": search})
    seeds = [{"url": site.url("/api"), "post": {"q": q}} for q in ("kettles", "pots", "pots")]
    follow = [{"json": "next", "post": {"q": "kettles", "after": "{value}"}, "pagination": True}]
    items = {"hit": {"each": "$.items", "fields": {"id": {"type": "integer"}, "q": {}}}}
    crawler.run(*seeds, follow=follow, items=items, frontier={"max_depth": 0})
    assert crawler.sql(
        "SELECT q, list(id ORDER BY id) FROM test.hit_latest GROUP BY q ORDER BY q"
    ) == [
        ("kettles", [0, 1, 2]),
        ("pots", [0]),
    ]
    assert [hit.method for hit in site.hits if hit.path == "/api"] == ["POST"] * 4


def test_a_posted_seed_is_shown_as_it_loads_and_a_bad_one_is_named(crawler):
    path = crawler.job_file("a.example", {"url": "a.example/api", "post": {"n": 1, "s": "1"}})
    job = load_job(path)
    path.write_text(show_job(job))
    assert load_job(path).start == job.start
    with pytest.raises(InputError, match=r"^\S+ start\[0\].post: is required$"):
        load_job(crawler.job_file({"url": "a.example"}))


@pytest.mark.slow
def test_carried_values_documents_and_a_hanging_regex_share_a_crawl(crawler, serve):
    site = serve(ROUTES | {"/p": PRODUCT + "a" * 5000 + "!"})
    follow = [{"each": ".card", "css": "a", "carry": {"listed": ".price"}}, "[rel=next]"]
    fields = {"listed": {"carried": "listed", "type": "money"}, "slow": {"regex": "(a|aa)+$"}}
    items = {"product": {"template": "product", "fields": fields}}
    crawler.run(site.url(), follow=follow, items=items, documents=True)
    assert crawler.sql("SELECT name, listed, listed_currency, slow FROM test.product") == [
        ("Kettle", 18, "EUR", None)
    ]
    assert crawler.outcomes()["/p"] == "fetched:regex_timeout"
    ((title, text),) = crawler.sql(
        "SELECT title, text FROM documents d JOIN chunks USING (doc_id) WHERE d.url LIKE '%/news'"
    )
    assert title == "The river rises"
    assert "the ferry stayed in port" in text


def test_every_problem_word_of_the_reader_is_a_documented_reason():
    package = Path(crawl_assets.extract.__file__).parent
    source = "".join(path.read_text() for path in package.rglob("*.py"))
    web = "".join((package.parent / "web" / n).read_text() for n in ("sitemaps.py", "codings.py"))
    words = {
        *re.findall(r'\bproblem ?= ?[^"{\n]*"(\w+)"', source),
        *re.findall(r'"((?:too|bad)_\w+)"', source + web),
    }
    assert {"regex_timeout", "too_many_matches", "bad_sitemap", "unreadable"} <= words
    assert words <= set(REASONS)
