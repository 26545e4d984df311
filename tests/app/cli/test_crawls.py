import json

import dagster as dg
import pytest

from tests.support.crawler import page
from tests.support.server import Reply

pytestmark = pytest.mark.slow

ITEMS = {"page": {"fields": {"title": {"css": "h1"}}}}


def test_a_run_is_summed_up_explained_and_shown_in_dagster(crawler, serve):
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/": page("/a", "/broken"),
            "/a": page("/private/x", "/b", title="![x](http://a.example/) | \x1b[2J"),
            "/b": page("/too-deep"),
            "/broken": Reply(status=500),
        }
    )
    job = crawler.job_file(site.url(), items=ITEMS, frontier={"max_depth": 2}, fetch={"retries": 1})
    done = crawler.cli("run", job, "--progress", "json")
    for words in ("3 pages in 3 levels", "status 1", "robots 1", "CUT SHORT by max_depth", "plan "):
        assert words in done.stdout
    assert {json.loads(line)["event"] for line in done.stderr.splitlines()} >= {"start", "end"}
    suggested = done.stdout.splitlines()[-1].split("'")[1]
    assert len(crawler.sql(suggested)) == 3

    told = crawler.cli("explain", site.url("/private/./x#top")).stdout
    assert "Disallow: /private" in told
    assert told.index(f"{site.url()} (seed)") < told.index(f"→ {site.url('/a')}")
    (story,) = json.loads(crawler.cli("explain", site.url("/broken"), "-f", "json").stdout)
    assert [attempt["status"] for attempt in story["attempts"]] == [500, 500]
    assert (crawler.home / "lake" / story["attempts"][0]["warc_file"]).exists()
    assert "No crawl has seen" in crawler.cli("explain", site.url("/never")).stdout
    assert "nothing to resume" in crawler.cli("resume").stdout

    with dg.DagsterInstance.from_config(str(crawler.home / "dagster")) as instance:
        assert [run.status.name for run in instance.get_runs()] == ["SUCCESS"]
        expected = {
            "frontier_level": 3,
            "fetched_bodies": 3,
            "extracted_records": 3,
            "exports": 1,
        }
        for asset, count in expected.items():
            assert len(instance.get_materialized_partitions(dg.AssetKey(asset))) == count
        events = instance.fetch_materializations(dg.AssetKey("extracted_records"), 100).records
    shown = [event.asset_materialization.metadata for event in events]
    samples = "".join(facts["sample"].value for facts in shown if "sample" in facts)
    assert sum(facts["dagster/row_count"].value for facts in shown) == 3
    assert "| `![x](http://a.example/) ¦ [2J` |" in samples


def test_a_bare_url_is_kept_to_its_folder_as_documents_under_an_operators_rules(crawler, serve):
    site = serve({"/docs/": page("a", "cart", "/blog/"), "/docs/a": page()})
    crawler.cli("ignore", "add", "/docs/cart", "--note", "the owner asked")
    crawler.cli("run", site.url("/docs/"), "--progress", "none")
    assert site.paths() == ["/docs/", "/docs/a"]
    assert site.hits[-1].started - site.hits[-2].finished >= 1
    assert crawler.sql("SELECT count(*) FROM documents") == [(2,)]
    assert "the owner asked" in crawler.cli("explain", site.url("/docs/cart")).stdout
    crawler.cli("ignore", "remove", "/docs/cart")
    assert json.loads(crawler.cli("ignore", "list", "-f", "json").stdout) == []


def test_a_crawl_that_fetches_nothing_exits_1_with_the_cause(crawler, serve):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /"})
    errors = crawler.cli("run", crawler.job_file(site.url()), "--progress", "none", exits=1).stderr
    assert errors.startswith("Error: No page could be fetched: 1 skipped as robots")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.yaml"], "missing.yaml"),
        (["run", "ftp://127.0.0.1/"], "http"),
        (["run", "seedless.yaml"], "has no seeds"),
        (["resume"], "no unfinished crawl"),
        (["cancel", "nothing"], "no crawl or job named"),
        (["explain", "not a url"], "not a url"),
        (["budget", "remove", "a.example"], "has no budget"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_makes_no_home(crawler, arguments, cause):
    (crawler.folder / "seedless.yaml").write_text("name: seedless\n")
    errors = crawler.cli(*arguments, exits=2).stderr
    assert cause in errors
    assert len(errors.splitlines()) == 1
    assert not crawler.home.exists()
