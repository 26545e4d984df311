"""`crawl token`: who may use the HTTP API."""

from typing import Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, Reason, open_home
from crawl_assets.app.cli.user import RoleOption, changing

token = Commands(help="Bearer tokens for the HTTP API.")

Name = Annotated[str, typer.Argument(help="Who or what uses the token.")]


@token.command()
def create(name: Name, role: RoleOption = "operator", reason: Reason = "") -> None:
    """Print a new token, this once. Only its hash is kept.

    Example: TOKEN=$(crawl token create scheduler)
    """
    with changing(reason, name) as accounts:
        print(accounts.create_token(name, role))


@token.command("list")
def list_tokens(home: OpenHome, format: FormatOption = "table") -> None:
    """List the tokens' names and roles.

    Example: crawl token list
    """
    rows = [(one.name, moment(one.created_at), one.role) for one in home.ledger.tokens.all()]
    print_rows(["name", "created_at", "role"], rows, format)


@token.command()
def revoke(name: Name, reason: Reason = "") -> None:
    """Refuse a token from its next request on.

    Example: crawl token revoke scheduler --reason "it was in a log"
    """
    with changing(reason) as accounts:
        accounts.revoke_token(name)
    print(f"{name} is revoked.")


@token.command("signing-key")
def print_signing_key() -> None:
    """Print the key that signs callbacks and alerts, for their receiver to check them with.

    Example: crawl token signing-key
    """
    from crawl_assets.engine.outbox.webhooks import signing_key

    with open_home() as home:
        print(signing_key(home))
