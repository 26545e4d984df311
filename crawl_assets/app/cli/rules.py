"""An operator's rules, which hold for every job, and for crawls that are under way."""

from typing import Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import OpenHome, open_home
from crawl_assets.errors import InputError, refusing

ignore = Commands(help="URLs that no crawl may fetch.")
budget = Commands(help="The most pages that a crawl may fetch from a domain.")

Pattern = Annotated[
    str, typer.Argument(help="A glob, as in scope.exclude: /cart/* or a whole URL.")
]
Domain = Annotated[str, typer.Argument(help="A domain. Its subdomains share the budget.")]


def _checked_pattern(pattern: str) -> str:
    from crawl_assets.web.globs import check_glob

    with refusing():
        return check_glob(pattern)


def _checked_domain(domain: str) -> str:
    from crawl_assets.web.urls import normal_host

    with refusing():
        return normal_host(domain)


@ignore.command("add")
def add_ignore(
    pattern: Pattern,
    reason: Annotated[
        str,
        typer.Option("--reason", "--note", metavar="TEXT", help="Why. It is kept with the rule."),
    ] = "",
) -> None:
    """Skip matching URLs, seeds included.

    Example: crawl ignore add 'https://example.com/calendar/*' --reason 'the owner asked'
    """
    pattern = _checked_pattern(pattern)
    with open_home() as home:
        home.ledger.rules.ignore(pattern, reason)
    print(f"Ignoring {pattern}")


@ignore.command("list")
def list_ignores(home: OpenHome, format: FormatOption = "table") -> None:
    """List the patterns.

    Example: crawl ignore list
    """
    print_rows(["pattern", "note"], home.ledger.rules.ignored().items(), format)


@ignore.command("remove")
def remove_ignore(home: OpenHome, pattern: Pattern) -> None:
    """Let later crawls fetch these URLs again.

    Example: crawl ignore remove 'https://example.com/calendar/*'
    """
    if not home.ledger.rules.stop_ignoring(_checked_pattern(pattern)):
        raise InputError(f"No rule ignores {pattern!r}. `crawl ignore list` shows the rules.")
    print(f"No longer ignoring {pattern}")


@budget.command("set")
def set_budget(
    domain: Domain,
    pages: Annotated[int, typer.Argument(min=0, max=10**15, help="The most pages for each crawl.")],
) -> None:
    """Limit a domain. Seeds count towards it, but are always fetched.

    Example: crawl budget set example.com 500
    """
    domain = _checked_domain(domain)
    with open_home() as home:
        home.ledger.rules.set_budget(domain, pages)
    print(f"Each crawl may fetch {pages:,} pages from {domain}")


@budget.command("list")
def list_budgets(home: OpenHome, format: FormatOption = "table") -> None:
    """List the budgets.

    Example: crawl budget list
    """
    print_rows(["domain", "max_pages"], home.ledger.rules.budgets().items(), format)


@budget.command("remove")
def remove_budget(home: OpenHome, domain: Domain) -> None:
    """Lift a domain's limit.

    Example: crawl budget remove example.com
    """
    if not home.ledger.rules.remove_budget(_checked_domain(domain)):
        raise InputError(f"{domain} has no budget. `crawl budget list` shows the budgets.")
    print(f"{domain} has no budget now")
