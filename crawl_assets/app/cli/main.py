"""Where the `crawl` command starts."""

import sys
from typing import Annotated

import typer

from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.root import Root
from crawl_assets.app.cli.terminal import INTERRUPTED, say
from crawl_assets.errors import for_user
from crawl_assets.processes import tune_process
from crawl_assets.settings import read_settings, settings_read_once

app = Commands(
    cls=Root,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"crawl-assets {version('crawl-assets')}")
        raise typer.Exit


@app.callback()
def crawl(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A fast, polite web crawler built on Dagster. Start with: crawl run https://example.com/"""
    context.with_resource(settings_read_once())


def main() -> None:
    tune_process()
    try:
        app(prog_name="crawl")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if read_settings().debug:
            raise
        failure = for_user(error)
        say(f"Error: {failure}")
        sys.exit(failure.exit_code)
