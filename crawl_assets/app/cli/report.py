"""`crawl report`: one crawl as an HTML page."""

import sys
from pathlib import Path
from typing import Annotated

from crawl_assets.app.cli.parser.options import OpenHome, crawl_argument, to_option
from crawl_assets.app.cli.terminal import printable


def report(
    home: OpenHome,
    crawl: Annotated[str | None, crawl_argument("Default: the newest.")] = None,
    to: Annotated[
        Path | None, to_option("The file to write, or - for standard output. Default: CRAWL.html.")
    ] = None,
) -> None:
    """Write one self-contained HTML page about a crawl, and print its path.

    It shows throughput, outcomes, slow and failing hosts, broken links, fill rates and changes.

    Example: crawl report news --to news.html
    """
    from crawl_assets.export.report.write import report_html, write_report

    found = home.ledger.crawls.named_or_newest(crawl)
    if to == Path("-"):
        sys.stdout.buffer.write(report_html(home, found).encode(errors="replace"))
    else:
        print(printable(str(write_report(home, found, to))))
