"""The one way in which a long command reports: on stderr, to a file, to Prometheus and Dagster.

def evict(report: Annotated[Report, reported_as("evict")], home: OpenHome) -> None:
    ...  # check the input; report.warn(name, text) for what is passed over
    with report.running(home, crawl) as lines, lines.phase("evict"):
        ...  # the work, which calls lines.progress.check() and lines.emit("item", ...)
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.live.progress import ProgressOption, Style, showing, stopping_on_signals
from crawl_assets.app.cli.parser.given import Given
from crawl_assets.app.cli.terminal import INTERRUPTED, say, warn
from crawl_assets.errors import InputError

if TYPE_CHECKING:
    from crawl_assets.engine.running import Run
    from crawl_assets.store.home import Home
    from crawl_assets.store.journal.events import Journal, Line


MAX_WARNINGS = 1000

JournalOption = Annotated[
    Path | None,
    typer.Option("--journal", metavar="FILE", help="Append the journal to this file, live."),
]
MetricsOption = Annotated[
    str | None,
    typer.Option("--metrics-addr", metavar="HOST:PORT", help="Serve metrics to Prometheus."),
]


class _JournalFile:
    """Each line is one appending write, so several commands can share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.expanduser()
        self.fault: str | None = None
        try:
            self._file = path.open("ab", buffering=0)
        except OSError as error:
            raise InputError(f"--journal {path} cannot be written: {error.strerror}.") from error
        # A full disk may have cut the last line short. A pipe has no last line.
        with suppress(OSError):
            if path.is_file() and path.stat().st_size:
                with path.open("rb") as earlier:
                    earlier.seek(-1, os.SEEK_END)
                    self._file.write(b"" if earlier.read() == b"\n" else b"\n")

    def __call__(self, line: "Line") -> None:
        try:
            self._file.write(json.dumps(line).encode() + b"\n")
        except OSError as error:
            self.fault = error.strerror

    def close(self) -> None:
        self._file.close()


class Report:
    def __init__(self, pipeline: str, style: Style | None) -> None:
        self.style: Style = style or ("text" if sys.stderr.isatty() else "brief")
        self.journal: Journal | None = None
        self.file: _JournalFile | None = None
        self._pipeline = pipeline
        self._has_started = False
        self._held: list[tuple[str, str]] = []
        self._warnings = 0

    def warn(self, name: str, text: str) -> None:
        """Reaches the journal even if given before it starts, and stderr in the chosen style."""
        self._warnings += 1
        if self._warnings > MAX_WARNINGS + 1:
            return
        if self._warnings > MAX_WARNINGS:
            text = f"There are more than {MAX_WARNINGS:,} warnings. The rest are not shown."
        if self.journal and self._has_started:
            self.journal.warn(name, text)
            return
        self._held.append((name, text))
        if self.style != "json":
            warn(text)

    def _say_warning(self, line: "Line") -> None:
        """Those that were held have been said, and the progress shows what the work waits for."""
        assert self.journal
        is_warning = line["event"] == "item" and line.get("status") == "skipped"
        if is_warning and self._has_started and line["error"] != self.journal.progress.waiting:
            warn(line["error"])

    def release_warnings(self) -> None:
        assert self.journal
        for name, text in self._held:
            self.journal.warn(name, text)
        self._held.clear()
        self._has_started = True

    def say_held_warnings(self) -> None:
        """They may explain why the work never started."""
        for _, text in self._held if self.style == "json" else ():
            warn(text)

    @contextmanager
    def attached(self, home: "Home", crawl: str | None = None) -> Iterator["Run"]:
        """For work that enters `journal.running()` itself. Ctrl-C and SIGTERM ask it to stop."""
        from crawl_assets.engine.running import Run

        run = Run(home, self._pipeline, crawl)
        journal = self.journal = run.journal
        journal.sinks += [self.file] if self.file else []
        journal.sinks += [] if self.style == "json" else [self._say_warning]
        journal.on_start.append(self.release_warnings)
        with stopping_on_signals(journal.progress):
            try:
                with showing(journal, self.style):
                    yield run
            finally:
                fault = run.close()
        if fault:
            self.warn("dagster", fault)
        if self.file and self.file.fault:
            self.warn("journal", f"{self.file.path} lacks some lines: {self.file.fault}.")

    @contextmanager
    def running(self, home: "Home", crawl: str | None = None) -> Iterator["Journal"]:
        """A whole run, from `start` to `end`. Dagster is told of the cells that it changes."""
        from crawl_assets.store.journal.progress import Stopped
        from crawl_assets.store.tables.snapshot import showing_in_snapshot

        with self.attached(home, crawl) as run:
            try:
                with showing_in_snapshot(home, is_command=True), run.journal.running():
                    yield run.journal
            except Stopped:
                say("Stopped. Run the same command again to complete it.")
                raise typer.Exit(INTERRUPTED) from None


@contextmanager
def reporting(
    pipeline: str,
    progress: ProgressOption = None,
    journal: JournalOption = None,
    metrics_addr: MetricsOption = None,
) -> Iterator[Report]:
    """Enter it before anything is changed: a busy port or a bad file is refused here."""
    report = Report(pipeline, progress)
    with ExitStack() as stack:
        if metrics_addr is not None:
            from crawl_assets.store.journal.metrics import Numbers, run_numbers, serving_metrics

            def read() -> Numbers:
                return run_numbers(report.journal) if report.journal else Numbers()

            stack.enter_context(serving_metrics(metrics_addr, read))
        if journal is not None:
            report.file = _JournalFile(journal)
            stack.callback(report.file.close)
        stack.callback(report.say_held_warnings)
        yield report


def reported_as(pipeline: str) -> Given:
    return Given(partial(reporting, pipeline))
