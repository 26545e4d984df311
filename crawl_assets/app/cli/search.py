"""`crawl search` and `crawl reindex`."""

import shutil
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.output import Format, FormatOption, format_option, print_rows
from crawl_assets.app.cli.parser.options import OpenHome, job_option
from crawl_assets.app.cli.terminal import printable, say
from crawl_assets.errors import InputError
from crawl_assets.export.search.index import MAX_RESULTS

if TYPE_CHECKING:
    from crawl_assets.export.search.query import Result


def _print_results(results: "list[Result]") -> None:
    width = min(shutil.get_terminal_size()[0], 100)
    for place, result in enumerate(results, 1):
        title = " ".join(result.title.split()) or "(no title)"
        lines = [result.url, *textwrap.wrap(result.snippet, max(width - 5, 20))]
        head = f"{place:>3}. {title}  ({result.score:.3g})"
        print(printable("\n     ".join([head, *lines])), end="\n\n")


def search(
    query: Annotated[list[str], typer.Argument(help="Any text.")],
    job: Annotated[str | None, job_option("Only this job's pages.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=MAX_RESULTS, help="The most results to list.")
    ] = 10,
    # Without its short form, which would be picked out of a query such as `-rf`.
    format: Annotated[Format, format_option()] = "table",
) -> None:
    """Search the pages of the jobs that have `search: true`.

    A page matches if it has any of the words. There are no operators, and case, accents and
    punctuation do not matter. Words are stemmed in English and 17 other languages, and are found in
    scripts without spaces too. Put `--` before a query that is one of these options.

    Example: crawl search "logical replication" --format json
    """
    from crawl_assets.export.search.query import Result, search_home
    from crawl_assets.store.home import home_path

    results = search_home(home_path(), " ".join(query), job, limit)
    if format != "table":
        print_rows(Result._fields, results, format)
    elif results:
        _print_results(results)
    else:
        say("No page matches.")


def reindex(home: OpenHome, format: FormatOption = "table") -> None:
    """Bring the search index in line with the lake, as after losing it or moving to OpenSearch.

    Example: CRAWL_SEARCH_URL=http://localhost:9200/pages crawl reindex
    """
    from crawl_assets.export.search.update import update_jobs

    # With the wrong home, every page of a shared index would seem to have gone.
    if not home.ledger.jobs.latest():
        raise InputError("This home has no jobs, so nothing was changed. Check CRAWL_HOME.")
    updated = update_jobs(home)
    if not updated:
        say("No crawl of a job with `search: true` has finished.")
    rows = [(job, *counts.values()) for job, counts in updated.items()]
    print_rows(["job", "pages", "written", "removed"], rows, format)
