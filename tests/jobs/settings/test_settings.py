"""A setting that changes nothing fails here. Validating or printing a value is not using it."""

from collections import Counter
from importlib import import_module

import pytest
import trustme

from crawl_assets.jobs.model import Fetch, Job
from tests.jobs.settings import effects
from tests.jobs.settings.cases import CASES, EXEMPT, HERE, SHOWN_ELSEWHERE, STORY, Case
from tests.jobs.settings.scenes import ROUTES, World, crawl
from tests.support import needs
from tests.support.browsers import rendering
from tests.support.crawler import page
from tests.support.proxy import Proxy
from tests.support.server import Site, ca_file
from tests.support.settings import sections

PORT = 9741  # always the same, since a URL's hash breaks ties in a level's order


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("settings"), trustme.CA()
    with (
        Site(ROUTES, port=PORT, fallback=page()) as site,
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


def effect_of(world, case, key):
    before = placed(case.job, case.base)
    after = placed(case.job, case.base | {key: case.changes[key]})
    if "render" in before.get("fetch", {}):
        needs.program("chromium")
    return effects.effect(world.observe(case.scene, before), world.observe(case.scene, after))


def trials():
    """Each key of each case. A key that has several is numbered."""
    counts = Counter()
    for case in CASES:
        for key in case.changes:
            counts[name := f"{case.section}.{key}"] += 1
            name += f".{counts[name]}" if counts[name] > 1 else ""
            marks = [pytest.mark.slow] if case.scene is crawl else []
            if "render" in placed(case.job, case.base).get("fetch", {}):
                marks = [pytest.mark.browser]
            yield pytest.param(name, case, key, id=name, marks=marks)


@pytest.mark.parametrize(("name", "case", "key"), list(trials()))
def test_changing_a_key_has_its_own_effect_on_what_a_user_sees(world, name, case, key):
    assert effects.expected()[name] <= effect_of(world, case, key)


def test_no_effect_is_kept_for_a_case_that_has_gone():
    assert effects.expected().keys() == {trial.id for trial in trials()}


def unaccounted(root):
    keys = {f"{name}.{key}" for name, keys in sections(root).items() for key in keys}
    tried = {f"{case.section}.{key}" for case in CASES for key in case.changes}
    return keys ^ {*tried, *" ".join(SHOWN_ELSEWHERE).split(), *EXEMPT}


def test_every_key_has_a_case_a_test_or_a_reason():
    assert unaccounted(Job) == set()


@pytest.mark.parametrize("keys", SHOWN_ELSEWHERE)
def test_a_test_that_stands_for_a_key_exists(keys):
    """A hook in tests/conftest.py fails that test unless the product reads the key as it runs."""
    path, name = SHOWN_ELSEWHERE[keys]
    assert hasattr(import_module(f"tests.{path.removesuffix('.py').replace('/', '.')}"), name)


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
    assert effect_of(world, case, "headers") == set()


@pytest.mark.browser
def test_a_capture_waits_for_as_much_quiet_as_it_is_told(crawler, serve):
    needs.program("chromium")
    site = serve({"/": "<h1></h1><script>setTimeout(() => document.title = 'late', 1500)</script>"})
    items = {"it": {"fields": {"title": "title"}}}
    crawler.run(site.url(), fetch=rendering(quiet=4), items=items)
    assert crawler.sql("SELECT title FROM test.it") == [("late",)]


@pytest.mark.browser
def test_two_hosts_share_one_browser_when_the_count_is_one(crawler, serve):
    script = crawler.folder / "browser"
    script.write_text(f'#!/bin/sh\necho >> "$0.starts"\nexec {needs.program("chromium")} "$@"')
    script.chmod(0o755)
    seeds = [serve({"/": page()}, host).url() for host in ("127.0.0.1", "127.0.0.2")]
    crawler.run(*seeds, fetch=rendering(), browser={"count": 1, "executable": str(script)})
    assert len(crawler.sql("FROM captures")) == 2
    assert (crawler.folder / "browser.starts").read_text() == "\n"
