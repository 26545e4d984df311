"""Host names to addresses: looked up once, concurrently, and remembered for a while."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from ipaddress import ip_address
from itertools import chain, zip_longest

from cachetools import TTLCache

from crawl_assets.web.http.messages import LOCAL_ERRNOS, HttpFailure

Resolver = Callable[[str], Awaitable[list[str]]]

TTL_SECONDS = 300.0
MAX_NAMES = 20_000
MAX_LOOKUPS = 64


class Names:
    def __init__(self, resolver: Resolver | None) -> None:
        self._resolver = resolver or _ask_system
        self._known: TTLCache[str, list[str]] = TTLCache(MAX_NAMES, TTL_SECONDS)
        self._lookups: dict[str, asyncio.Task[list[str]]] = {}
        self._turns = asyncio.Semaphore(MAX_LOOKUPS)

    async def resolve(self, host: str) -> list[str]:
        """The addresses of `host` in the order to try them. A failure is not remembered."""
        with contextlib.suppress(ValueError):
            return [str(ip_address(host))]
        if addresses := self._known.get(host):
            return list(addresses)
        lookup = self._lookups.get(host)
        if lookup is None:
            lookup = self._lookups[host] = asyncio.create_task(self._look_up(host))
            # Everyone who asked may have timed out by the time that it fails.
            lookup.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            return list(await asyncio.shield(lookup))
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if caller and not caller.cancelling():
                raise HttpFailure("dns", f"the client closed while looking up {host}") from None
            raise

    async def resolve_if_possible(self, host: str, wait_seconds: float) -> list[str]:
        """For use behind a proxy, where this machine may have no DNS for the outside."""
        if self._known.get(host) == []:
            return []
        try:
            async with asyncio.timeout(wait_seconds):
                return await self.resolve(host)
        except (HttpFailure, TimeoutError):
            self._known[host] = []
            return []

    def demote(self, host: str, address: str) -> None:
        """Try an address that did not answer last from now on."""
        if addresses := self._known.get(host):
            addresses.sort(key=address.__eq__)

    def close(self) -> None:
        for lookup in self._lookups.values():
            lookup.cancel()
        self._lookups.clear()

    async def _look_up(self, host: str) -> list[str]:
        try:
            async with self._turns:
                found = await self._resolver(host)
        except OSError as error:
            if error.errno in LOCAL_ERRNOS and not isinstance(error, socket.gaierror):
                raise
            raise HttpFailure("dns", f"cannot look up {host}: {error.strerror or error}") from error
        finally:
            self._lookups.pop(host, None)
        if not found:
            raise HttpFailure("dns", f"{host} has no address")
        addresses = self._known[host] = _alternate_families(list(dict.fromkeys(found)))
        return addresses


def _alternate_families(addresses: list[str]) -> list[str]:
    """So that a broken IPv6 route costs one attempt, not one for each address (RFC 8305)."""
    first = [address for address in addresses if (":" in address) == (":" in addresses[0])]
    second = [address for address in addresses if address not in first]
    return [address for address in chain(*zip_longest(first, second)) if address]


async def _ask_system(host: str) -> list[str]:
    # Not the loop's executor: it has few threads, and a hung lookup there would delay exit.
    answer: Future[list[str]] = Future()
    answer.set_running_or_notify_cancel()  # so that it takes a result after its caller has gone

    def ask() -> None:
        try:
            # Bytes bypass Python's IDNA codec, which raises on names that DNS merely lacks.
            found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
            answer.set_result([str(entry[4][0]) for entry in found])
        except OSError as error:
            answer.set_exception(error)

    threading.Thread(target=ask, name="dns", daemon=True).start()
    return await asyncio.wrap_future(answer)
