"""`crawl token`: who may use the HTTP API."""

import re
from datetime import UTC, datetime
from typing import Annotated

import typer

from crawl_assets.cli.output import Format, FormatOption, print_rows
from resources.errors import InputError

token = typer.Typer(name="token", help="Bearer tokens for the HTTP API.")

Name = Annotated[str, typer.Argument(help="Who or what uses the token.")]


@token.command()
def create(name: Name) -> None:
    """Print a new token, this once. Only its hash is kept.

    Example: TOKEN=$(crawl token create scheduler)
    """
    from resources.home import open_home

    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", name):
        raise InputError(f"{name!r} cannot name a token. Use up to 64 letters, digits and _.@-")
    with open_home() as home:
        print(home.ledger.tokens.create(name))


@token.command("list")
def list_tokens(format: FormatOption = Format.table) -> None:
    """Show the tokens' names."""
    from resources.home import open_home

    with open_home(create=False) as home:
        made = home.ledger.tokens.all()
    rows = [(name, datetime.fromtimestamp(int(at), UTC)) for name, at in made.items()]
    print_rows(["name", "created_at"], rows, format)


@token.command()
def revoke(name: Name) -> None:
    """Refuse a token from its next request on."""
    from resources.home import open_home

    with open_home(create=False) as home:
        if not home.ledger.tokens.revoke(name):
            raise InputError(f"There is no token named {name!r}. `crawl token list` shows them.")
    print(f"{name} is revoked.")


@token.command("signing-key")
def print_signing_key() -> None:
    """Print the key that signs callbacks and alerts, for their receiver to check them with."""
    from crawl_assets.api.webhooks import signing_key
    from resources.home import open_home

    with open_home() as home:
        print(signing_key(home))
