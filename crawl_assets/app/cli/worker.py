"""`crawl worker`: fetching for somebody else's crawls. It needs no home."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.terminal import say

if TYPE_CHECKING:
    from crawl_assets.fetch.remote.worker import Worker

TERMINAL_SECONDS, LOG_SECONDS = 0.5, 10.0
_CLEAR_LINE = "\r\x1b[K"


def worker(
    server: Annotated[str, typer.Option(metavar="URL", help="The address of the server's API.")],
    token_file: Annotated[
        Path, typer.Option(metavar="FILE", help="Holds the token. Only you may be able to read it.")
    ] = Path("~/.config/crawl-assets/worker.token"),
    batch: Annotated[int, typer.Option(min=1, max=256, help="Most requests at once.")] = 64,
    lease: Annotated[
        int, typer.Option(min=1, max=300, help="Seconds that claims outlast this worker's death.")
    ] = 300,
    allow_address: Annotated[
        list[str] | None,
        typer.Option(metavar="NETWORK", help="A private network that it may reach."),
    ] = None,
    allow_http: Annotated[
        bool, typer.Option("--allow-http", help="Use plain HTTP to a server beyond loopback.")
    ] = False,
    ca_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="More certificate authorities to trust.")
    ] = None,
) -> None:
    """Fetch pages for a server's crawls, until Ctrl-C. Enter pauses and resumes.

    SIGUSR1 pauses it too, and SIGUSR2 resumes. Ctrl-C delivers what it holds, and a second one
    hands back what is in flight. It reaches only public addresses, whatever the job trusts.

    Example: crawl worker --server https://crawl.example --token-file worker.token
    """
    import uvloop

    from crawl_assets.fetch.remote.worker import Worker
    from crawl_assets.sdk import Server, read_token
    from crawl_assets.web.http import AddressGuard

    token, networks = read_token(token_file.expanduser()), allow_address or []

    async def work() -> None:
        async with Server(
            server, token, allow_http=allow_http, allow_addresses=networks, ca_file=ca_file
        ) as connection:
            guard = AddressGuard((), networks)
            await connection.wait_for_offers(0)
            say(f"Working for {server} as process {os.getpid()}. Ctrl-C stops it.")
            await _attend(
                Worker(connection, guard, batch=batch, lease=lease, ca_file=ca_file, say=_say)
            )

    uvloop.run(work())


def _say(text: str) -> None:
    if sys.stderr.isatty():
        sys.stderr.write(_CLEAR_LINE)
    say(text)


def _status(worker: "Worker", state: str | None = None) -> str:
    counts, doing = worker.counts, "working" if worker.held else "waiting"
    state = state or ("stopping" if worker.is_stopping else "paused" if worker.is_paused else doing)
    return (
        f"{state}: {worker.held} in hand, {counts['completed']:,} completed, {counts['failed']:,} "
        f"failed, {counts['stale']:,} stale, {counts['bytes'] / 2**20:,.1f} MiB sent"
    )


async def _attend(worker: "Worker") -> None:
    """Run it, with its progress on stderr and its controls on signals and the Enter key."""
    import asyncio

    loop, is_terminal = asyncio.get_running_loop(), sys.stderr.isatty()

    def pause(is_paused: bool) -> None:
        worker.pause(is_paused)
        _say("Paused. It delivers what it holds, and claims no more." if is_paused else "Resumed.")

    def stop() -> None:
        if worker.held and not worker.is_stopping:
            _say("Finishing what it holds. Ctrl-C again hands that back.")
        worker.stop()

    def on_key() -> None:
        with suppress(OSError):
            if os.read(0, 1024):
                return pause(not worker.is_paused)
        loop.remove_reader(0)
        return None

    loop.add_signal_handler(signal.SIGUSR1, pause, True)
    loop.add_signal_handler(signal.SIGUSR2, pause, False)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop)
    with suppress(OSError):
        if os.tcgetpgrp(0) == os.getpgrp():  # in the background, reading would suspend it
            loop.add_reader(0, on_key)
    running, shown = asyncio.ensure_future(worker.run()), ""
    every = TERMINAL_SECONDS if is_terminal else LOG_SECONDS
    while not (await asyncio.wait([running], timeout=every))[0]:
        if is_terminal:
            print(_CLEAR_LINE + _status(worker), end="", file=sys.stderr, flush=True)
        elif shown != (shown := _status(worker)):
            say(shown)
    _say(_status(worker, "stopped"))
    running.result()
