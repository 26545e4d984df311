import gzip
import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from crawl_assets.app.cli.try_ import try_
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.home import open_home
from tests.support.reading import PRODUCT
from tests.support.server import Reply

ITEMS = {
    "product": {
        "template": "product",
        "match": ["/p/*"],
        "fields": {"weight": {"css": "h1", "type": "integer"}, "title": "h1"},
    }
}


def tried(*arguments, as_json=True):
    app = typer.Typer()
    app.command()(try_)
    arguments = [*map(str, arguments), *["-f", "json"] * as_json]
    out = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    return json.loads(out) if as_json else out


def test_a_file_gives_records_with_no_home_and_no_heavy_import(crawler):
    (crawler.folder / "saved.html").write_text(PRODUCT)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from crawl_assets.app.cli.main import main",
    ]
    command[-1] += "; main()"
    command += ["try", crawler.job_file(items=ITEMS), "saved.html", "--format", "json"]
    done = subprocess.run(command, cwd=crawler.folder, capture_output=True, text=True, check=True)
    (record,) = json.loads(done.stdout)["records"]
    assert (record["values"]["price"], record["values"]["weight"]) == (19.9, None)
    assert record["origins"]["price"]["way"] == "json-ld"
    assert record["origins"]["title"] == {"way": "css", "query": "h1", "raw": "Kettle"}
    assert record["errors"]["weight"]["raw"] == "Kettle"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "selectolax" in imported
    assert not imported & {"dagster", "sqlalchemy", "duckdb", "pyarrow"}
    assert not crawler.home.exists()


def test_it_says_why_an_item_gave_nothing_and_what_was_rejected(crawler):
    items = ITEMS | {
        "news": {"template": "article"},
        "card": {"each": ".card", "fields": {"name": "h2"}},
        "strict": {"fields": {"sku": {"css": ".sku", "required": True}}},
    }
    saved = crawler.folder / "saved.gz"
    saved.write_bytes(gzip.compress(f"{PRODUCT}<a href=b>\x1b</a><a href=c rel=nofollow>".encode()))
    out = tried(crawler.job_file(items=items), saved, "--url", "a.example/x/", as_json=False)
    for part in (
        "product: no record, since the URL matches none of /p/*",
        "the template finds no article",
        "`each` matches nothing: .card",
        "strict: REJECTED (required), with no sku",
        "1 to follow if in scope, 1 not (nofollow)\n  https://a.example/x/b",
    ):
        assert part in out


def test_a_file_is_read_as_the_site_that_it_names(crawler):
    saved = crawler.folder / "saved"
    saved.write_text("<link rel=canonical href=https://b.example/q><h1>A</h1><h2>B</h2>")
    sites = {"b.example": {"items": {"it": {"match": ["/z"], "fields": {"name": "h2"}}}}}
    job = crawler.job_file(
        "https://a.example/", items={"it": {"fields": {"name": "h1"}}}, sites=sites
    )
    assert tried(job, saved)["records"][0]["values"] == {"name": "B"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("gone.html", None, "No such file"), ("a.html", b" ", "empty"), ("a", b"%PDF<", "not HTML")],
)
def test_a_bad_file_is_refused(crawler, monkeypatch, name, content, cause):
    monkeypatch.chdir(crawler.folder)
    if content:
        (crawler.folder / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        tried(crawler.job_file(items=ITEMS), name)
    assert not crawler.home.exists()


def test_the_lakes_copy_serves_until_a_fresh_one_is_asked_for(crawler, serve):
    site = serve({"/old": Reply(status=301, headers={"Location": "/p/1"}), "/p/1": PRODUCT})
    crawl = crawler.run(site.url("/old"), items=ITEMS)
    site.routes["/p/1"] = PRODUCT.replace("19.90", "25")
    asked, job = len(site.hits), crawler.folder / "test.yaml"
    copy = tried(job, site.url("/old?utm_source=x"))
    assert (copy["url"], copy["records"][0]["values"]["price"]) == (site.url("/p/1"), 19.9)
    assert crawl.crawl in copy["source"]
    assert len(site.hits) == asked
    assert tried(job, site.url("/old"), "--fresh")["records"][0]["values"]["price"] == 25
    assert crawler.sql("SELECT count(*) FROM crawls") == [(1,)]


def test_fetches_keep_the_hosts_gap_and_obey_its_rules(crawler, serve):
    other = serve({"/": PRODUCT}, "127.0.0.2")
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/p/1": PRODUCT,
            "/away": Reply(status=302, headers={"Location": other.url()}),
            "/round": Reply(status=302, headers={"Location": "/round"}),
        }
    )
    job = crawler.job_file(items=ITEMS, fetch={"delay": 0.3})
    assert tried(job, site.url("/p/1"))["source"] == "the site"
    with open_home() as home:
        home.ledger.rules.ignore("/cart", "")
    causes = {"/private": "robots", "/away": "address", "/no": "404", "/cart": "ignore"}
    for path, cause in (causes | {"/round": "redirect"}).items():
        with pytest.raises(CrawlError, match=cause):
            tried(job, site.url(path))
    assert site.paths() == ["/p/1", "/away", "/no", "/round"]
    assert not other.hits
    assert all(
        b.started - a.finished >= 0.3 for a, b in zip(site.hits, site.hits[1:], strict=False)
    )


def test_a_seeds_body_is_posted_unless_another_is_given(crawler, serve):
    site = serve(
        {"/api": lambda hit: Reply(hit.body, headers={"Content-Type": "application/json"})}
    )
    seed = {"url": site.url("/api"), "post": {"q": "seed"}}
    job = crawler.job_file(seed, items={"echo": {"fields": {"q": "$.q"}}})
    assert tried(job, site.url("/api"))["records"][0]["values"] == {"q": "seed"}
    assert tried(job, site.url("/api"), "--post", '{"q": "b"}')["records"][0]["values"] == {
        "q": "b"
    }
