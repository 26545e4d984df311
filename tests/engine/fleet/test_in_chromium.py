"""A fleet as its people meet it: in a browser, under its own name, through deploy/proxy.conf."""

import json
import re
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from crawl_assets.store.home import open_home
from tests.support import services
from tests.support.browsers import FLAGS
from tests.support.cluster import Cluster, fleet_env
from tests.support.crawler import page
from tests.support.deployed import copy_deploy, make_secrets, proxy
from tests.support.github import mock_github
from tests.support.needs import program
from tests.support.unattended import eventually

pytestmark = [pytest.mark.fleet, pytest.mark.timeout(1200)]


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def fleet(stack, crawler, tmp_path, monkeypatch):
    github = stack.enter_context(mock_github(monkeypatch))
    github.membership = (200, {"state": "active"})
    pooler = stack.enter_context(closing(services.PgBouncer("default_pool_size = 100"))).start()
    env = fleet_env(tmp_path, tmp_path / "lake") | pooler.fresh() | {"CRAWL_SHARDS": "1"}
    env["CRAWL_ALLOWED_HOSTS"] = "crawl.example"
    services.use(monkeypatch, env, crawler)
    cluster = stack.enter_context(closing(Cluster(tmp_path, env)))
    cluster.home = stack.enter_context(open_home(crawler.home))
    cluster.add_control()
    cluster.add_worker("far", 2)
    cluster.wait_until_ready(cluster.home)
    return cluster


def test_an_admin_signs_in_with_github_and_a_crawl_from_the_ui_runs_on_a_worker(
    fleet, stack, crawler, serve, tmp_path
):
    from playwright.sync_api import sync_playwright

    site, deploy = serve({"/": page()}), copy_deploy(tmp_path)
    login = {"username": "admin", "password": make_secrets(deploy)}
    behind = (f"http://127.0.0.1:{port}" for port in (fleet.port, fleet.api_port))
    ui, portal = (f"https://crawl.example:{n}" for n in stack.enter_context(proxy(deploy, *behind)))
    flags = [flag.replace("MAP *", "MAP crawl.example 127.0.0.1, MAP *") for flag in FLAGS]
    chromium = stack.enter_context(sync_playwright()).chromium
    browser = stack.enter_context(chromium.launch(executable_path=program("chromium"), args=flags))
    tab = browser.new_page(ignore_https_errors=True, http_credentials=login)
    tab.set_default_timeout(300_000)

    # The way back from GitHub is a request from another site.
    tab.goto(portal)
    tab.get_by_role("link", name="Sign in with GitHub").click()
    tab.get_by_text("with the role admin").wait_for()
    assert [(one["secure"], one["httpOnly"]) for one in tab.context.cookies()] == [(True, True)]
    tab.get_by_role("link", name="Shards").click()
    tab.get_by_role("cell", name="far", exact=True).wait_for()
    for button, state in (("Drain", "draining"), ("Resume", "active")):
        tab.get_by_label("Reason").fill("a test")
        tab.get_by_role("button", name=button).click()
        tab.get_by_role("cell", name=state, exact=True).wait_for()
    assert fleet.home.ledger.audit.entries()[0].actor == "octo@github"

    crawler.cli("apply", crawler.job_file(site.url()))
    config = json.dumps({"ops": {"carry_levels": {"config": {"applied": "test"}}}})
    tab.goto(f"{ui}/locations/crawl_assets/jobs/crawl/playground/setup?config={quote(config)}")
    tab.get_by_role("button", name="Launch Run").click()
    # The run's page gets its events over a websocket.
    assert tab.get_by_text(re.compile("^RUN_(SUCCESS|FAILURE)$")).inner_text() == "RUN_SUCCESS"
    eventually(lambda: [crawl.state for crawl in fleet.home.ledger.crawls.all()] == ["done"])
    assert site.paths() == ["/"]
    tab.get_by_role("button", name="View tags and config").click()
    tab.get_by_text("crawl/node: far").wait_for()
