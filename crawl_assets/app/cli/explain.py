"""`crawl explain`: what became of a URL, and why."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from crawl_assets.app.cli.output import FormatOption, print_lines, print_rows
from crawl_assets.app.cli.parser.options import CRAWL_OR_JOB, OpenHome, crawl_option
from crawl_assets.errors import refusing

PATH_ENDS = 8


def _lines(story: dict[str, Any], lake: str) -> Iterator[tuple[str, str]]:
    yield "crawl", story["crawl"]
    reason = story["reason"] and f" ({story['reason']}): {story['meaning'] or ''}"
    yield "outcome", story["outcome"] + (reason or "")
    yield from ((name, story[name]) for name in ("rule", "error") if story[name])
    yield "depth", str(story["depth"])
    path = story["path"]
    if len(path) > 2 * PATH_ENDS + 1:
        hidden = f"… {len(path) - 2 * PATH_ENDS:,} more"
        path = [*path[:PATH_ENDS], hidden, *path[-PATH_ENDS:]]
    yield from (("path", f"{path[0]} (seed)"), *(("", f"→ {url}") for url in path[1:]))
    for number, attempt in enumerate(story["attempts"], 1):
        answer = " ".join(
            str(attempt[name]) for name in ("status", "outcome", "error") if attempt[name]
        )
        moved = f" → {attempt['location']}" if attempt["location"] else ""
        yield f"request {number}", f"{attempt['started_at']:%Y-%m-%d %H:%M:%S} UTC  {answer}{moved}"
        if attempt["warc_file"]:
            yield "  WARC", f"{lake}/{attempt['warc_file']} at offset {attempt['warc_offset']}"
        if attempt["body_file"] != attempt["warc_file"]:
            yield "  body", f"unchanged since {lake}/{attempt['body_file']}"


def explain(
    home: OpenHome,
    url: Annotated[str, typer.Argument(help="In any of its spellings.")],
    crawl: Annotated[
        str | None, crawl_option(f"{CRAWL_OR_JOB} Default: the newest that saw it.")
    ] = None,
    format: FormatOption = "table",
) -> None:
    """Say what became of a URL: its path from a seed, each request, and any rule that stopped it.

    Example: crawl explain https://example.com/private/report
    """
    from crawl_assets.frontier.explain import explain_url
    from crawl_assets.web.urls import seed_url

    with refusing():
        spellings = [seed_url(url)]
    if "://" not in url:
        spellings.append(f"http://{url}")
    with home.duckdb() as db:
        crawls = [home.ledger.crawls.named_or_newest(crawl)] if crawl else home.ledger.crawls.all()
        stories = (explain_url(home, db, one, spelt) for one in crawls for spelt in spellings)
        story = next(filter(None, stories), None)
        if story is None:
            story = {"url": spellings[0], "outcome": "unseen"}
            unseen = f"{crawl} never saw" if crawl else "No crawl has seen"
            lines = [("outcome", f"{unseen} it: it is no seed, and no fetched page links to it.")]
        else:
            lines = list(_lines(story, home.lake.url))
    if format == "table":
        print_lines(story["url"], lines)
    else:
        print_rows(list(story), [list(story.values())], format)
