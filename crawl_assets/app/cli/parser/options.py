"""What several commands take, spelt once, and how it is read."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawl_assets.app.cli.parser.completion import crawl_names, job_names
from crawl_assets.app.cli.parser.given import Given
from crawl_assets.errors import refusing

if TYPE_CHECKING:
    from crawl_assets.jobs.model import Job
    from crawl_assets.store.home import Home

JOB_SUFFIXES = (".yaml", ".yml", ".json")
CRAWL_OR_JOB = "A crawl, or a job for its newest."


_FILE_ENDINGS = (
    ".html", ".htm", ".pdf", ".doc", ".docx", ".ppt", ".pptx", ".xls", ".xlsx", ".odt", ".ods",
    ".odp", ".rtf", ".epub", ".md", ".txt", ".csv", ".tsv", ".json", ".xml",
    ".xhtml", ".gz",
)  # fmt: skip


def crawl_argument(more: str = "") -> Any:
    text = f"{CRAWL_OR_JOB} {more}".strip()
    return typer.Argument(metavar="CRAWL", help=text, autocompletion=crawl_names)


def crawl_option(help: str) -> Any:
    return typer.Option("--crawl", help=help, autocompletion=crawl_names)


def job_option(help: str) -> Any:
    return typer.Option("--job", help=help, autocompletion=job_names)


def to_option(help: str, metavar: str = "FILE") -> Any:
    return typer.Option("--to", "--output", "-o", metavar=metavar, help=help)


def open_home(*, create: bool = True) -> "AbstractContextManager[Home]":
    """Like `load_job`, it imports its module only when called, so that help does not wait."""
    from crawl_assets.store import home

    return home.open_home(create=create)


def load_job(path: Path) -> "Job":
    from crawl_assets.jobs import load

    return load.load_job(path)


@contextmanager
def _home_with_room() -> Iterator["Home"]:
    from crawl_assets.engine.retention.disk_reserve import room_to_work
    from crawl_assets.store.home import home_path

    with room_to_work(home_path()), open_home(create=False) as home:
        yield home


# A home that does not exist reads as empty. A command that makes one checks its input first.
OpenHome = Annotated["Home", Given(lambda: open_home(create=False))]
HomeWithRoom = Annotated["Home", Given(_home_with_room)]  # even on a full disk


JobFile = Annotated[Path, typer.Argument(metavar="JOB.yaml", help="The job file.")]
JobOrFile = Annotated[
    str, typer.Argument(metavar="JOB", help="A job's name, or its file.", autocompletion=job_names)
]
Limit = Annotated[int, typer.Option(min=0, max=10**15, help="The most rows to list, or 0 for all.")]
Reason = Annotated[
    str,
    typer.Option("--reason", metavar="TEXT", help="Why. It is kept with the change."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Drop = Annotated[
    list[str] | None,
    typer.Option(metavar="HISTORY", help="History that is to go as well: `changes` or `events`."),
]


def job_named(name_or_file: str) -> str:
    is_file = name_or_file.lower().endswith(JOB_SUFFIXES)
    return load_job(Path(name_or_file)).name if is_file else name_or_file


def names_a_file(target: str) -> bool:
    if "://" in target:
        return False
    # A mistyped file name must not be taken for a host and asked for.
    first, _, rest = target.partition("/")
    is_host = ("." in first.strip(".") or ":" in first or first == "localhost") and (
        bool(rest) or not first.lower().endswith(_FILE_ENDINGS)
    )
    return not is_host or Path(target).exists()


def hosts_named(names: list[str] | None) -> list[str]:
    from crawl_assets.web.urls import normal_host

    with refusing("--host: "):
        return [normal_host(name) for name in names or ()]
