"""The pages as people use them. PAGE_PICTURES=FOLDER keeps a picture of each."""

import os
import time

import pytest

from crawl_assets.app.api.auth.accounts import Accounts
from crawl_assets.app.api.pages import forms
from crawl_assets.engine import shards
from crawl_assets.engine.checkpoint.plan import Plan, set_plan
from crawl_assets.engine.checkpoint.repository import Repository
from tests.support.github import mock_github
from tests.support.needs import program

pytestmark = pytest.mark.browser
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MARKUP = '<img src=x onerror="document.title=1"> & "quotes"'


@pytest.fixture(autouse=True)
def github(monkeypatch, own_environment):
    with mock_github(monkeypatch) as server:
        yield server


@pytest.fixture
def new_tab(api):
    """Each has cookies of its own."""
    from playwright.sync_api import sync_playwright

    def opened(width=1200):
        size = {"width": width, "height": 500}
        tab = browser.new_page(base_url=str(api.client.base_url), viewport=size)
        tab.set_default_timeout(60_000)
        tab.goto("/")
        return tab

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)
        yield opened
        browser.close()


def shown(tab, name=None):
    if name and (folder := os.environ.get("PAGE_PICTURES")):
        tab.screenshot(path=f"{folder}/{name}.png", full_page=True)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert tab.evaluate(
        "[...document.querySelectorAll('button, input, select, a')]"
        ".every(control => control.getBoundingClientRect().right <= innerWidth)"
    )
    return " ".join(tab.inner_text("main").split())


def follow(tab, link):
    with tab.expect_navigation():
        tab.get_by_role("link", name=link, exact=True).click()


def send(tab, button, **fields):
    """Fills in the first form that has this button."""
    pressed = tab.get_by_role("button", name=button, exact=True)
    form = tab.locator("form").filter(has=pressed).first
    for name, value in fields.items():
        field = form.locator(f"[name={name}]")
        (field.select_option if name == "role" else field.fill)(value)
    with tab.expect_navigation():
        form.locator(pressed).click()


def test_a_volunteer_and_an_admin(api, new_tab, tmp_path):
    ledger = api.home.ledger
    volunteer, admin = new_tab(width=400), new_tab()
    shown(admin, "sign-in")
    send(admin, "Sign in", token=Accounts(ledger, "cli:test").bootstrap("admin"))
    follow(volunteer, "Sign in with GitHub")
    assert "not yet approved" in shown(volunteer, "waiting")

    follow(admin, "Users")
    send(admin, "Add", name="nightly", role="operator", reason="starts the crawls")
    assert "A new token for nightly" in shown(admin)
    follow(admin, "Users")
    assert "octo@github GitHub user worker suspended" in shown(admin, "users")
    follow(admin, "octo@github")
    send(admin, "Let in", reason=MARKUP)

    volunteer.goto("/")
    assert volunteer.locator("nav a").all_inner_texts() == ["Account"]
    send(volunteer, "Make a token", reason="my laptop")
    bearer = {"Authorization": f"Bearer {volunteer.inner_text('#token')}"}
    shown(volunteer, "token")
    assert api.client.get("/openapi.json", headers=bearer).status_code == 200
    ledger.workers.add("octo@github", completed=12_345, failed=6, bytes=5 * 2**20)
    follow(volunteer, "Account")
    assert "Completed 12,345 Failed 6" in shown(volunteer, "account")

    follow(admin, "Workers")
    assert "octo@github active 12,345 6 0 5.0 MiB" in shown(admin, "workers")
    follow(admin, "octo@github")
    send(admin, "Suspend", reason="sends error pages")
    assert api.client.get("/openapi.json", headers=bearer).status_code == 403
    assert volunteer.reload().status == 403
    send(admin, "Withdraw results", reason="they are error pages")
    assert "Results 0" in shown(admin, "withdrawn")
    follow(admin, "Back to octo@github")
    assert "they are error pages" in shown(admin, "user")

    follow(admin, "Shards")
    send(admin, "Drain", reason="a new disk")
    send(admin, "Pause", reason="a new disk")
    assert "0 paused 2 0 0 a new disk" in shown(admin, "shards")
    assert ledger.shards.closed() == {0}

    set_plan(ledger, Plan(str(tmp_path / "copies"), "0 2 * * *", "UTC", 7, 0))
    follow(admin, "Checkpoints")
    send(admin, "Take checkpoint", reason="before an upgrade")
    (taken,) = Repository(str(tmp_path / "copies")).ids()
    assert taken in shown(admin, "checkpoints")

    follow(admin, "Audit log")
    assert f"admin user.resume octo@github {MARKUP}" in shown(admin, "audit")
    send(admin, "Sign out")
    admin.goto("/admin/audit")
    assert admin.url.endswith("/sign-in")


def test_a_slip_of_the_hand_on_a_phone_changes_nothing_more(api, new_tab, monkeypatch):
    ledger, tab = api.home.ledger, new_tab(width=390)
    send(tab, "Sign in", token=Accounts(ledger, "cli:test").bootstrap("admin"))

    def done(action):
        return sum(entry.action == action for entry in ledger.audit.entries())

    send(tab, "Replace token", reason="lost")
    token = tab.inner_text("#token")
    tab.reload()
    assert (tab.inner_text("#token"), done("token.replace")) == (token, 1)
    # And once the first answer has been forgotten.
    monkeypatch.setattr(forms, "REPEAT_SECONDS", 0)
    follow(tab, "Account")
    send(tab, "Replace token", reason="lost again")
    assert (tab.reload().status, done("token.replace")) == (409, 2)
    monkeypatch.setattr(forms, "REPEAT_SECONDS", 60)

    # The first click's answer is held back until the second has been sent.
    change, posts = shards.change_shard, []
    tab.on("request", lambda request: request.method == "POST" and posts.append(request))

    def slowly(*arguments, **options):
        changed = change(*arguments, **options)
        time.sleep(1)
        return changed

    monkeypatch.setattr(shards, "change_shard", slowly)
    follow(tab, "Shards")
    row = tab.locator("tbody tr").first
    row.get_by_label("Reason").fill("a new disk")
    twice = "button => { button.click(); setTimeout(() => button.click(), 300) }"
    with tab.expect_event("load"):
        row.get_by_role("button", name="Drain").evaluate(twice)
    assert "0 draining 1" in shown(tab, "shards-on-a-phone")
    assert (len(posts), done("shard.drain")) == (2, 1)

    row.get_by_label("Reason").fill("not needed after all")
    row.get_by_label("Reason").press("Enter")
    send(tab, "Resume")
    assert (len(posts), done("shard.pause"), done("shard.resume")) == (3, 0, 1)

    ledger.workers.add("admin", completed=12_345)
    for page in ("Users", "Workers", "Checkpoints", "Audit log"):
        follow(tab, page)
        shown(tab, f"{page}-on-a-phone")
