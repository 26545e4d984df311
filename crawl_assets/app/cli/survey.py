"""`crawl map` and `crawl check`: a site's URLs, and its broken links."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli import url_jobs
from crawl_assets.app.cli.live.progress import ProgressOption, Style
from crawl_assets.app.cli.live.reporting import reporting
from crawl_assets.app.cli.output import FormatOption, print_rows, write_lines
from crawl_assets.app.cli.parser.options import OpenHome, open_home
from crawl_assets.app.cli.terminal import CHECK_FAILED, INTERRUPTED, printable, say

if TYPE_CHECKING:
    from crawl_assets.engine.survey.crawls import Runner
    from crawl_assets.engine.survey.link_check import Checked, Finding
    from crawl_assets.store.ledger.crawls import Crawl

UrlArgument = Annotated[str, typer.Argument(help="A site, or a folder of one.")]


def _runner(progress: Style | None) -> "Runner":
    def run(home: OpenHome, name: str) -> "Crawl":
        with (
            reporting("crawl", progress, None, None) as report,
            report.attached(home, name) as work,
        ):
            crawl = work.execute()
        if crawl.state != "done":
            say(f"{name} is {crawl.state}, so there is no result.")
            raise typer.Exit(INTERRUPTED if crawl.stopped_by == "interrupt" else 1)
        return crawl

    return run


def map(
    url: UrlArgument,
    delay: url_jobs.DelayOption = None,
    max_pages: url_jobs.MaxPagesOption = None,
    depth: url_jobs.DepthOption = None,
    include: url_jobs.IncludeOption = None,
    exclude: url_jobs.ExcludeOption = None,
    meta_robots: url_jobs.MetaRobotsOption = None,
    progress: ProgressOption = None,
) -> None:
    """Print the URLs of a site's pages, one a line.

    They are found by links and sitemaps. Redirects, copies, dead links and pages that say noindex
    are left out. With --max-pages 1 it prints little more than the sitemaps, at once.

    Example: crawl map https://example.com/docs/
    """
    from crawl_assets.app.cli.live.summary import advice_on
    from crawl_assets.engine.survey.site_map import map_site, mapped_urls

    flags = url_jobs.Flags(delay, max_pages, depth, include, exclude, meta_robots)
    job = url_jobs.job_with_flags([url], flags)
    with open_home() as home:
        crawl = map_site(home, job, _runner(progress))
        write_lines(f"{one}\n" for one in mapped_urls(home, crawl))
        for line in advice_on(home, crawl):
            say(line)


def check(
    url: UrlArgument,
    external: Annotated[bool, typer.Option("--external", help="Also ask other sites.")] = False,
    delay: url_jobs.DelayOption = None,
    max_pages: url_jobs.MaxPagesOption = None,
    depth: url_jobs.DepthOption = None,
    include: url_jobs.IncludeOption = None,
    exclude: url_jobs.ExcludeOption = None,
    format: FormatOption = "table",
    progress: ProgressOption = None,
) -> None:
    """List a site's broken links, anchors and pictures, and its redirects.

    Each comes with every page that refers to it. The exit status is 3 if any is broken.

    A 401, 403, 429, bot check or sign-in page is `refused`, since the link cannot be judged. Links
    that would change something, or that robots.txt forbids, are not asked.

    Example: crawl check https://example.com/docs/ --format csv
    """
    from crawl_assets.app.cli.live.summary import cut_short
    from crawl_assets.engine.survey.link_check import Finding, check_site

    job = url_jobs.job_with_flags([url], url_jobs.Flags(delay, max_pages, depth, include, exclude))
    with open_home() as home:
        checked = check_site(home, job, external=external, run=_runner(progress))
    if format == "table":
        write_lines(printable(f"{line}\n") for one in checked.findings for line in _lines(one))
    else:
        print_rows(Finding._fields, checked.findings, format)
    for line in (_totals(checked), *cut_short(checked.crawl)):
        say(line)
    if any(one.result == "broken" for one in checked.findings):
        raise typer.Exit(CHECK_FAILED)


def _lines(finding: "Finding") -> Iterator[str]:
    what = finding.result if finding.result == "redirect" else f"{finding.result} {finding.kind}"
    status = finding.status if finding.kind != "anchor" else None
    cause = ", ".join(str(part) for part in (status, finding.problem) if part)
    yield f"{what}: {' → '.join([finding.url, *finding.redirects])}" + (cause and f" ({cause})")
    yield from (f"  on {page}" for page in finding.referrers)


def _totals(checked: "Checked") -> str:
    found = Counter(one.result for one in checked.findings)
    text = (
        f"Checked {checked.asked:,} URLs on {checked.pages:,} pages: {found['broken']:,} broken, "
        f"{found['redirect']:,} redirected, {found['refused']:,} refused."
    )
    if checked.unasked:
        counts = ", ".join(f"{name} {count:,}" for name, count in checked.unasked.items())
        text += f" Not asked: {counts}."
    return text + (" --external asks other sites." if "external" in checked.unasked else "")
