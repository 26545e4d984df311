import pytest
from typer.testing import CliRunner

from crawl_assets.app.cli.entity import entity as commands


@pytest.fixture
def entity(crawler):
    """`crawl entity`, in this process. Gives its output, and raises its error."""

    def run(*arguments):
        result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run
