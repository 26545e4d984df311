"""Every route against every role. The routes come from the app, and the rules from this table."""

import re
import socket

import pytest
import sqlalchemy as sa

from crawl_assets.app.api import authentication
from crawl_assets.app.api.app import create_app, serving
from crawl_assets.app.api.auth.accounts import Accounts
from crawl_assets.app.api.rules import routes_of
from crawl_assets.store.home import open_home
from tests.support import services
from tests.support.crawler import wait_until
from tests.support.visitor import Visitor

API = {
    "anyone": ["GET /healthz", "GET /style.css", "PUT /api/uploads/{signed}"],
    "worker": [
        "GET /openapi.json",
        "GET /api/offers",
        "POST /api/claims",
        "POST /api/claims/extend",
        "POST /api/claims/fail",
        "POST /api/claims/complete",
        "POST /api/uploads",
        "POST /api/receipts",
        "POST /api/receivers/{name}",
    ],
    "operator": [
        "GET /metrics",
        "GET /api/search",
        "GET /api/crawls",
        "POST /api/crawls",
        "GET /api/crawls/{crawl}",
        "POST /api/crawls/{crawl}/cancel",
        "POST /api/crawls/{crawl}/pause",
        "POST /api/crawls/{crawl}/resume",
        "POST /api/crawls/{crawl}/finish",
        "POST /api/crawls/{crawl}/levels",
        "GET /api/crawls/{crawl}/levels/{level}",
    ],
}
PAGES = {
    "anyone": [
        "GET /",
        "GET /sign-in",
        "POST /sign-in",
        "POST /sign-out",
        "GET /sign-in/github",
        "GET /sign-in/github/callback",
    ],
    "worker": ["GET /account", "POST /account/token"],
    "admin": [
        "GET /admin/users",
        "POST /admin/users",
        "GET /admin/users/{name}",
        "POST /admin/users/{name}/role",
        "POST /admin/users/{name}/suspend",
        "POST /admin/users/{name}/resume",
        "POST /admin/users/{name}/token",
        "POST /admin/users/{name}/remove",
        "POST /admin/users/{name}/withdraw",
        "GET /admin/workers",
        "GET /admin/shards",
        "POST /admin/shards/{shard}/{action}",
        "GET /admin/checkpoints",
        "POST /admin/checkpoints",
        "GET /admin/audit",
    ],
}
ADMITTED = {
    "anyone": {"stranger", "revoked", "suspended", "worker", "operator", "admin"},
    "worker": {"worker", "operator", "admin"},
    "operator": {"operator", "admin"},
    "admin": {"admin"},
}


def cases(table):
    for least, routes in table.items():
        for route in routes:
            yield least, route, *re.sub(r"\{\w+\}", "0", route).split()


class Watched:
    """The real app, which notes whether a request got past the gate."""

    def __init__(self, home, origin):
        self.ledger, self.origin, self.passed = home.ledger, origin, []
        self.accounts = Accounts(home.ledger, "test")
        self.app = create_app(home, print, lambda: True)
        router = self.app.router.middleware_stack

        async def noting(scope, receive, send):
            self.passed.append(scope["path"])
            await router(scope, receive, send)

        self.app.router.middleware_stack = noting

    def visitor(self, who, name, by_cookie):
        role = who if who in ("worker", "operator") else "admin"
        token = None if who == "stranger" else self.accounts.add_user(name, role)
        visitor = Visitor(self.origin, token if by_cookie else None)
        if token and not by_cookie:
            visitor.headers["Authorization"] = f"Bearer {token}"
        if who == "revoked":
            self.accounts.revoke_token(name)
        if who == "suspended":
            self.accounts.set_suspended(name, True)
        return visitor

    def ask(self, visitor, method, path):
        self.passed.clear()
        return visitor.request(method, path).status_code, bool(self.passed)


@pytest.fixture
def served(crawler, monkeypatch):
    monkeypatch.setattr(authentication, "REFRESH_SECONDS", 0.05)
    with open_home(crawler.home) as home, socket.create_server(("127.0.0.1", 0)) as listener:
        watched = Watched(home, f"http://127.0.0.1:{listener.getsockname()[1]}")
        with serving(watched.app, listener):
            yield watched


def test_the_table_names_every_route(served):
    routes = [f"{verb} {route.path}" for route in routes_of(served.app) for verb in route.methods]
    assert sorted(routes) == sorted(case[1] for case in (*cases(API), *cases(PAGES)))


