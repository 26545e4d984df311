"""`crawl plan`: what applying a job would change, and what each change costs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from crawl_assets.app.cli.output import ShapeOption, print_object
from crawl_assets.app.cli.parser.options import JobFile, OpenHome, load_job
from crawl_assets.app.cli.terminal import printable, warn
from crawl_assets.jobs.text import counted

if TYPE_CHECKING:
    from crawl_assets.engine.apply.difference import Change
    from crawl_assets.engine.apply.plan import Affected, Plan

MAX_CRAWLS_SHOWN = 5
_URLS = {"drop": "dropped", "keep": "kept", None: "needs on_change.urls"}
_RECORDS = {
    "keep": "kept",
    "discard": "discarded",
    "extract": "extracted again",
    None: "needs on_change.records",
}


def plan(home: OpenHome, job_file: JobFile, format: ShapeOption = "table") -> None:
    """Show how a job differs from the registered one, and what each change costs.

    It changes nothing.

    Example: crawl plan news.yaml
    """
    from crawl_assets.engine.apply.plan import make_plan

    job = load_job(job_file)
    with home.duckdb() as db:
        made = make_plan(home, db, job, warn)
    if format == "json":
        print_object(_as_object(made))
        return
    print_plan(made, job_file.name)
    if any(made.refusals()):
        print("`crawl apply` would refuse this until `on_change` says what to do.")


def _as_object(made: "Plan") -> dict[str, Any]:
    def listed(changes: "list[Change]") -> list[dict[str, Any]]:
        return [{"key": one.key, "change": one.text, "cost": one.cost} for one in changes]

    unfinished = [
        {"crawl": one.crawl.crawl, "state": one.crawl.state, "changes": listed(one.changes)}
        | {"new_seeds": len(one.seeds), "urls": one.urls, "records": one.records}
        for one in made.affected
    ]
    return {
        "job": made.job.name,
        "base": made.base,
        "registered": made.is_registered,
        "changes": listed(made.changes),
        "unfinished": unfinished,
        "stale": made.stale,
        "refusals": list(made.refusals()),
    }


def print_plan(made: "Plan", file_name: str) -> None:
    for line in _lines(made, file_name):
        print(printable(line))


def _change_lines(changes: "list[Change]") -> Iterator[str]:
    width = min(max((len(change.key) for change in changes), default=0), 40)
    for change in changes:
        yield f"  {'costly' if change.cost else 'free':6}  {change.key:{width}}  {change.text}"


def _lines(made: "Plan", file_name: str) -> Iterator[str]:
    name = made.job.name
    if made.base is None:
        yield f"{name} is a new job."
    else:
        which = "registered" if made.is_registered else "last run"
        count = counted(len(made.changes), "change") if made.changes else "no changes"
        yield f"{name}: {count} from the version that was {which} ({made.base})."
    yield from _change_lines(made.changes)
    for one in made.affected:
        if one.changes or len(one.seeds):
            yield from _affected_lines(made, one)
    if made.stale:
        total = sum(sum(records.values()) for records in made.stale.values())
        crawls = counted(len(made.stale), "finished crawl")
        yield f"Stale until extracted again: {counted(total, 'record')} of {crawls}."
        for crawl, records in list(made.stale.items())[:MAX_CRAWLS_SHOWN]:
            items = ", ".join(f"{number:,} {item}" for item, number in records.items())
            yield f"  {items}: crawl extract {file_name} --crawl {crawl}"


def _affected_lines(made: "Plan", one: "Affected") -> Iterator[str]:
    crawl, on_change = one.crawl, made.job.on_change
    when = "at its next level" if crawl.state == "running" else "when it is resumed"
    yield f"{crawl.crawl} is {crawl.state}, and takes this version {when}."
    if one.changes != made.changes:
        yield f"  From its own version ({crawl.version}):"
        yield from _change_lines(one.changes)
    if len(one.seeds):
        yield f"  {counted(len(one.seeds), 'new seed')}: added"
    if one.costs("urls"):
        yield f"  {counted(one.urls, 'queued URL')} outside the new scope: {_URLS[on_change.urls]}"
    for item, number in one.records.items():
        yield f"  {counted(number, 'record')} of {item}: {_RECORDS[on_change.records]}"
