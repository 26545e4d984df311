"""`crawl train`: selectors learned from a job's archived pages."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.output import Shape, ShapeOption, print_object, print_rows
from crawl_assets.app.cli.parser.options import (
    JobFile,
    OpenHome,
    crawl_option,
    hosts_named,
    load_job,
)
from crawl_assets.app.cli.terminal import printable, say
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.values import as_text
from crawl_assets.jobs.text import brief, counted, unknown

if TYPE_CHECKING:
    from crawl_assets.extract.page import Page
    from crawl_assets.extract.training.rewrite import Edit
    from crawl_assets.extract.training.trainer import Example, Result
    from crawl_assets.extract.trial.copies import Copies
    from crawl_assets.jobs.model import Job

SAMPLE_CHARS = 30


def train(
    report: Annotated[Report, reported_as("train")],
    home: OpenHome,
    job_file: JobFile,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="FIELD=VALUE", help="What an --example page shows."),
    ] = None,
    example: Annotated[
        list[str] | None,
        typer.Option("--example", "-e", metavar="URL", help="The page of the value that follows."),
    ] = None,
    item: Annotated[str | None, typer.Option(help="Only this item.")] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(help="A field to learn. Default: those with no selector that works."),
    ] = None,
    host: Annotated[
        list[str] | None, typer.Option(help="A host to learn for. Default: the 20 largest.")
    ] = None,
    crawl: Annotated[
        str | None, crawl_option("Whose pages to read. Default: the job's newest.")
    ] = None,
    pages: Annotated[
        int, typer.Option(min=1, max=1000, help="The most pages to read for each host.")
    ] = 30,
    write: Annotated[
        bool, typer.Option("--write", help="Put the selectors into the job file.")
    ] = False,
    format: ShapeOption = "table",
) -> None:
    """Learn selectors from archived pages, and test them on others. It makes no request.

    Without examples it learns from the values that templates and structured data give. An example
    may also be `each=TEXT` from one record of a list, `follow=LINK` for a record's link, or
    `next=TEXT` for the next page.

    Every third page is held out, and a selector that is right on under 80% of pages is not written.
    --write leaves the rest of the file as it is. It does not learn JSON paths or nested fields.

    Example: crawl train shop.yaml --example https://shop.example.com/p/1 price=19.90 --write
    """
    from crawl_assets.extract.training.pages import MAX_HOSTS, Archive
    from crawl_assets.extract.training.plan import Request, train_item
    from crawl_assets.extract.training.rewrite import edited, write_edits
    from crawl_assets.extract.training.structure import learn_structure
    from crawl_assets.extract.trial.copies import Copies
    from crawl_assets.web.urls import host_of

    job = load_job(job_file)
    pairs = _paired(example or [], values or [])
    items = _items(job, item, field or [], pairs)
    named = hosts_named(host)
    results = []
    with home.duckdb() as db:
        archive = Archive(home, db, job, crawl)
        examples, shown = _examples(job, Copies(home, db, job), pairs)
        every_host = archive.hosts([])
        hosts = list(dict.fromkeys([*map(host_of, shown), *archive.hosts(named)[:MAX_HOSTS]]))
        if left_out := len(set(archive.hosts(named)) - set(hosts)):
            report.warn("hosts", f"{left_out:,} smaller hosts are left out. Name them with --host.")
        has_others = not set(every_host) <= set(hosts)
        has_examples = bool(examples)
        edits, examples, evidence = learn_structure(job, items[0], examples, shown)
        placed = edited(job, edits) if edits else job
        items = items if examples or field or not has_examples else []
        request = Request(hosts, has_others, pages, field or [], examples, shown)
        with report.running(home) as lines, lines.phase("train"):
            for name in items:
                own_results, own_edits = train_item(placed, name, archive, request, lines.progress)
                results += own_results
                edits += own_edits
    _report(results, edits, evidence, archive.crawl, format)
    # Beside JSON progress, stderr holds nothing else. Beside a JSON result, nor does stdout.
    tell = say if report.style != "json" else _noting(format)
    if write and edits:
        write_edits(job_file, job, edits)
        tell(f"Wrote {counted(len(edits), 'selector')} to {job_file}.")
    elif edits:
        tell("Add --write to put these into the job file.")
    elif not results:
        tell(
            f"Nothing to train: each field's selector works, or no page of {archive.crawl} applies."
        )
    elif write or has_examples:
        raise CrawlError("No selector was learned.")


def _noting(format: Shape) -> Callable[[str], None]:
    return lambda text: None if format == "json" else print(printable(text))


def _paired(urls: list[str], values: list[str]) -> list[tuple[str, str]]:
    urls = urls * len(values) if len(urls) == 1 and values else urls
    if len(urls) != len(values):
        raise InputError(
            "Write `--example URL FIELD=VALUE` for each value, with quotes around one that has "
            "spaces. If all are on one page, name it once."
        )
    return list(zip(urls, values, strict=True))


def _items(job: "Job", item: str | None, fields: list[str], examples: list[Any]) -> list[str]:
    from crawl_assets.jobs.records import record_fields

    if not job.items:
        raise InputError(f"Job {job.name} has no items. Add one that names the fields to learn.")
    if item is not None and item not in job.items:
        raise InputError(f"--item: {unknown('item', item, job.items)}")
    known = {name: record_fields(job, name) for name in ([item] if item else job.items)}
    for name in fields:
        if not any(name in own for own in known.values()):
            choices = [one for own in known.values() for one in own]
            raise InputError(f"--field: {unknown('field', name, choices)}")
    for _, pair in examples:
        name, _, value = pair.partition("=")
        if not name.strip() or not value.strip():
            raise InputError(f"--example takes a URL and then FIELD=VALUE, not {brief(pair)}.")
    if not examples or len(known) == 1:
        return list(known)
    wanted = {pair.partition("=")[0].strip() for _, pair in examples}
    if wanted <= {"follow", "next"}:  # these belong to no item
        return list(known)[:1]
    wanted -= {"each", "follow", "next"}
    fitting = [name for name, own in known.items() if wanted <= own.keys()]
    if len(fitting) != 1:
        raise InputError(f"Say with --item which the examples are for: {', '.join(known)}.")
    return fitting


def _examples(
    job: "Job", copies: "Copies", pairs: list[Any]
) -> tuple[list["Example"], dict[str, "Page"]]:
    from crawl_assets.extract.training.pages import is_html
    from crawl_assets.extract.training.trainer import Example

    examples = []
    pages: dict[str, Page] = {}
    for url, pair in pairs:
        if (found := copies.find(job.url_rules().typed(url))) is None:
            raise InputError(f"--example: the lake has no copy of {url}. Choose a crawled page.")
        if not is_html(page := found[0]):
            raise InputError(f"--example: {url} is not an HTML page that can be read.")
        name, _, value = pair.partition("=")
        pages.setdefault(page.url, page)
        examples.append(Example(page.url, name.strip(), " ".join(value.split())))
    return examples, pages


def _report(
    results: list["Result"], edits: list["Edit"], evidence: list[str], crawl: str, format: Shape
) -> None:
    if format == "json":
        rows = [
            {name: value for name, value in vars(result).items() if name != "ways"}
            | {"selector": result.ways[0]._asdict() if result.ways else None}
            for result in results
        ]
        changes = [edit._asdict() for edit in edits]
        print_object({"crawl": crawl, "fields": rows, "edits": changes, "evidence": evidence})
    elif results or edits:
        print(f"Learned from {crawl}. `held out` and `filled` count pages that were not used.")
        for line in evidence:
            print(printable(line))
        print_results(results, edits)


def print_results(results: list["Result"], edits: list["Edit"]) -> None:
    from crawl_assets.extract.training.rewrite import as_flow

    print()
    if results:
        names = ["host", "field", "selector", "learned", "held out", "filled", "such as"]
        print_rows(names, _rows(results))
        print()
    for result in filter(lambda result: result.refusal, results):
        print(printable(f"Not {result.field} on {result.host}: {result.refusal}."))
    for edit in edits:
        print(printable(f"{'.'.join(edit.path) or 'job'}: {as_flow(edit.keys)}"))


def _rows(results: list["Result"]) -> Iterator[list[str]]:
    for result in results:
        way = result.ways[0] if result.ways else None
        selector = way.css + (f" @{way.attr}" if way.attr else "") if way else "(none)"
        scores = (result.learned, result.tested, result.filled)
        yield [
            result.host,
            f"{result.item}.{result.field}",
            selector,
            *(f"{right}/{total}" if total else "-" for right, total in scores),
            " | ".join(as_text(value)[:SAMPLE_CHARS] for value in result.samples),
        ]
