"""`crawl up`: Dagster's UI and daemon."""

from typing import Annotated

import typer


def up(port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port.")] = 3000) -> None:
    """Serve Dagster's UI and run its daemon, on loopback, until Ctrl-C.

    Example: crawl up --port 3000
    """
    import os
    import sys

    from crawl_assets.instance.files import packaged, prepare_dagster_home
    from resources.home import open_home

    with open_home() as home:
        settings = {
            "CRAWL_HOME": str(home.path),
            "DAGSTER_HOME": str(prepare_dagster_home(home.path)),
        }
    command = ["-m", "dagster", "dev", "-h", "127.0.0.1", "-p", str(port)]
    command += ["-w", str(packaged("workspace.yaml"))]
    os.execve(sys.executable, [sys.executable, *command], os.environ | settings)
