"""New connections: resolve, judge, connect, tunnel and shake hands, in that order."""

import asyncio
import contextlib
import ssl
import time
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache

from crawl_assets.errors import InputError
from crawl_assets.web.http import socks
from crawl_assets.web.http.connection import Connection, describe
from crawl_assets.web.http.dns import Names
from crawl_assets.web.http.guard import AddressGuard
from crawl_assets.web.http.issuers import MAX_ISSUERS, Issuers, lacks_issuer
from crawl_assets.web.http.messages import LOCAL_ERRNOS, HttpFailure, Route
from crawl_assets.web.http.pool import Pool
from crawl_assets.web.http.routes import Proxies, Proxy
from crawl_assets.web.http.tls import Handshake, Offer, tls_context
from crawl_assets.web.http.writer import Origin, write_connect

# The longest wait for a step that has a fallback, and never over half of the time that is left.
_ATTEMPT_SECONDS = 5.0
MAX_PEERS = 5_000


@dataclass(slots=True)
class _Peer:
    """What the last handshake with an origin showed."""

    offer: Offer
    is_http2: bool
    resumable: Handshake | None = None


class Dialer:
    def __init__(self, guard: AddressGuard, names: Names, pool: Pool, issuers: Issuers) -> None:
        self._guard = guard
        self._names = names
        self._pool = pool
        self._issuers = issuers
        self._proxies = Proxies()
        self._peers: LRUCache[Hashable, _Peer] = LRUCache(MAX_PEERS)
        self._under_way: dict[Hashable, asyncio.Event] = {}

    async def join_or_dial(
        self, key: Hashable, origin: Origin, route: Route, deadline: float
    ) -> Connection:
        """One connection of HTTP/2 serves all, so one that is being made is worth waiting for."""
        peer = self._peers.get(key)
        if not (origin.is_tls and route.http2) or (peer and not peer.is_http2):
            return await self.dial(key, origin, route, deadline)
        if made := self._under_way.get(key):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_attempt_timeout(deadline)):
                    await made.wait()
            return self._pool.reuse(key) or await self.dial(key, origin, route, deadline)
        self._under_way[key] = asyncio.Event()
        try:
            return await self.dial(key, origin, route, deadline)
        finally:
            self._under_way.pop(key).set()

    async def dial(
        self, key: Hashable, origin: Origin, route: Route, deadline: float
    ) -> Connection:
        try:
            proxy = self._proxies.choose(route, origin)
        except InputError as error:
            raise HttpFailure("proxy", str(error)) from None
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                reach = self._reach_securely if origin.is_tls else self._reach
                return await reach(key, origin, proxy, route, deadline)
        except TimeoutError:
            place = origin.authority + (f" through {proxy}" if proxy else "")
            raise HttpFailure("timeout", f"could not connect to {place} in time") from None

    def keep_session(self, connection: Connection) -> None:
        """For after the first response, since TLS 1.3 sends its tickets after the handshake."""
        handshake, connection.handshake = connection.handshake, None
        peer = self._peers.get(connection.key)
        # A session keeps its context alive, and one with issuers is a megabyte for a few hosts.
        if not (peer and handshake and (tls := handshake.tls)) or peer.offer.issuers:
            return
        # Copying a session is costly, and only TLS 1.3 replaces one that it has resumed.
        if not tls.session_reused or tls.version() == "TLSv1.3":
            peer.resumable = None
            with contextlib.suppress(ValueError):  # Python copies none that is over 64 KiB
                if (session := tls.session) and (session.has_ticket or session.id):
                    peer.resumable = Handshake(handshake.context, session)

    async def _reach_securely(
        self, key: Hashable, origin: Origin, proxy: Proxy | None, route: Route, deadline: float
    ) -> Connection:
        """A failed handshake is made again with a better offer. No request has been sent yet."""
        peer = self._peers.get(key)
        offer = peer.offer if peer else Offer(route.ca_file, route.certificate, route.http2)
        earlier = peer.resumable if peer else None
        while True:
            handshake = Handshake(await _context(offer))
            if earlier and earlier.context is handshake.context:
                handshake.session = earlier.session
            connection = await self._reach(key, origin, proxy, route, deadline)
            try:
                await _secure(connection, handshake, origin.host, deadline)
                self._take_into_use(connection, handshake, offer)
                return connection
            except BaseException as error:
                connection.close()
                if not isinstance(error, HttpFailure):
                    raise
                offer, earlier = await self._better_offer(offer, handshake, error, route), None

    async def _better_offer(
        self, offer: Offer, failed: Handshake, failure: HttpFailure, route: Route
    ) -> Offer:
        """Raises `failure` if there is none."""
        cause = failure.__cause__
        if lacks_issuer(cause) and failed.tls and len(offer.issuers) < MAX_ISSUERS:
            try:
                issuer = await self._issuers.next_for(failed.tls, offer.issuers, route)
            except HttpFailure as obstacle:
                raise HttpFailure("tls", f"{failure}, and {obstacle}") from cause
            if issuer:
                return offer._replace(issuers=(*offer.issuers, issuer))
        # A server may lack the one group that was offered, or fail on a session of its own.
        if not isinstance(cause, ssl.SSLCertVerificationError) and (
            failed.session or not offer.all_groups
        ):
            return offer._replace(all_groups=True)
        raise failure

    def _take_into_use(self, connection: Connection, handshake: Handshake, offer: Offer) -> None:
        assert handshake.tls is not None
        key, is_http2 = connection.key, handshake.tls.selected_alpn_protocol() == "h2"
        known = self._peers.get(key)
        if known and not known.offer.http2:  # perhaps since this handshake began
            offer = offer._replace(http2=False)
        resumable = known.resumable if known else None
        self._peers[key] = _Peer(offer, is_http2 and offer.http2, resumable)
        connection.handshake = handshake
        if is_http2:
            from crawl_assets.web.http.http2 import Streams

            streams = Streams(connection, partial(self._avoid_http2, key, offer))
            connection.streams = streams
            connection.hand_over(streams)

    def _avoid_http2(self, key: Hashable, offer: Offer) -> None:
        self._peers[key] = _Peer(offer._replace(http2=False), False)

    async def _reach(
        self, key: Hashable, origin: Origin, proxy: Proxy | None, route: Route, deadline: float
    ) -> Connection:
        if proxy is None:
            addresses = await self._judged_addresses(origin.host)
            return await self._connect(key, origin, addresses, deadline)
        if proxy.scheme == "socks5":
            *others, last = await self._judged_addresses(origin.host)
        else:
            await self._judge_for_proxy(origin.host, deadline)
            others, last = [], origin.host
        through = partial(self._connect_proxy, key, proxy, origin, route, deadline)
        for address in others:
            with contextlib.suppress(socks.TargetRefused, TimeoutError):
                async with asyncio.timeout(_attempt_timeout(deadline)):
                    return await through(address)
            self._names.demote(origin.host, address)
        return await through(last)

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
        self, key: Hashable, proxy: Proxy, origin: Origin, route: Route, deadline: float, host: str
    ) -> Connection:
        connection = None
        try:
            addresses = await self._names.resolve(proxy.host)
            connection = await self._connect(key, proxy, addresses, deadline)
            if proxy.scheme == "https":
                context = await _context(Offer(route.ca_file, all_groups=True))
                await _secure(connection, Handshake(context), proxy.host, deadline)
            if proxy.scheme.startswith("socks"):
                await socks.open_tunnel(connection, proxy.login, host, origin.port)
            elif origin.is_tls:
                await _tunnel(connection, proxy, origin, deadline)
            else:
                connection.proxy_authorization = proxy.authorization
            return connection
        except BaseException as error:
            if connection is not None:
                connection.close()
            if isinstance(error, HttpFailure):
                raise type(error)("proxy", f"cannot use {proxy}: {error}") from None
            raise


async def _tunnel(connection: Connection, proxy: Proxy, origin: Origin, deadline: float) -> None:
    request = write_connect(origin, proxy.authorization)
    wait_seconds = deadline - time.monotonic() + 1  # the request's own deadline comes first
    status = (await connection.exchange(request, "CONNECT", wait_seconds, 0)).status
    if status == 407:
        raise HttpFailure("proxy", "it wants a valid user name and password (407)")
    if not 200 <= status < 300:
        raise HttpFailure("proxy", f"it answered {status} when asked for {origin.authority}")


async def _context(offer: Offer) -> ssl.SSLContext:
    try:
        # Sites decide how many contexts with issuers there are, so those must not hold the loop.
        return await asyncio.to_thread(tls_context, offer) if offer.issuers else tls_context(offer)
    except InputError as error:
        raise HttpFailure("tls", str(error)) from None


async def _secure(connection: Connection, handshake: Handshake, host: str, deadline: float) -> None:
    try:
        await connection.start_tls(handshake, host, max(0, deadline - time.monotonic()))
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
