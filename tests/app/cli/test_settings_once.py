"""A command reads its environment once, whichever parts of the program it reaches."""

import pytest
from typer.testing import CliRunner

from crawl_assets import settings
from crawl_assets.app.cli.main import app


@pytest.mark.parametrize("words", ["status", "storage --budget 1GB", "reset --yes", "evict"])
def test_a_command_reads_its_settings_once(words, tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWL_HOME", str(tmp_path / "home"))
    asked, variable = [], settings.variable
    monkeypatch.setattr(settings, "variable", lambda name: asked.append(name) or variable(name))
    assert CliRunner().invoke(app, words.split()).exit_code == 0
    assert asked.count("home") == 1

    monkeypatch.setenv("CRAWL_HOME", "elsewhere")
    assert settings.read_settings().home == "elsewhere"
