"""`crawl user`: the people who may use the API and its pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, Reason, open_home
from crawl_assets.app.cli.terminal import say

if TYPE_CHECKING:
    from crawl_assets.app.api.auth.accounts import Accounts

user = Commands(help="People, their roles and their tokens.")

RoleName = Literal["worker", "operator", "admin"]
Name = Annotated[str, typer.Argument(help="The user's name.")]
Holder = Annotated[str, typer.Argument(help="The name of a user or a token.")]
NewRole = Annotated[RoleName, typer.Argument(help="What it may do from now on.")]
RoleOption = Annotated[RoleName, typer.Option(help="What it may do.")]


@contextmanager
def changing(reason: str, new_name: str | None = None) -> Iterator["Accounts"]:
    from crawl_assets.app.api.auth.accounts import Accounts, check_name
    from crawl_assets.store.ledger.audit import local_actor

    if new_name is not None:
        check_name(new_name)
    with open_home(create=new_name is not None) as home:
        yield Accounts(home.ledger, local_actor(), reason)


@user.command()
def bootstrap(name: Name = "admin", reason: Reason = "") -> None:
    """Make the first admin, and print their token this once.

    Example: crawl user bootstrap
    """
    with changing(reason, name) as accounts:
        print(accounts.bootstrap(name))
    say(f"{name} is an admin. Run `crawl up`, open the API's address and sign in with this token.")


@user.command()
def add(name: Name, role: RoleOption = "worker", reason: Reason = "") -> None:
    """Add a user, and print their token this once.

    Example: crawl user add volunteer-1 --role worker
    """
    with changing(reason, name) as accounts:
        print(accounts.add_user(name, role))


@user.command("list")
def list_users(home: OpenHome, format: FormatOption = "table") -> None:
    """List the users, and the tokens that belong to no user.

    Example: crawl user list --format json
    """
    from crawl_assets.app.api.auth.accounts import Account, list_accounts

    found = list_accounts(home.ledger)
    rows = [(*row[:-1], moment(row.created_at)) for row in found]
    print_rows(Account._fields, rows, format)


@user.command()
def role(name: Holder, role: NewRole, reason: Reason = "") -> None:
    """Change a role, from the next request on.

    Example: crawl user role volunteer-1 operator --reason "runs the nightly crawls"
    """
    with changing(reason) as accounts:
        accounts.set_role(name, role)
    print(f"{name} has the role {role}.")


@user.command()
def suspend(name: Holder, reason: Reason = "") -> None:
    """Refuse a user's token and sessions, from the next request on.

    Example: crawl user suspend volunteer-1 --reason "uploads error pages"
    """
    with changing(reason) as accounts:
        accounts.set_suspended(name, True)
    print(f"{name} is suspended.")


@user.command()
def resume(name: Holder, reason: Reason = "") -> None:
    """End a suspension, or approve somebody who signed in with GitHub.

    Example: crawl user resume volunteer-1
    """
    with changing(reason) as accounts:
        accounts.set_suspended(name, False)
    print(f"{name} is active.")


@user.command("token")
def replace_token(name: Holder, reason: Reason = "") -> None:
    """Print a new token, this once. The old one stops working.

    Example: crawl user token admin
    """
    with changing(reason) as accounts:
        print(accounts.replace_token(name))


@user.command()
def remove(name: Holder, reason: Reason = "") -> None:
    """Remove a user with their token. What they fetched stays.

    Example: crawl user remove volunteer-1
    """
    with changing(reason) as accounts:
        accounts.remove(name)
    print(f"{name} is removed.")
