"""Every file of the reference."""

from collections.abc import Callable, Iterator
from pathlib import Path

from crawl_assets.jobs.schema import schema_text
from docs.generate import (
    api,
    commands,
    definitions,
    job,
    limits,
    metrics,
    python,
    tables,
    variables,
)

FOLDER = Path(__file__).parents[1] / "reference"
MARK = "<!-- Generated from the code by `python -m docs.generate`. Edit the source, not this. -->"
PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "api.md": api.page,
    "commands.md": commands.page,
    "dagster.md": definitions.page,
    "job.md": job.page,
    "limits.md": limits.page,
    "metrics.md": metrics.page,
    "python.md": python.page,
    "tables.md": tables.page,
    "variables.md": variables.page,
}
FILES = [*PAGES, "job.schema.json"]


def text_of(name: str) -> str:
    if name not in PAGES:
        return schema_text()
    return "\n\n".join(filter(None, [MARK, *PAGES[name]()])) + "\n"
