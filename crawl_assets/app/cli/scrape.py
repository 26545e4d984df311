"""`crawl scrape` and `crawl mcp`: pages as Markdown, for a person and for an assistant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.parser.options import names_a_file
from crawl_assets.app.cli.terminal import printable, warn
from crawl_assets.errors import InputError, require_extra

if TYPE_CHECKING:
    from crawl_assets.extract.page import Page


def scrape(
    target: Annotated[str, typer.Argument(metavar="URL|FILE", help="A page, or a file.")],
    css: Annotated[str | None, typer.Option(help="Picks the content of a page.")] = None,
    links: Annotated[bool, typer.Option(help="Keep the addresses of links and images.")] = True,
) -> None:
    """Print one page or file as Markdown. It needs no job and no home, and stores nothing.

    It obeys robots.txt and runs no browser. It does not know of earlier requests, so use a crawl
    for many pages of a host.

    Example: crawl scrape https://example.com/guide
    Example: crawl scrape report.pdf --no-links
    """
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    from crawl_assets.extract.scrape import markdown_of

    try:
        LexborHTMLParser("").css(css or "p")
    except SelectolaxError:
        raise InputError(f"--css: {css!r} is not a CSS selector.") from None
    page = _saved(Path(target)) if names_a_file(target) else _fetched(target)
    text, warning = markdown_of(page, css, links=links)
    typer.echo(printable(text).encode(errors="replace"))
    if warning:
        warn(warning)


def _saved(path: Path) -> "Page":
    from crawl_assets.extract.page import Page
    from crawl_assets.files import read_file

    body = read_file(path, "file", 2**30)
    is_html = path.suffix.lower() in (".html", ".htm", ".xhtml")
    return Page(path.resolve().as_uri(), body, "text/html" if is_html else "")


def _fetched(target: str) -> "Page":
    from crawl_assets.extract.page import Page
    from crawl_assets.fetch.scrape import fetch_page
    from crawl_assets.web.urls import AS_WRITTEN

    return Page(**fetch_page(AS_WRITTEN.typed(target).url)._asdict())


def mcp(
    allow_address: Annotated[
        list[str] | None,
        typer.Option(metavar="NETWORK", help="A private address or network that may be fetched."),
    ] = None,
    delay: Annotated[str, typer.Option(metavar="TIME", help="The gap between requests.")] = "1s",
) -> None:
    """Serve an assistant over MCP, on standard input and output: scrape, map, search and sql.

    A page can talk an assistant into anything, so no argument is trusted. robots.txt is obeyed,
    private addresses are refused, and sql runs one reading statement with no access to other files
    or the network. It does see every job of the home.

    Example: crawl mcp
    """
    require_extra("mcp", "mcp", "The MCP server")
    from crawl_assets.app.mcp.server import serve

    serve({"allow_addresses": allow_address or [], "delay": delay})
