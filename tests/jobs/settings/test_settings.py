"""A setting that changes nothing fails here. Validating or printing a value is not using it."""

import ast
import re

import pytest
import trustme

from crawl_assets.jobs.model import Fetch, Job
from tests.jobs.settings.cases import CASES, EXEMPT, HERE, SHOWN_ELSEWHERE, STORY, Case
from tests.jobs.settings.scenes import ROUTES, World, crawl
from tests.support import needs
from tests.support.browsers import rendering
from tests.support.crawler import page
from tests.support.manual import ROOT
from tests.support.proxy import Proxy
from tests.support.server import Site, ca_file
from tests.support.settings import sections


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("settings"), trustme.CA()
    with (
        Site(ROUTES, fallback=page()) as site,
        Site({"/": page()}, tls=authority) as secure_site,
        Proxy() as proxy,
    ):
        yield World(folder, site, secure_site, proxy, ca_file(authority, folder))


def placed(job, section):
    if isinstance(job, dict):
        return {key: placed(value, section) for key, value in job.items()}
    if isinstance(job, list):
        return [placed(value, section) for value in job]
    return section if job == HERE else job


def changes_something(world, case, key):
    before = placed(case.job, case.base)
    after = placed(case.job, case.base | {key: case.changes[key]})
    if "render" in before.get("fetch", {}):
        needs.program("chromium")
    return world.observe(case.scene, before) != world.observe(case.scene, after)


def marks(case):
    return [pytest.mark.slow] if case.scene is crawl else []


@pytest.mark.parametrize(
    ("case", "key"),
    [
        pytest.param(case, key, id=f"{case.section}.{key}", marks=marks(case))
        for case in CASES
        for key in case.changes
    ],
)
def test_changing_a_key_changes_what_a_user_sees(world, case, key):
    assert changes_something(world, case, key)


@pytest.mark.parametrize(
    "case", [pytest.param(case, id=case.section, marks=marks(case)) for case in CASES]
)
def test_the_same_job_gives_the_same_sight_twice(world, case):
    """Or else any key would seem to change something."""
    if "render" in (job := placed(case.job, case.base)).get("fetch", {}):
        needs.program("chromium")
    assert world.observe(case.scene, job) == world.observe_again(case.scene, job)


def unaccounted(root):
    keys = {f"{name}.{key}" for name, keys in sections(root).items() for key in keys}
    tried = {f"{case.section}.{key}" for case in CASES for key in case.changes}
    return keys ^ {*tried, *" ".join(SHOWN_ELSEWHERE).split(), *EXEMPT}


def test_every_key_has_a_case_a_test_or_a_reason():
    assert unaccounted(Job) == set()


@pytest.mark.parametrize("keys", SHOWN_ELSEWHERE)
def test_a_test_that_stands_for_a_key_exists_and_sets_it(keys):
    path, name = SHOWN_ELSEWHERE[keys]
    module = ast.parse((ROOT / "tests" / path).read_text())
    (function,) = (node for node in module.body if getattr(node, "name", "") == name)
    words = set(re.findall(r"\w+", ast.unparse(function)))
    assert [key for key in keys.split() if key.partition(".")[2] not in words] == []


def test_a_new_key_with_no_case_is_found():
    class Faster(Fetch):
        turbo: bool = False

    class Later(Job):
        fetch: Faster

    assert any(key.endswith("Faster.turbo") for key in unaccounted(Later))


@pytest.mark.slow
def test_a_key_that_is_validated_and_stored_but_not_used_is_found(world, monkeypatch):
    def without_headers(job, host):
        return job.fetch.model_copy(update={"headers": {}})

    monkeypatch.setattr(Job, "fetch_for", without_headers)
    case = Case("Fetch", crawl, STORY | {"fetch": HERE}, {}, {"headers": {"X-Ignored": "1"}})
    assert not changes_something(world, case, "headers")


@pytest.mark.slow
def test_a_capture_waits_for_as_much_quiet_as_it_is_told(crawler, serve):
    needs.program("chromium")
    site = serve({"/": "<h1></h1><script>setTimeout(() => document.title = 'late', 1500)</script>"})
    items = {"it": {"fields": {"title": "title"}}}
    crawler.run(site.url(), fetch=rendering(quiet=4), items=items)
    assert crawler.sql("SELECT title FROM test.it") == [("late",)]


@pytest.mark.slow
def test_two_hosts_share_one_browser_when_the_count_is_one(crawler, serve):
    script = crawler.folder / "browser"
    script.write_text(f'#!/bin/sh\necho >> "$0.starts"\nexec {needs.program("chromium")} "$@"')
    script.chmod(0o755)
    seeds = [serve({"/": page()}, host).url() for host in ("127.0.0.1", "127.0.0.2")]
    crawler.run(*seeds, fetch=rendering(), browser={"count": 1, "executable": str(script)})
    assert len(crawler.sql("FROM captures")) == 2
    assert (crawler.folder / "browser.starts").read_text() == "\n"
