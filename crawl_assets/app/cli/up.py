"""`crawl up`: Dagster's UI and daemon, and the HTTP API. `crawl serve`: the API alone."""

from typing import Annotated, Literal

import typer


def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port.")] = 3000,
    api_port: Annotated[int, typer.Option(min=1, max=65535, help="The API's port.")] = 3001,
    metrics_addr: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Serve all runs' metrics here, with no token."),
    ] = None,
    nightly_at: Annotated[
        str | None,
        typer.Option(metavar="HH:MM", help="When the targets are crawled. Default: 04:00."),
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The zone of that time. Default: UTC.")
    ] = None,
    role: Annotated[
        Literal["control", "worker"] | None,
        typer.Option(help="In a fleet. The control node has the UI, the API and the daemon."),
    ] = None,
    slots: Annotated[int, typer.Option(min=1, max=128, help="A worker's groups at once.")] = 4,
    name: Annotated[
        str | None, typer.Option(help="The node's name in `crawl nodes`. Default: HOST:HOME.")
    ] = None,
) -> None:
    """Run unattended: Dagster's UI and daemon, and the HTTP API, on loopback, until Ctrl-C.

    Dagster's services are restarted when they exit, and log to `logs/` in the home. Crawls that are
    running when it stops go on at its next start.

    Example: crawl up --nightly-at 02:30 --timezone Europe/Paris
    """
    import os

    from crawl_assets.app.cli.serving import run_all, work

    # Before the settings are read. Dagster's processes get them there, as under `dagster dev`.
    for variable, value in (("CRAWL_NIGHTLY_AT", nightly_at), ("CRAWL_NIGHTLY_TIMEZONE", timezone)):
        if value is not None:
            os.environ[variable] = value
    if role == "worker":
        work(slots, name, metrics_addr)
    else:
        run_all(port, api_port, metrics_addr, is_control=role == "control", name=name)


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The API's port.")] = 3001,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, add TLS.")
    ] = "127.0.0.1",
) -> None:
    """Serve the HTTP API and its pages alone, beside a Dagster deployment of your own.

    Example: crawl serve --port 3001
    """
    from crawl_assets.app.cli.serving import serve_api

    serve_api(host, port)
