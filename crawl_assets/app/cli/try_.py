"""`crawl try`: one page's records, and where each value came from."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawl_assets.app.cli.output import ShapeOption, print_object, print_rows
from crawl_assets.app.cli.parser.options import JobFile, load_job, names_a_file, open_home
from crawl_assets.app.cli.terminal import printable
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.values import as_json, as_text

if TYPE_CHECKING:
    from crawl_assets.extract.page import Page
    from crawl_assets.jobs.model import Job
    from crawl_assets.web.urls import Link

MOST_SHOWN = 20
VALUE_CHARS = 100


def try_(
    job_file: JobFile,
    target: Annotated[
        str, typer.Argument(metavar="URL|FILE", help="The page, or a saved copy of it.")
    ],
    url: Annotated[
        str | None, typer.Option(help="A file's URL. Without it, every `match` is taken as met.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Fetch, even if there is a copy.")] = False,
    post: Annotated[str | None, typer.Option(metavar="JSON", help="A body to POST.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every record and link, with whole values.")
    ] = False,
    format: ShapeOption = "table",
) -> None:
    """Show one page's records, and where each value came from. It starts no crawl.

    It reads the archive's copy if there is one. Otherwise it fetches the page with the job's
    settings and login, and stores nothing. Scope and pipelines are not applied.

    Example: crawl try shop.yaml https://shop.example.com/p/1
    """
    from crawl_assets.extract.trial.account import account_of
    from crawl_assets.extract.trial.saved import saved_page

    job = load_job(job_file)
    topics, urls = _topics_of(job), job.url_rules()
    if is_file := names_a_file(target):
        if fresh or post:
            raise InputError(f"--fresh and --post go with a URL, and {target} is a file.")
        page, source = saved_page(Path(target), job, url and urls.typed(url).url), target
    elif url:
        raise InputError(f"--url goes with a file, and {target} is none.")
    else:
        page, source = _page_at(job, urls.typed(target), post, fresh)
    if not 200 <= page.status < 300:
        raise CrawlError(f"{page.url} answered {page.status}, and only a 2xx page is read.")
    has_url = bool(url) or not is_file
    account = {"url": page.url, "source": source}
    account |= account_of(job, page, has_url=has_url, topics=topics)
    if format == "json":
        print_object(account)
        return
    if not has_url:
        _line(
            f"{source}, read as {page.url} with every `match` taken as met. --url says otherwise."
        )
    else:
        _line(f"{page.url}, from {source}")
    _print(account, job, None if everything else MOST_SHOWN)


def _topics_of(job: "Job") -> dict[str, str]:
    from crawl_assets.jobs.records import topics_named

    if not topics_named(job):  # a saved page needs no home
        return {}
    from crawl_assets.store.job_versions import topic_models

    with open_home(create=False) as home:
        return topic_models(home.ledger, job)


def _page_at(job: "Job", link: "Link", post: str | None, fresh: bool) -> tuple["Page", str]:
    from crawl_assets.extract.page import Page
    from crawl_assets.jobs.posts import PostSeed, body_text

    if post is None:
        typed = job.url_rules().typed
        seeds = (seed for seed in job.start if isinstance(seed, PostSeed))
        post = next((body_text(s.post) for s in seeds if typed(s.url) == link), None)
    else:
        try:
            post = body_text(json.loads(post))
        except (ValueError, RecursionError) as error:
            raise InputError(f"--post is not JSON: {error}") from None
    with open_home() as home:
        if not fresh and home.ledger.crawls.all():
            from crawl_assets.extract.trial.copies import Copies

            with home.duckdb() as db:
                if found := Copies(home, db, job).find(link, post):
                    return found[0], f"the lake's copy in {found[1]}"
        from crawl_assets.fetch.single import fetch_one

        return Page(**fetch_one(home, job, link, post)._asdict()), "the site"


def _line(text: str = "") -> None:
    typer.echo(printable(text).encode(errors="backslashreplace"))


def _print(account: dict[str, Any], job: "Job", most: int | None) -> None:
    from crawl_assets.store.tables.outcomes import REASONS

    if problem := account["problem"]:
        _line(f"Problem: {problem}. {REASONS.get(problem, '')}")
    for topic, score in account["topics"].items():
        _line(f"Topic {topic}: the page scores {score:.2f}")
    for kind in ("records", "rejects"):
        for record in account[kind][:most]:
            missing = ", ".join(record.get("missing", ()))
            verdict = f"REJECTED ({record['reason']})" if kind == "rejects" else ""
            verdict += f", with no {missing}" if missing else ""
            _line(f"\n{record['item']}: {verdict or record['key']}")
            print_rows(
                ["field", "value", "found by", "from"], _fields(record, most and VALUE_CHARS)
            )
        _more(account[kind], most, kind)
    for item, why in account["no_record"].items():
        _line(f"\n{item}: no record, since {why}.")
    if not job.items:
        _line("\nThe job has no items.")
    if document := account["document"]:
        size = f"{len(document['markdown']):,} characters in {document['chunks']:,} chunks"
        _line(f"\ndocument: {document['title']} ({document['language']}), {size}")
        if not most:
            _line(document["markdown"])
    others = "".join(f", {n:,} not ({why})" for why, n in account["links_not_followed"].items())
    _line(f"\nlinks: {len(account['links']):,} to follow if in scope{others}")
    for link in account["links"][:most]:
        notes = [f"{name} {as_json(link[name])}" for name in ("post", "carry") if link[name]]
        notes += ["pagination"] * link["pagination"] + [link["kind"]] * (link["kind"] != "page")
        _line("  " + "  ".join([link["url"], *notes]))
    _more(account["links"], most, "links")


def _more(entries: list[Any], most: int | None, what: str) -> None:
    if most and len(entries) > most:
        _line(f"… and {len(entries) - most:,} more {what}. --all shows them.")


def _fields(record: dict[str, Any], width: int | None) -> Iterator[list[str]]:
    def cut(text: str) -> str:
        return text[: width - 1] + "…" if width and len(text) > width else text

    values, origins, errors = record["values"], record["origins"], record["errors"]
    for name in {**values, **origins, **errors}:  # the last two also name nested fields
        value, origin, way, source = as_text(values.get(name)), origins.get(name), "", ""
        if origin:
            way, source = origin["way"], origin["query"]
            if name not in values:
                value = origin["raw"]
            elif origin["raw"] and not value.startswith(origin["raw"]):
                source += f"  {cut(origin['raw'])!r}"
        elif name not in errors and values[name] in (None, []):
            way = "(not found)"
        if error := errors.get(name):
            way, source = way or "(error)", f"{source}  {cut(error['raw'])!r}: {error['cause']}"
        yield [name, cut(value), way, source.strip()]
