"""`crawl map`, `crawl check`, and `crawl run` with no job file."""

import json

import pytest

from crawl_assets.app.cli.url_jobs import Flags, job_named_by
from crawl_assets.engine.survey.link_check import check_site
from crawl_assets.engine.survey.site_map import map_site
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.server import Reply


def moved(to):
    return Reply(status=301, headers={"Location": to})


def manual(serve, *more):
    links = ("a#there", "a#nowhere", "#top", "old", "gone", "loop", "/blog", "/lost", "secret")
    return serve(
        {
            "/docs/": page(*links, "hidden", "/item/3/delete", *more) + "<img src=/no.png>",
            "/docs/a": page("gone", "#own", title="A") + "<p id=there>Text<img src=/yes.png>",
            "/docs/old": moved("older"),
            "/docs/older": moved("a"),
            "/docs/loop": moved("loop"),
            "/docs/secret": Reply(status=403),
            "/docs/hidden": "<meta name=robots content=noindex>" + page(title="Hidden"),
            "/docs/listed": page(title="Listed"),
            "/blog": page("/never", title="Blog"),
            "/yes.png": Reply(b"png", headers={"Content-Type": "image/png"}),
            "/sitemap.xml": "<urlset><url><loc>/docs/listed</loc></url></urlset>",
        }
    )


@pytest.mark.slow
def test_map_prints_the_real_pages(crawler, serve):
    site = manual(serve)
    done = crawler.cli("map", site.url("/docs/"), "--delay", "0")
    assert done.stdout.split() == [site.url(f"/docs/{name}") for name in ("", "a", "listed")]


@pytest.mark.slow
def test_check_lists_what_is_broken_with_every_referrer(crawler, serve):
    other = serve({}, host="127.0.0.2")
    site = manual(serve, other.url("/x"))
    done = crawler.cli("check", site.url("/docs/"), "--delay", "0", "--format", "json", exits=3)
    rows = json.loads(done.stdout.replace(site.origin, ""))
    assert {row["url"]: (row["result"], row["kind"], row["referrers"]) for row in rows} == {
        "/docs/a#nowhere": ("broken", "anchor", ["/docs/"]),
        "/docs/a#own": ("broken", "anchor", ["/docs/a"]),
        "/docs/gone": ("broken", "link", ["/docs/", "/docs/a"]),
        "/docs/loop": ("broken", "link", ["/docs/"]),
        "/lost": ("broken", "link", ["/docs/"]),
        "/no.png": ("broken", "picture", ["/docs/"]),
        "/docs/old": ("redirect", "link", ["/docs/"]),
        "/docs/secret": ("refused", "link", ["/docs/"]),
    }
    assert ["/docs/older", "/docs/a"] in [row["redirects"] for row in rows]
    assert not other.hits and not {"/never", "/item/3/delete"} & set(site.paths())
    assert "--external" in done.stderr


@pytest.mark.slow
def test_check_asks_other_sites_when_told_to_but_no_private_address(crawler, serve):
    other, private = serve({}, host="127.0.0.2"), serve({}, host="127.0.0.3")
    site = serve({"/": page(other.url("/x"), private.url("/x"))})
    job = load_job(crawler.job_file(site.url(), fetch={"allow_addresses": ["127.0.0.2/32"]}))
    with open_home(crawler.home) as home:
        checked = check_site(home, job, external=True)
    assert [(one.url, one.status) for one in checked.findings] == [(other.url("/x"), 404)]
    assert checked.unasked == {"address": 1} and not private.hits


@pytest.mark.slow
def test_a_narrower_survey_is_not_taken_for_a_loss_of_pages(crawler, serve):
    site = serve({}, fallback=lambda hit: page(*(f"/{n}" for n in range(20)), title=hit.path))
    with open_home(crawler.home) as home:
        jobs = (job_named_by([site.url()], Flags("0", depth=depth)) for depth in (1, 0))
        assert [map_site(home, job).health for job in jobs] == ["healthy", "healthy"]


@pytest.mark.slow
def test_run_takes_flags_and_sums_up_for_a_person(crawler, serve):
    site = manual(serve)
    done = crawler.cli("run", site.url("/docs/"), "--delay=0", "--exclude=*/lo*", "--to=md")
    for words in (f"{site.origin[7:]}/docs/; not */lo*", "2 real", "broken    1", "refused   1"):
        assert words in done.stdout
    assert len(list((crawler.folder / "md").rglob("*.md"))) == 2
    assert len(done.stderr.splitlines()) <= 3 and "{" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "way"), [("noindex, nofollow", "ignore"), ("nofollow", "follow")]
)
def test_a_site_that_keeps_crawlers_out_is_named_loudly(crawler, serve, rules, way):
    site = serve({"/": f"<meta name=robots content='{rules}'>" + page("/a", "/b")})
    done = crawler.cli("run", site.url(), "--delay=0", exits=None)
    assert f"meta_robots: {way}" in done.stderr


@pytest.mark.parametrize(
    ("target", "flags", "words"),
    [
        ("a.example", {"delay": "soon"}, "^--delay: .*duration"),
        ("a.example", {"max_pages": 0}, "^--max-pages: "),
        ("a.example", {"to": "out.doc"}, "^--to: "),
        ("job.yaml", {"depth": 0}, "--depth is for bare URLs.*frontier.max_depth"),
    ],
)
def test_a_bad_flag_is_named(target, flags, words):
    with pytest.raises(InputError, match=words):
        job_named_by([target], Flags(**flags))
