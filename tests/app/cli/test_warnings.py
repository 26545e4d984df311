from typing import get_args

import pytest

from crawl_assets.app.cli.live.progress import Style
from crawl_assets.app.cli.live.reporting import Report
from crawl_assets.engine.running import Run
from crawl_assets.store.home import open_home


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "_pass_on", lambda *_: None)  # spares the process of Dagster's run
    with open_home(tmp_path / "home") as home:
        yield home


@pytest.mark.parametrize("style", get_args(Style))
def test_every_warning_is_printed_once(home, capsys, style):
    report = Report("import", style)
    report.warn("damage", "Before the start.")
    with report.running(home) as journal:
        report.warn("damage", "Of the command.")
        journal.warn("out.csv", "Of the work.")
    report.warn("dagster", "After the end.")
    said = capsys.readouterr().err
    for text in ("Before the start.", "Of the command.", "Of the work.", "After the end."):
        assert said.count(text) == 1
        assert (f"Warning: {text}" in said) == (style != "json")


def test_a_wait_that_the_progress_shows_is_not_said_again(home, capsys):
    with Report("crawl", "brief").running(home) as journal:
        journal.progress.waiting = "Waiting for workers."
        journal.warn("workers", "Waiting for workers.")
    assert capsys.readouterr().err == "Waiting for workers.\n"
