"""New connections: resolve, judge, connect, tunnel and shake hands, in that order."""

import asyncio
import time
from collections.abc import Hashable

from crawl_assets.errors import InputError
from crawl_assets.web.http.connection import Connection, describe
from crawl_assets.web.http.dns import Names
from crawl_assets.web.http.guard import AddressGuard
from crawl_assets.web.http.messages import LOCAL_ERRNOS, HttpFailure, Route
from crawl_assets.web.http.pool import Pool
from crawl_assets.web.http.routes import Proxies, Proxy, tls_context
from crawl_assets.web.http.writer import Origin, write_connect

# The longest wait for a step that has a fallback, and never over half of the time that is left.
_ATTEMPT_SECONDS = 5.0


class Dialer:
    def __init__(self, guard: AddressGuard, names: Names, pool: Pool) -> None:
        self._guard = guard
        self._names = names
        self._pool = pool
        self._proxies = Proxies()

    async def dial(
        self, key: Hashable, origin: Origin, route: Route, deadline: float
    ) -> Connection:
        try:
            proxy = self._proxies.choose(route, origin)
        except InputError as error:
            raise HttpFailure("proxy", str(error)) from None
        connection = None
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                if proxy is None:
                    addresses = await self._judged_addresses(origin.host)
                    connection = await self._connect(key, origin, addresses, deadline)
                else:
                    await self._judge_for_proxy(origin.host, deadline)
                    connection = await self._connect_proxy(key, proxy, origin, route, deadline)
                if origin.is_tls:
                    await _secure(connection, origin.host, route, deadline)
                return connection
        except BaseException as error:
            if connection is not None:
                connection.close()
            if isinstance(error, TimeoutError):
                place = origin.authority + (f" through {proxy}" if proxy else "")
                raise HttpFailure("timeout", f"could not connect to {place} in time") from None
            raise

    async def _judged_addresses(self, host: str) -> list[str]:
        found = await self._names.resolve(host)
        allowed = [address for address in found if self._guard.allows(host, address)]
        if not allowed:
            raise _refusal(host, found[0])
        return allowed

    async def _judge_for_proxy(self, host: str, deadline: float) -> None:
        if self._guard.trusts(host):
            return
        # The proxy may pick any of the addresses, so all must pass.
        for address in await self._names.resolve_if_possible(host, _attempt_timeout(deadline)):
            if not self._guard.allows(host, address):
                raise _refusal(host, address)

    async def _connect(
        self, key: Hashable, peer: Origin | Proxy, addresses: list[str], deadline: float
    ) -> Connection:
        cause = ""
        for address in addresses:
            connection = await self._pool.create(key)
            try:
                is_last = address == addresses[-1]
                async with asyncio.timeout(None if is_last else _attempt_timeout(deadline)):
                    await connection.connect(address, peer.port)
                return connection
            except BaseException as error:
                connection.close()
                if not isinstance(error, OSError) or error.errno in LOCAL_ERRNOS:
                    raise
                self._names.demote(peer.host, address)
                cause = describe(error)
        raise HttpFailure("connection", f"cannot connect to {peer.host} port {peer.port}: {cause}")

    async def _connect_proxy(
        self, key: Hashable, proxy: Proxy, origin: Origin, route: Route, deadline: float
    ) -> Connection:
        connection = None
        try:
            addresses = await self._names.resolve(proxy.host)
            connection = await self._connect(key, proxy, addresses, deadline)
            if proxy.is_tls:
                await _secure(connection, proxy.host, route, deadline)
            if origin.is_tls:
                await _tunnel(connection, proxy, origin, deadline)
            else:
                connection.proxy_authorization = proxy.authorization
            return connection
        except BaseException as error:
            if connection is not None:
                connection.close()
            if isinstance(error, HttpFailure):
                raise HttpFailure("proxy", f"cannot use {proxy}: {error}") from None
            raise


async def _tunnel(connection: Connection, proxy: Proxy, origin: Origin, deadline: float) -> None:
    request = write_connect(origin, proxy.authorization)
    wait_seconds = deadline - time.monotonic() + 1  # the request's own deadline comes first
    status = (await connection.exchange(request, "CONNECT", wait_seconds, 0)).status
    if status == 407:
        raise HttpFailure("proxy", "it wants a valid user name and password (407)")
    if not 200 <= status < 300:
        raise HttpFailure("proxy", f"it answered {status} when asked for {origin.authority}")


async def _secure(connection: Connection, host: str, route: Route, deadline: float) -> None:
    try:
        context = tls_context(route.ca_file)
        await connection.start_tls(context, host, max(0, deadline - time.monotonic()))
    except InputError as error:
        raise HttpFailure("tls", str(error)) from None
    except ConnectionError as error:  # worth a retry, unlike a bad certificate
        message = f"{host} hung up during the TLS handshake: {describe(error)}"
        raise HttpFailure("connection", message) from error
    except (OSError, ValueError) as error:  # ValueError: a name that TLS cannot carry
        if type(error) is OSError and error.errno in LOCAL_ERRNOS:
            raise
        raise HttpFailure("tls", f"TLS with {host} failed: {describe(error)}") from error


def _attempt_timeout(deadline: float) -> float:
    return min(_ATTEMPT_SECONDS, (deadline - time.monotonic()) / 2)


def _refusal(host: str, address: str) -> HttpFailure:
    subject = address if host == address else f"{host} is at {address}, which"
    return HttpFailure(
        "address", f"{subject} is not a public address; allow_addresses can permit it"
    )
