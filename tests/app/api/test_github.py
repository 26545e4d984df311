import subprocess

import pytest

from crawl_assets.app.api.auth.accounts import Accounts, list_accounts
from crawl_assets.app.api.auth.github import configured_github
from crawl_assets.errors import InputError
from crawl_assets.settings import read_settings
from tests.support.github import ACCESS_TOKEN, mock_github
from tests.support.visitor import Visitor

MEMBER = (200, {"state": "active"})


@pytest.fixture(autouse=True)
def github(monkeypatch, own_environment):
    with mock_github(monkeypatch) as server:
        yield server


@pytest.fixture
def visitor(api):
    with Visitor(api.client.base_url) as made:
        yield made


def callback_for(visitor):
    return visitor.get(visitor.get("/sign-in/github").headers["location"]).headers["location"]


def sign_in(visitor):
    return visitor.get("/sign-in/github", follow_redirects=True)


def people(api):
    found = list_accounts(api.home.ledger)
    return {user.name: (user.role, user.state) for user in found if user.kind == "github"}


def test_the_team_gives_admin_and_githubs_token_is_kept_nowhere(api, github, visitor):
    github.membership = MEMBER
    answer = sign_in(visitor)
    assert (answer.url.path, people(api)) == ("/account", {"octo@github": ("admin", "active")})
    assert visitor.get("/admin/users").status_code == 200
    assert ACCESS_TOKEN not in repr(
        [(hop.headers, hop.text) for hop in (*answer.history, answer)] + [visitor.cookies]
    )
    assert subprocess.run(["grep", "-rqF", ACCESS_TOKEN, api.home.path]).returncode == 1


def test_leaving_the_team_ends_admin_and_a_token_never_had_it(api, github, visitor):
    github.membership = MEMBER
    sign_in(visitor)
    token = Accounts(api.home.ledger, "test").replace_token("octo@github")
    with Visitor(api.client.base_url, token) as by_token:
        assert by_token.get("/admin/users").status_code == 403
    github.membership = (404, {})
    with Visitor(api.client.base_url) as elsewhere:
        sign_in(elsewhere)
    assert visitor.get("/admin/users").status_code == 403


@pytest.mark.parametrize("membership", [(404, {}), (200, {"state": "pending"})])
def test_others_are_workers_who_wait_for_approval(api, github, visitor, membership):
    github.membership = membership
    assert "not yet approved" in sign_in(visitor).text
    assert people(api) == {"octo@github": ("worker", "suspended")}
    Accounts(api.home.ledger, "test").set_suspended("octo@github", False)
    assert visitor.submit("/account/token").status_code == 200


def test_sign_up_can_be_open(request, monkeypatch):
    monkeypatch.setenv("CRAWL_GITHUB_SIGN_UP", "open")
    assert sign_in(request.getfixturevalue("visitor")).status_code == 200


def test_a_user_is_their_id_and_not_their_login(api, github, visitor):
    github.membership = MEMBER
    sign_in(visitor)
    github.user = {"id": 7, "login": "renamed"}
    sign_in(visitor)
    github.user, github.membership = {"id": 8, "login": "octo"}, (404, {})
    sign_in(visitor)
    assert people(api) == {
        "octo@github": ("admin", "active"),
        "octo.8@github": ("worker", "suspended"),
    }


def test_a_callback_holds_only_for_the_browser_that_began_it(api, visitor):
    theirs = callback_for(visitor)
    with Visitor(api.client.base_url) as other:
        assert "begun elsewhere" in other.get(theirs).text
        own = callback_for(other)
        assert "begun elsewhere" in other.get(theirs).text
        # Its own state with the first's code, which only PKCE can tell.
        mixed = f"{theirs.partition('&')[0]}&{own.partition('&')[2]}"
        assert "bad_verification_code" in other.get(mixed).text
    assert people(api) == {}


def test_a_fault_at_github_changes_no_role(api, github, visitor):
    github.membership = MEMBER
    sign_in(visitor)
    github.membership = (503, {})
    answer = sign_in(visitor)
    assert (answer.status_code, "GitHub answered 503" in answer.text) == (502, True)
    assert people(api) == {"octo@github": ("admin", "active")}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CLIENT_SECRET", ""),
        ("ADMIN_TEAM", "core"),
        ("SIGN_UP", "yes"),
        ("URL", "http://a.example"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"CRAWL_GITHUB_{name}", value)
    with pytest.raises(InputError, match=f"CRAWL_GITHUB_{name}"):
        configured_github(read_settings())
