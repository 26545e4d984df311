"""How a long command reports while it works, and how Ctrl-C stops it."""

import json
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crawl_assets.app.cli.terminal import say

if TYPE_CHECKING:
    from crawl_assets.store.journal.events import Journal, Line
    from crawl_assets.store.journal.progress import Progress


BRIEF_SECONDS = 60

Style = Literal["text", "brief", "json", "none"]
ProgressOption = Annotated[
    Style | None,
    typer.Option(help="Progress on stderr: by default text on a terminal, else brief."),
]


def _status(progress: "Progress") -> str:
    if progress.waiting:
        return progress.waiting
    failed = progress.counts["fetch_failed"]
    return (
        f"level {progress.level} {progress.phase:<7}  {progress.done:,}/{progress.total:,} URLs  "
        f"{progress.rate:,.1f}/s  {progress.all_inflight} in flight  {failed:,} failed  "
        f"{progress.counts['rows']:,} records  {progress.elapsed:.0f} s"
    )


@contextmanager
def _live(progress: "Progress") -> Iterator[None]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    def draw() -> Group:
        bar = ProgressBar(max(progress.total, 1), progress.done, width=60)
        return Group(Text(_status(progress), no_wrap=not progress.waiting), bar)

    with Live(console=Console(stderr=True), get_renderable=draw, transient=True):
        yield


@contextmanager
def showing(journal: "Journal", style: Style) -> Iterator[None]:
    def as_text(line: "Line") -> None:
        if line["event"] in ("phase", "tick") or journal.progress.waiting:
            say(_status(journal.progress))

    said_at, said = time.monotonic(), ""

    def briefly(line: "Line") -> None:
        nonlocal said_at, said
        waiting = journal.progress.waiting
        is_due = line["event"] == "tick" and time.monotonic() - said_at >= BRIEF_SECONDS
        if is_due or waiting not in ("", said):
            said_at, said = time.monotonic(), waiting
            say(_status(journal.progress))

    if style == "text" and sys.stderr.isatty():
        with _live(journal.progress):
            yield
        return
    if style == "json":
        journal.sinks.append(lambda line: say(json.dumps(line)))
    elif style != "none":
        journal.sinks.append(as_text if style == "text" else briefly)
    yield


@contextmanager
def stopping_on_signals(progress: "Progress") -> Iterator[None]:
    signals = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: progress.request_stop()) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, before, strict=True):
            signal.signal(number, handler)
