"""A page's WebSocket, relayed over a connection that the crawl's own client has made."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import WebSocketRoute
from websockets.asyncio.client import ClientConnection
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.frames import CloseCode
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from crawl_assets.fetch.settings import SiteSettings
from crawl_assets.fetch.task import Refusal, Row
from crawl_assets.web.http import Client, HttpFailure

_NOT_FOR_SOCKETS = ("accept", "accept-encoding", "connection", "upgrade")


class Relay:
    """`facts` are for its row, whenever it ends. Its messages are not archived."""

    def __init__(self, socket: WebSocketRoute, url: str, site: SiteSettings, limit: int) -> None:
        self.outcome = Refusal("failed", "timeout", "unanswered when the capture ended")
        self.facts: Row = {"bytes": 0}
        self._socket, self._url, self._site, self._limit = socket, url, site, limit

    async def run(self, client: Client, on_open: Callable[[], None]) -> None:
        site, connection = self._site, None
        outgoing: asyncio.Queue[str | bytes | None] = asyncio.Queue()
        self._socket.on_message(outgoing.put_nowait)
        self._socket.on_close(lambda code, reason: outgoing.put_nowait(None))
        try:
            connection = await client.dial(self._url, site.route, site.fetch.timeout)
            if connection.proxy_authorization is not None:
                raise HttpFailure("proxy", "only wss:// goes through a proxy")
            protocols = [Subprotocol(name) for name in self._socket.protocols] or None
            uri = parse_uri("ws" + self._url.removeprefix("http"))
            server = ClientConnection(
                ClientProtocol(uri, subprotocols=protocols, max_size=self._limit),
                ping_interval=None,
            )
            connection.hand_over(server)
            headers = [pair for name, pair in site.headers.items() if name not in _NOT_FOR_SOCKETS]
            await asyncio.wait_for(server.handshake(headers, None), site.fetch.timeout)
            self.outcome = Refusal("fetched", None)
            self.facts["status"] = 101
            on_open()
            await self._carry(server, outgoing)
        except HttpFailure as failure:
            outcome = "skipped" if failure.reason == "address" else "failed"
            self.outcome = Refusal(outcome, failure.reason, str(failure))
        except (WebSocketException, OSError, EOFError, ValueError) as error:
            self.outcome = Refusal("failed", "protocol", str(error)[:300] or "no handshake in time")
        finally:
            if connection:
                connection.close()

    async def _carry(
        self, server: ClientConnection, outgoing: "asyncio.Queue[str | bytes | None]"
    ) -> None:
        async def send() -> None:
            with suppress(ConnectionClosed):
                while (message := await outgoing.get()) is not None:
                    await server.send(message)
                await server.close()

        sending = asyncio.create_task(send())
        try:
            while True:
                message = await server.recv()
                self.facts["bytes"] += len(message)
                if self.facts["bytes"] > self._limit:
                    break
                self._socket.send(message)
        except ConnectionClosed as closed:
            if not closed.sent or closed.sent.code != CloseCode.MESSAGE_TOO_BIG:
                return
        finally:
            sending.cancel()
        self.outcome = Refusal("failed", "too_large", f"it brought over {self._limit:,} bytes")
