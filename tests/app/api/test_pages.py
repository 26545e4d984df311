import re

import pytest

from crawl_assets.app.api.auth.accounts import Accounts
from crawl_assets.store.ledger.sessions import SESSION_SECONDS
from crawl_assets.store.ledger.tokens import digest_of
from tests.support.visitor import Visitor


@pytest.fixture
def token(api):
    return Accounts(api.home.ledger, "test").bootstrap("root")


@pytest.fixture
def admin(api, token):
    with Visitor(api.client.base_url, token) as visitor:
        yield visitor


def test_signing_in_gives_a_new_cookie_and_signing_out_ends_it(api, token):
    with Visitor(api.client.base_url) as visitor:
        assert "token is unknown" in visitor.submit("/sign-in", token="crawl_wrong").text
        before = visitor.cookies["crawl_session"]
        answer = visitor.submit("/sign-in", token=f" {token}\n")
        assert "HttpOnly" in answer.headers["set-cookie"]
        cookie = visitor.cookies["crawl_session"]
        assert cookie != before and api.home.ledger.sessions.caller(cookie)
        visitor.submit("/sign-out")
        assert api.home.ledger.sessions.caller(cookie) is None


def test_behind_tls_the_cookie_is_secure(api):
    answer = api.client.get("/sign-in", headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in answer.headers["set-cookie"]


def test_a_session_expires(api, admin, monkeypatch):
    later = api.home.ledger.now() + SESSION_SECONDS + 1
    monkeypatch.setattr(api.home.ledger, "now", lambda: later)
    assert admin.get("/account").headers["location"] == "/sign-in"


def test_replacing_a_token_ends_its_other_sessions(api, admin, token):
    with Visitor(api.client.base_url, token) as elsewhere:
        answer = admin.submit("/account/token")
        assert answer.headers["cache-control"] == "no-store"
        assert (admin.get("/account").status_code, elsewhere.get("/account").status_code) == (
            200,
            303,
        )
    new = re.search(r'id="token">([\w-]+)', answer.text)[1]
    assert list(api.home.ledger.tokens.callers().keys() & map(digest_of, (token, new))) == [
        digest_of(new)
    ]


@pytest.mark.parametrize(
    ("path", "fields", "status", "words"),
    [
        ("/admin/users/root/suspend", {}, 422, "your own account"),
        ("/admin/users/root/role", {"role": "worker"}, 422, "your own account"),
        ("/admin/users/root/remove", {}, 422, "your own account"),
        ("/admin/users/no%00body/suspend", {}, 422, "no user or token"),
        ("/admin/users", {"name": "test", "role": "worker"}, 422, "already"),
        ("/admin/users", {"name": "<b>", "role": "worker"}, 422, "&lt;b&gt;"),
        ("/admin/users", {"name": "a@github", "role": "admin"}, 422, "kept for GitHub"),
        ("/admin/users", {"name": "a", "role": "king"}, 422, "not a role"),
        ("/admin/users", {"reason": "x" * 70_000}, 413, "larger than"),
        ("/admin/shards/0/drain?generation=9", {}, 409, "generation"),
        ("/admin/shards/99/drain?generation=0", {}, 422, "no shard 99"),
    ],
)
def test_a_refusal_is_a_page_and_changes_nothing(api, admin, path, fields, status, words):
    before = api.home.ledger.audit.entries()
    answer = admin.submit(path, **fields)
    assert (answer.status_code, answer.headers["content-type"][:9]) == (status, "text/html")
    assert words in answer.text
    assert api.home.ledger.audit.entries() == before


@pytest.mark.parametrize("path", ["/admin/users", "/admin/audit"])
def test_long_lists_come_in_pages(api, admin, path):
    names = [f"helper-{number:03}" for number in range(130)]
    with api.home.ledger.write():
        for name in names:
            Accounts(api.home.ledger, "test").add_user(name, "worker")
    first = admin.get(path).text
    second = admin.get(path + re.search(r'href="(\?.*?)">Next', first)[1]).text
    assert sorted(re.findall(r">(helper-\d+)<", first + second)) == names
    assert "Next page" not in second
