"""The guarded client as an httpx transport, for code off the hot path."""

import httpx

from crawl_assets.web.http.client import Client
from crawl_assets.web.http.dns import Resolver
from crawl_assets.web.http.guard import AddressGuard
from crawl_assets.web.http.messages import HttpFailure, Request, Route

_ERRORS: dict[str, type[httpx.TransportError]] = {
    "timeout": httpx.TimeoutException,
    "proxy": httpx.ProxyError,
    "protocol": httpx.ProtocolError,
    "headers_too_large": httpx.RemoteProtocolError,
    "truncated": httpx.RemoteProtocolError,
    "too_large": httpx.ReadError,
}


class GuardedTransport(httpx.AsyncBaseTransport):
    """Use as `httpx.AsyncClient(transport=GuardedTransport(guard))`.

    The longest of httpx's timeouts covers the whole request; `timeout` applies when it has none.
    Errors are httpx's own, and their `__cause__` is the HttpFailure when no head arrived.
    """

    def __init__(
        self,
        guard: AddressGuard,
        *,
        route: Route | None = None,
        timeout: float = 30.0,
        max_body: int = 16 << 20,
        resolver: Resolver | None = None,
    ) -> None:
        self._client = Client(guard, resolver=resolver)
        self._route = route or Route()
        self._timeout = timeout
        self._max_body = max_body

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        outgoing = Request(
            f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode()}",
            [
                (name.decode("latin-1"), value.decode("latin-1"))
                for name, value in request.headers.raw
            ],
            request.method,
            await request.aread(),
            self._route,
        )
        timeouts = request.extensions.get("timeout", {}).values()
        timeout = max(filter(None, timeouts), default=self._timeout)
        try:
            response = await self._client.send(outgoing, timeout=timeout, max_body=self._max_body)
        except HttpFailure as failure:
            kind = _ERRORS.get(failure.reason, httpx.ConnectError)
            raise kind(str(failure), request=request) from failure
        if response.cut:
            raise _ERRORS[response.cut](f"the body is incomplete: {response.cut}", request=request)
        headers = httpx.Headers(response.headers, encoding="latin-1")
        return httpx.Response(
            response.status, headers=headers.raw, stream=httpx.ByteStream(response.body)
        )

    async def aclose(self) -> None:
        await self._client.close()
