"""`crawl capture`: what a browser kept of a page, out of the archive and into a file."""

from pathlib import Path
from typing import Annotated

import typer

from crawl_assets.app.cli.parser.options import (
    CRAWL_OR_JOB,
    OpenHome,
    crawl_option,
    to_option,
)
from crawl_assets.app.cli.terminal import printable
from crawl_assets.errors import InputError, refusing

_FORMATS = {".png": "screenshot", ".pdf": "pdf", ".mhtml": "mhtml", ".html": "dom"}


def capture(
    home: OpenHome,
    url: Annotated[str, typer.Argument(help="A page that went through a browser.")],
    to: Annotated[Path, to_option("Ends in .png, .pdf, .mhtml or .html.")],
    crawl: Annotated[str | None, crawl_option(f"{CRAWL_OR_JOB} Default: any crawl.")] = None,
) -> None:
    """Write a page's newest screenshot, PDF, MHTML or rendered DOM to a file.

    Example: crawl capture https://example.com/ --to home.png
    """
    from crawl_assets.export.atomic_write import replacing
    from crawl_assets.fetch.browser.archived import newest_capture
    from crawl_assets.web.urls import seed_url

    if (kind := _FORMATS.get(to.suffix.lower())) is None:
        raise InputError(f"--to must end in one of {', '.join(_FORMATS)}, which picks the format.")
    with refusing():
        url = seed_url(url)
    name = crawl and home.ledger.crawls.named_or_newest(crawl).crawl
    data = newest_capture(home, url, kind, name)
    with replacing(to, lambda: None) as draft:
        draft.write_bytes(data)
    print(printable(str(to)))
