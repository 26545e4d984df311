import json

import pytest
from typer.testing import CliRunner

from crawl_assets.app.cli.main import app
from crawl_assets.errors import InputError
from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.tokens import digest_of
from crawl_assets.store.ledger.users import Caller


def crawl(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def caller(token):
    with open_home() as home:
        return home.ledger.tokens.caller(digest_of(token))


def test_bootstrap_makes_only_the_first_admin(crawler):
    assert caller(crawl("user", "bootstrap")) == Caller("admin", "admin")
    with pytest.raises(InputError, match="admin is an admin already"):
        crawl("user", "bootstrap", "second")


def test_a_users_life_is_in_the_audit_log(crawler):
    first = crawl("user", "add", "ann")
    assert caller(first) == Caller("ann", "worker")
    crawl("user", "role", "ann", "operator")
    crawl("user", "suspend", "ann", "--reason", "sent error pages")
    second = crawl("user", "token", "ann")
    assert (caller(first), caller(second)) == (None, Caller("ann", "operator", True))
    (listed,) = json.loads(crawl("user", "list", "--format", "json"))
    assert listed.items() >= {"name": "ann", "kind": "user", "suspended": True}.items()
    crawl("user", "resume", "ann")
    assert caller(second) == Caller("ann", "operator")
    crawl("user", "remove", "ann")
    assert caller(second) is None
    with open_home() as home:
        entries = home.ledger.audit.entries(subject="ann")[::-1]
    actions = "user.add user.role user.suspend token.replace user.resume user.remove"
    assert [entry.action for entry in entries] == actions.split()
    assert entries[2].reason == "sent error pages"


def test_a_token_has_a_role_and_cannot_take_a_users_name(crawler):
    assert caller(crawl("token", "create", "robot")).role == "operator"
    assert caller(crawl("token", "create", "helper", "--role", "worker")).role == "worker"
    crawl("user", "add", "ann")
    crawl("token", "revoke", "ann")
    with pytest.raises(InputError, match="a user named ann"):
        crawl("token", "create", "ann", "--role", "admin")


@pytest.mark.parametrize("arguments", [("add", "two words"), ("suspend", "nobody")])
def test_a_refusal_makes_no_home(crawler, arguments):
    with pytest.raises(InputError, match=arguments[1]):
        crawl("user", *arguments)
    assert not crawler.home.exists()
