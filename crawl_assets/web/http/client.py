"""Sends each request once, over a pooled or a new connection."""

import time
from dataclasses import replace

from cachetools import LRUCache

from crawl_assets.web.http.connection import Connection
from crawl_assets.web.http.dialer import Dialer
from crawl_assets.web.http.dns import Names, Resolver
from crawl_assets.web.http.guard import AddressGuard
from crawl_assets.web.http.issuers import Issuers
from crawl_assets.web.http.messages import HttpFailure, Request, Response, Route
from crawl_assets.web.http.pool import Pool, default_max_connections
from crawl_assets.web.http.writer import http2_head, split_url, write_request

_MAX_STALE_URLS = 4096


class Client:
    """For one event loop. It follows no redirect, keeps no cookie and decodes no body."""

    def __init__(
        self,
        guard: AddressGuard,
        max_connections: int | None = None,
        resolver: Resolver | None = None,
    ) -> None:
        self.max_connections = max_connections or default_max_connections()
        self._pool = Pool(self.max_connections)
        self._names = Names(resolver)
        self._issuers = Issuers(self.send)
        self._dialer = Dialer(guard, self._names, self._pool, self._issuers)
        # Their next attempt gets a new connection, so that free retries cannot go on for ever.
        self._stale_urls: LRUCache[str, bool] = LRUCache(_MAX_STALE_URLS)

    async def send(self, request: Request, *, timeout: float, max_body: int) -> Response:
        """The response, perhaps `cut`, or HttpFailure when no head came within `timeout`."""
        origin, target = split_url(request.url)
        data = write_request(request, origin, target, None)
        route = request.route
        key = (origin, route.ca_file, route.proxy, route.certificate, route.http2)
        was_stale = self._stale_urls and self._stale_urls.pop(request.url, False)
        connection = None if was_stale else self._pool.reuse(key)
        if connection is None:
            deadline = time.monotonic() + timeout
            dial = self._dialer.dial if was_stale else self._dialer.join_or_dial
            connection = await dial(key, origin, route, deadline)
            timeout = deadline - time.monotonic()
        authorization = connection.proxy_authorization
        if authorization is not None:
            data = write_request(request, origin, target, authorization)
        try:
            if connection.streams is None:
                response = await connection.exchange(data, request.method, timeout, max_body)
            else:
                self._pool.share(connection)
                head = http2_head(request, origin, target)
                response = await connection.streams.exchange(head, request.body, timeout, max_body)
        except HttpFailure as failure:
            if failure.stale:
                self._stale_urls[request.url] = True
            raise
        finally:
            self._pool.keep(connection)
        if connection.handshake is not None:
            self._dialer.keep_session(connection)
        if authorization is not None and response.status == 407:
            raise HttpFailure("proxy", "the proxy wants a valid user name and password (407)")
        return response

    async def dial(self, url: str, route: Route, timeout: float) -> Connection:
        """A guarded connection for another protocol, such as a WebSocket. The caller closes it."""
        origin, _ = split_url(url)
        route = replace(route, http2=False)  # the other protocol begins as HTTP/1.1
        return await self._dialer.dial((origin, route), origin, route, time.monotonic() + timeout)

    async def close(self) -> None:
        self._names.close()
        self._issuers.close()
        await self._pool.close()
