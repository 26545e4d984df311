"""`crawl entity`: reading, correcting and exporting the entity graph."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from crawl_assets.app.cli.output import (
    FormatOption,
    ShapeOption,
    moment,
    print_object,
    print_query,
    print_rows,
)
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import (
    Limit,
    OpenHome,
    Reason,
    crawl_argument,
    crawl_option,
    job_option,
    to_option,
)
from crawl_assets.errors import InputError
from crawl_assets.export.values import visible
from crawl_assets.jobs.text import counted

entity = Commands(help="The people, organisations and places that pages name.")

Name = Annotated[str, typer.Argument(help="A name, kind:name or an id.")]


def _decided(number: int, what: str) -> None:
    print(f"{visible(what)}. To take it back: crawl entity undo {number}")


@entity.command("list")
def list_entities(
    home: OpenHome,
    text: Annotated[str, typer.Argument(help="A part of a name.")] = "",
    kind: Annotated[
        str | None, typer.Option(help="Only this kind. Default: every kind but page.")
    ] = None,
    limit: Limit = 0,
    format: FormatOption = "table",
) -> None:
    """List entities, the most mentioned first.

    Example: crawl entity list doe --kind person
    """
    from crawl_assets.export.entities.lookup import listing, open_graph

    with open_graph(home) as db:
        print_query(listing(db, text, kind, limit or None), format)


@entity.command()
def show(
    home: OpenHome,
    name: Name,
    limit: Limit = 20,
    format: ShapeOption = "table",
) -> None:
    """Show an entity's names and why they are joined, its relations, and where it is mentioned.

    Example: crawl entity show 'Alex Doe'
    """
    from crawl_assets.export.entities.lookup import describe, find, open_graph

    with open_graph(home) as db:
        about = describe(db, find(db, name).entity, limit or None)
    if format == "json":
        print_object(about)
        return
    mentions = counted(about["mention_count"], "mention")
    print(visible(f"{about['name']} ({about['entity']}), {mentions}"))
    for part, rows in about.items():
        if rows and isinstance(rows, list):
            cut = f" (the first {limit}; --limit 0 shows all)" if len(rows) == limit else ""
            print(f"\n{part.title()}{cut}")
            print_rows(list(rows[0]), [tuple(row.values()) for row in rows])


@entity.command()
def merge(
    home: OpenHome,
    name: Name,
    others: Annotated[list[str], typer.Argument(help="The entities that join it.")],
    reason: Reason = "",
) -> None:
    """Make entities one. The first keeps its id and name.

    An id is the kind and the folded name, as in `person:alex doe`. It changes only when entities
    join or part, and the table `entity_ids` leads from an earlier id to the present one.

    Example: crawl entity merge Acme 'Acme Corporation'
    """
    from crawl_assets.export.entities import decisions

    number, kept = decisions.merge(home, [name, *others], reason)
    _decided(number, f"Merged into {kept}")


@entity.command()
def split(home: OpenHome, name: Name, reason: Reason = "") -> None:
    """Part a name from its entity. Only a later merge joins it to another.

    Example: crawl entity split 'A. Doe'
    """
    from crawl_assets.export.entities import decisions

    number, alone = decisions.split(home, name, reason)
    _decided(number, f"{alone} now stands alone")


@entity.command()
def retract(
    home: OpenHome,
    job: Annotated[str | None, job_option("A job, with its later crawls.")] = None,
    crawl: Annotated[str | None, crawl_option("One crawl.")] = None,
    url: Annotated[str | None, typer.Option(help="A page, in later crawls too.")] = None,
    reason: Reason = "",
) -> None:
    """Take what a job, crawl or page said out of the graph. Options narrow each other.

    Example: crawl entity retract --url https://example.com/spoof --reason satire
    """
    from crawl_assets.export.entities import decisions

    given = {"job": job, "crawl": crawl, "url": url}
    if not (scope := {key: value for key, value in given.items() if value is not None}):
        raise InputError("Say what to retract, with --job, --crawl or --url.")
    number, mentions, relations = decisions.retract(home, scope, reason)
    _decided(
        number, f"Retracted {counted(mentions, 'mention')} and {counted(relations, 'relation')}"
    )


@entity.command("decisions")
def list_decisions(home: OpenHome, format: FormatOption = "table") -> None:
    """List every merge, split and retraction.

    Example: crawl entity decisions --format json
    """
    from crawl_assets.export.entities.decisions import subject_of

    rows = [
        (
            one.id,
            moment(one.made_at),
            one.action,
            subject_of(one.about),
            one.note,
            one.undone_at is not None,
        )
        for one in home.ledger.entity_decisions.all()
    ]
    print_rows(["decision", "made_at", "action", "about", "reason", "undone"], rows, format)


@entity.command()
def undo(
    home: OpenHome, number: Annotated[int, typer.Argument(help="From `crawl entity decisions`.")]
) -> None:
    """Take a decision back.

    Example: crawl entity undo 3
    """
    from crawl_assets.export.entities import decisions

    undone = decisions.undo(home, number)
    print(visible(f"Undid: {undone.action} {decisions.subject_of(undone.about)}"))


@entity.command()
def rebuild(
    home: OpenHome,
    crawls: Annotated[
        list[str] | None, crawl_argument("Default: each job's newest that is done.")
    ] = None,
) -> None:
    """Read crawls again, so that their text is linked to names that have become known since.

    Example: crawl entity rebuild news.20261225T040000Z
    """
    from crawl_assets.export.derived.build import build_alone
    from crawl_assets.export.derived.registry import derived_named
    from crawl_assets.store.context import open_context
    from crawl_assets.store.job_versions import load_version
    from crawl_assets.store.journal.events import Journal
    from crawl_assets.store.tables.snapshot import publish_snapshot

    graph = derived_named("entity_graph")
    ledger = home.ledger
    newest = {one.job: one for one in reversed(ledger.crawls.all(states=["done"]))}
    named = [home.ledger.crawls.named_or_newest(name) for name in crawls or ()]
    chosen = [
        one for one in named or newest.values() if graph.is_used(load_version(ledger, one.version))
    ]
    if len(chosen) < max(len(named), 1):
        raise InputError("Only a crawl whose job has entity fields or `graph` can be rebuilt.")
    for one in chosen:
        with open_context(home, one, Journal("entity", "entity", home.lake.free_bytes)) as context:
            counts = build_alone(context, graph) or {}
        publish_snapshot(home)
        print(f"{one.crawl}: " + ", ".join(f"{n:,} {word}" for word, n in counts.items()))


@entity.command()
def export(
    home: OpenHome,
    to: Annotated[Path, to_option("A .graphml file, or a folder for Parquet.", "PATH")],
    format: Annotated[
        Literal["graphml", "parquet"] | None,
        typer.Option("--format", "-f", help="What to write, if the path does not say."),
    ] = None,
    job: Annotated[str | None, job_option("Only what this job said.")] = None,
) -> None:
    """Write the graph as GraphML, or as nodes.parquet and edges.parquet.

    Example: crawl entity export --to news.graphml
    """
    from crawl_assets.export.atomic_write import replacing
    from crawl_assets.export.entities.lookup import open_graph
    from crawl_assets.export.formats.graph import write_graph
    from crawl_assets.store.warehouse import literal

    if format is None and to.suffix.lower() not in ("", ".graphml"):
        raise InputError(f"{to} is neither a .graphml file nor a folder, so give --format.")
    is_folder = format == "parquet" if format else not to.suffix
    with open_graph(home) as db:
        if job is not None:
            home.ledger.jobs.require(job)
        relations = "FROM relations" + (f" WHERE job = {literal(job)}" if job else "")
        try:
            with replacing(to.expanduser(), lambda: None, is_folder=is_folder) as draft:
                nodes, edges = write_graph(db, job, relations, draft, lambda: None)
        except InputError as error:
            raise InputError(f"Cannot write {to}: {error}.") from None
    print(f"{to}: {counted(nodes, 'node')} and {counted(edges, 'edge')}")
