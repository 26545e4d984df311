"""`crawl export`: a job's exports again, or one made up on the spot."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.parser.completion import crawl_names
from crawl_assets.app.cli.parser.options import (
    JOB_SUFFIXES,
    OpenHome,
    crawl_option,
    load_job,
    to_option,
)
from crawl_assets.errors import InputError
from crawl_assets.jobs.text import counted, unknown

if TYPE_CHECKING:
    from crawl_assets.jobs.exports import Export
    from crawl_assets.jobs.model import Job
    from crawl_assets.store.ledger.crawls import Crawl


def export(
    report: Annotated[Report, reported_as("export")],
    home: OpenHome,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="JOB | JOB.yaml | CRAWL",
            help="A job stands for its newest finished crawl. Default: the newest of any job.",
            autocompletion=crawl_names,
        ),
    ] = None,
    to: Annotated[
        str | None, to_option("A path or address. Without it: the job's own exports.", "PATH")
    ] = None,
    item: Annotated[str | None, typer.Option(help="The item to export.")] = None,
    table: Annotated[str | None, typer.Option(help="Or a table, such as pages.")] = None,
    query: Annotated[
        str | None,
        typer.Option(metavar="SQL", help="Or a query: over every crawl, unless one is named."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option("--format", "-f", help="What to write. Default: by the suffix of --to."),
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="A SQL condition on the rows.")
    ] = None,
    rows: Annotated[
        str | None, typer.Option(help="current, crawl, changed, latest or all.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns, in order. Default: all.")
    ] = None,
    join: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Makes each list one text, with this.")
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A setting of the format.")
    ] = None,
    crawl: Annotated[str | None, crawl_option("Which crawl of the job.")] = None,
) -> None:
    """Deliver a crawl's tables: the job's exports again, or an item, table or query to a path.

    Example: crawl export shop
    Example: crawl export shop --item product --where "price < 10" --to cheap.xlsx
    """
    from crawl_assets.export.publish import publish
    from crawl_assets.export.rows import follows_dataset, spans_crawls
    from crawl_assets.store.context import open_context

    keys: dict[str, Any] = {"item": item, "table": table, "query": query, "format": format}
    keys |= {"where": where, "rows": rows, "options": _options(option), "join": join}
    keys["columns"] = columns and [name.strip() for name in columns.split(",")]
    keys = {name: value for name, value in keys.items() if value is not None}
    if keys and to is None:
        raise InputError("Say where the export goes, as in --to out.csv")
    chosen, job = _choose(home, source, crawl)
    if query is not None:
        keys = _query_keys(keys, is_one_crawl=bool(crawl) or source == chosen.crawl)
    exports = job.exports if to is None else [_one_off(job, to, keys)]
    if crawl or source == chosen.crawl:  # that crawl is wanted, and not the job's dataset
        if to is None:
            chosen.require_tables()
        exports = [one.model_copy(update={"rows": one.rows or "crawl"}) for one in exports]
    # No rows must not take the place of a good export. `changes` outlives eviction.
    if not all(e.table == "changes" or spans_crawls(e) or follows_dataset(e) for e in exports):
        chosen.require_tables()
    if not exports:
        raise InputError(f"Job {job.name} has no exports. Try --table pages --to pages.csv")
    # Like a crawl's own ending, this never puts half a crawl in place of the last good one.
    if to is None and not _is_whole(home, chosen):
        raise InputError(
            f"{chosen.crawl} is {chosen.state}, so the job's exports stay as they are. "
            "To take what it has, use --to."
        )
    with (
        report.running(home, chosen.crawl) as lines,
        open_context(home, chosen, lines) as context,
    ):
        context.job = job
        for done in publish(context, exports):
            count = counted(done["rows"], "row")
            typer.echo(f"{done['to']}: {count} of {done['table']}, {done['bytes']:,} bytes")
            if "warning" in done:
                report.warn(done["to"], done["warning"])


def _options(pairs: list[str] | None) -> dict[str, str] | None:
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"--option takes NAME=VALUE, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in pairs) if pairs else None


def _is_whole(home: OpenHome, crawl: "Crawl") -> bool:
    """Done, or stopped only while it was exporting."""
    from crawl_assets.store.tables.store import is_compacted

    is_open = crawl.finished_at is None
    return crawl.state == "done" or (is_open and is_compacted(home, crawl.crawl))


def _choose(home: OpenHome, source: str | None, name: str | None) -> tuple["Crawl", "Job"]:
    from crawl_assets.store.job_versions import load_version

    ledger, job, job_name = home.ledger, None, source
    if source and source.lower().endswith(JOB_SUFFIXES):
        job = load_job(Path(source))
        job_name = job.name
    elif source and "." in source and name is None:  # no job's name has a dot
        name, job_name = source, None
    crawls = [ledger.crawls.get(name)] if name else ledger.crawls.all(job=job_name)
    if not crawls:
        of_job = f" of a job named {job_name!r}" if job_name else ""
        raise InputError(f"There is no crawl{of_job} to export. `crawl status` lists them.")
    chosen = next((crawl for crawl in crawls if _is_whole(home, crawl)), crawls[0])
    if job_name not in (None, chosen.job):
        raise InputError(f"{chosen.crawl} is a crawl of {chosen.job}, not of {job_name}.")
    return chosen, job or load_version(ledger, chosen.version)


def _query_keys(keys: dict[str, Any], *, is_one_crawl: bool) -> dict[str, Any]:
    import duckdb

    from crawl_assets.export.queries import blaming_query

    if clash := keys.keys() & {"item", "table", "where", "rows"}:
        raise InputError(f"--query cannot go with --{min(clash)}.")
    with blaming_query("--query: "):
        statements = duckdb.extract_statements(keys["query"])
    if [statement.type.name for statement in statements] != ["SELECT"]:
        raise InputError("--query must be one SELECT statement.")
    raw = keys["query"].encode()
    ends = [place for place, _ in duckdb.tokenize(keys["query"]) if raw[place : place + 1] == b";"]
    query = raw[: ends[0]].decode() if ends else keys["query"]
    return keys | {"query": query, "rows": "crawl" if is_one_crawl else "all"}


def _one_off(job: "Job", to: str, keys: dict[str, Any]) -> "Export":
    from pydantic import ValidationError

    from crawl_assets.export.rows import QueryExport
    from crawl_assets.jobs.exports import Export, find_exporter

    if to.strip() in ("", "-"):
        raise InputError("--to must name a file. To print rows, use `crawl sql`.")
    if "://" not in to:  # a path on the command line starts from here, not from the job's folder
        to = os.path.join(os.getcwd(), os.path.expanduser(to))
    kind = QueryExport if "query" in keys else Export
    draft = kind.model_construct(to=to, **keys)
    if not keys.keys() & {"item", "table", "query"} and len(job.items) == 1 and draft.format_name:
        has_default = find_exporter(draft.format_name).default_table
        draft = draft if has_default else draft.model_copy(update={"item": next(iter(job.items))})
    problems = []
    if draft.item and draft.item not in job.items:
        problems.append(f"--item: {unknown('item', draft.item, job.items)}")
    try:
        # As JSON, only its types are checked. The rest needs the job.
        checked = kind.model_validate_json(draft.model_dump_json(warnings=False))
        found = list(checked.problems(dict(job)))
    except ValidationError as failure:
        found = [(error["loc"], error["msg"]) for error in failure.errors()]
    for place, cause in found:
        flag = " ".join(map(str, place)).replace("options", "option", 1)
        problems.append(f"--{flag}: {cause}" if place else "Give --item, --table or --query.")
    if problems:
        raise InputError("\n".join(problems))
    return checked
