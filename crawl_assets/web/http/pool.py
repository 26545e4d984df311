"""Connections that can take a request, by origin, within a fixed number of open sockets."""

import asyncio
import resource
import time
from collections import OrderedDict
from collections.abc import Hashable

from crawl_assets.web.http.connection import Connection

IDLE_SECONDS = 4.0  # Apache and Node close idle connections after 5
_FRESH_SECONDS = 0.002  # a connection idle for less is not worth a system call to check


def default_max_connections() -> int:
    """Five eighths of the open-files limit: the rest is for files and DNS lookups."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return 2048 if limit == resource.RLIM_INFINITY else max(1, min(2048, limit * 5 // 8))


class Pool:
    def __init__(self, size: int) -> None:
        self._places = asyncio.Semaphore(size)  # one for a socket, until the loop has closed it
        self._waiting = 0
        self._closing = 0
        self._open: set[Connection] = set()
        self._idle: dict[Hashable, list[Connection]] = {}
        self._idle_by_age: OrderedDict[Connection, float] = OrderedDict()
        self._shared: dict[Hashable, Connection] = {}  # of HTTP/2, and in use
        self._sweep_timer: asyncio.TimerHandle | None = None

    def reuse(self, key: Hashable) -> Connection | None:
        """The most recently used live connection for `key`."""
        shared = self._shared.get(key) if self._shared else None
        if shared and shared.streams and shared.streams.has_room:
            return shared
        while idle := self._idle.get(key):
            connection = idle.pop()
            if not idle:
                del self._idle[key]
            age = time.monotonic() - self._idle_by_age.pop(connection)
            if age < _FRESH_SECONDS or (age < IDLE_SECONDS and not connection.has_unread_input()):
                return connection
            connection.close()
        return None

    async def create(self, key: Hashable) -> Connection:
        """A connection, not yet connected, that holds a place in the pool until it is closed."""
        if self._places.locked() and self._idle_by_age:
            next(iter(self._idle_by_age)).close()
        self._waiting += 1
        try:
            await self._places.acquire()
        finally:
            self._waiting -= 1
        connection = Connection(key, self._forget)
        self._open.add(connection)
        return connection

    def share(self, connection: Connection) -> None:
        """Offer a connection of HTTP/2 to other requests while it is in use."""
        if not connection.is_closed:
            self._shared[connection.key] = connection

    def keep(self, connection: Connection) -> None:
        if connection.is_closed:
            return
        if connection.streams is not None:
            # Streams that ended together each come here.
            if connection.streams.is_busy or connection in self._idle_by_age:
                return
            self._unshare(connection)
        if self._waiting > self._closing:
            connection.close()
            return
        connection.was_idle = True
        self._idle_by_age[connection] = time.monotonic()
        self._idle.setdefault(connection.key, []).append(connection)
        if self._sweep_timer is None:
            self._sweep_timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._sweep)

    async def close(self) -> None:
        if self._sweep_timer is not None:
            self._sweep_timer.cancel()
            self._sweep_timer = None
        for connection in list(self._open):
            connection.close()
        await asyncio.sleep(0)  # the loop closes sockets on its next turn

    def _unshare(self, connection: Connection) -> None:
        if self._shared.get(connection.key) is connection:
            del self._shared[connection.key]

    def _forget(self, connection: Connection) -> None:
        self._open.remove(connection)
        self._unshare(connection)
        if self._idle_by_age.pop(connection, None) is not None:
            idle = self._idle[connection.key]
            idle.remove(connection)
            if not idle:
                del self._idle[connection.key]
        # The place is free only after the loop's own callback has closed the socket.
        if not connection.loop.is_closed():
            self._closing += 1
            connection.loop.call_soon(self._socket_closed)

    def _socket_closed(self) -> None:
        self._closing -= 1
        self._places.release()

    def _sweep(self) -> None:
        self._sweep_timer = None
        while self._idle_by_age:
            connection, since = next(iter(self._idle_by_age.items()))
            if time.monotonic() - since < IDLE_SECONDS:
                self._sweep_timer = connection.loop.call_later(IDLE_SECONDS / 4, self._sweep)
                return
            connection.close()