@pytest.mark.parametrize("who", sorted(ADMITTED["anyone"]))
def test_every_route_against_every_role(served, who):
    for table, by_cookie, unknown in ((API, False, 401), (PAGES, True, 303)):
        with served.visitor(who, f"{who}-{unknown}", by_cookie) as visitor:
            for least, route, method, path in cases(table):
                status, has_passed = served.ask(visitor, method, path)
                assert has_passed == (who in ADMITTED[least]), route
                if has_passed:
                    assert status < 500, route
                else:
                    assert status == (unknown if who in ("stranger", "revoked") else 403), route


def test_a_cookie_opens_no_api_route_and_a_token_no_page(served):
    for table, by_cookie, unknown in ((API, True, 401), (PAGES, False, 303)):
        with served.visitor("admin", f"admin-{unknown}", by_cookie) as visitor:
            for least, route, method, path in cases(table):
                if least != "anyone":
                    assert served.ask(visitor, method, path) == (unknown, False), route


def test_a_route_with_no_rule_is_closed_even_to_an_admin(served):
    served.app.get("/forgotten")(lambda: "open")
    with served.visitor("admin", "admin", by_cookie=False) as admin:
        assert served.ask(admin, "GET", "/forgotten") == (403, False)


def test_every_form_needs_its_csrf_token_and_every_change_a_reason(served):
    with (
        served.visitor("admin", "admin", by_cookie=True) as admin,
        served.visitor("admin", "0", by_cookie=True) as other,
    ):
        before = served.ledger.audit.entries()
        fields = {"reason": "a test", "name": "new", "role": "worker"}
        for least, route, method, path in cases(PAGES):
            if method == "POST":
                for answer in (
                    admin.post(path, data=fields),
                    admin.submit(path, **fields, csrf=other.csrf()),
                ):
                    assert (answer.status_code, "CSRF" in answer.text) == (403, True), route
                proven, elsewhere = fields | {"csrf": admin.csrf()}, {"Sec-Fetch-Site": "same-site"}
                answer = admin.post(path, data=proven, headers=elsewhere)
                assert (answer.status_code, "own pages" in answer.text) == (403, True), route
                if least != "anyone":
                    answer = admin.submit(path, **fields | {"reason": " "})
                    assert (answer.status_code, "a reason" in answer.text) == (422, True), route
        assert served.ledger.audit.entries() == before


def test_a_change_of_role_or_a_suspension_holds_from_the_next_request(served):
    with served.visitor("operator", "ann", by_cookie=False) as ann:
        assert ann.get("/api/crawls").status_code == 200
        served.accounts.set_suspended("ann", True)
        assert "ann is suspended" in ann.get("/api/crawls").json()["error"]
        served.accounts.set_suspended("ann", False)
        assert ann.get("/api/crawls").status_code == 200
        served.accounts.set_role("ann", "worker")
        assert "needs the role operator" in ann.get("/api/crawls").json()["error"]


def test_with_the_ledger_down_only_search_knows_tokens_as_they_last_were(served):
    with (
        served.visitor("revoked", "gone", by_cookie=False) as gone,
        served.visitor("suspended", "held", by_cookie=False) as held,
        served.visitor("operator", "unused", by_cookie=False) as unused,
    ):
        copy = served.app.state.callers
        wait_until(lambda: {caller.name for caller in copy._known.values()} == {"held", "unused"})
        served.ledger.change(sa.text("ALTER TABLE tokens RENAME TO unreachable"))
        assert served.ask(unused, "GET", "/api/search")[1]
        assert served.ask(held, "GET", "/api/search") == (403, False)
        assert served.ask(gone, "GET", "/api/search") == (503, False)
        assert served.ask(unused, "GET", "/api/crawls") == (503, False)


@pytest.mark.services
def test_an_outage_of_postgresql_is_a_503_that_ends_with_it(crawler, request, monkeypatch):
    services.use(monkeypatch, services.postgres().fresh(), crawler)
    served = request.getfixturevalue("served")
    with (
        served.visitor("admin", "ann", by_cookie=False) as ann,
        served.visitor("admin", "bob", by_cookie=True) as bob,
    ):
        assert ann.get("/api/crawls").status_code == 200
        assert bob.submit("/admin/users/ann/role", role="operator").status_code == 303
        assert bob.get("/admin/users/no%00body").status_code == 404
        monkeypatch.setattr(authentication, "TIMEOUT_SECONDS", 1)
        with services.postgres().down():
            assert served.ask(ann, "GET", "/api/crawls") == (503, False)
            assert served.ask(bob, "GET", "/admin/users") == (503, False)
            assert served.ask(ann, "GET", "/api/search")[1]
        wait_until(lambda: "user.role" in bob.get("/admin/users/ann").text)
