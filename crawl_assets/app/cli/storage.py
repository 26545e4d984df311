"""`crawl storage`: what the lake holds, and the limits on it."""

from typing import Annotated

import typer

from crawl_assets.app.cli.output import Format, FormatOption, print_rows
from crawl_assets.app.cli.parser.options import OpenHome
from crawl_assets.app.cli.terminal import warn
from crawl_assets.jobs.text import readable
from crawl_assets.settings import variable


def storage(
    budget: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The lake's budget, such as 50GB, or `none`.")
    ] = None,
    min_free: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The space that must stay free, or `auto`.")
    ] = None,
    format: FormatOption = "table",
) -> None:
    """Show the lake's use by kind and its growth a day, or set its limits.

    By default there is no budget, and an eighth of the volume stays free, up to 1 GiB. A crawl
    slows above 80% of the budget, pauses at 95%, and goes on at 91%. Requests under way finish, so
    a limit can be passed by that much.

    Example: crawl storage --budget 50GB
    """
    from crawl_assets.engine.retention.disk_reserve import room_to_work
    from crawl_assets.engine.retention.limits import parse_limit, set_limit
    from crawl_assets.store.home import home_path, open_home

    given = {"lake_budget": ("--budget", budget), "min_free": ("--min-free", min_free)}
    limits = {
        setting: parse_limit(text, option)
        for setting, (option, text) in given.items()
        if text is not None
    }
    with room_to_work(home_path()), open_home(create=bool(limits)) as home:
        for setting, size in limits.items():
            set_limit(home, setting, size)
            if getattr(home.settings, setting):
                warn(f"{variable(setting)} is set, and wins over this setting.")
        print_use(home, format)


def print_use(home: OpenHome, format: Format = "table") -> None:
    from crawl_assets.engine.retention.limits import measure
    from crawl_assets.engine.retention.usage import Use, lake_use

    uses = lake_use(home)
    if format != "table":
        print_rows(Use._fields, uses, format)
        return
    rooms = measure(home)
    rows = [
        (kind, files, readable(size), None if growth is None else readable(growth))
        for kind, files, size, growth in uses
    ]
    print_rows(["kind", "files", "size", "growth a day"], rows)
    print()
    for room in rooms:
        effect = ": crawls pause" if room.left <= 0 else ": crawls slow" if room.share < 1 else ""
        print(f"T{str(room)[1:]}{effect}.")
