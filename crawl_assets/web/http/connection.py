"""One socket, carrying one exchange at a time unless it is handed over."""

import asyncio
import os
import select
import ssl
from collections.abc import Callable, Hashable
from typing import Protocol, cast

from crawl_assets.web.http.messages import HttpFailure, Response
from crawl_assets.web.http.reader import ResponseReader
from crawl_assets.web.http.tls import Handshake

_MAX_EARLY_BYTES = 1 << 20


class Multiplexer(Protocol):
    """Carries many exchanges at once, on a connection that was handed over to it."""

    @property
    def is_busy(self) -> bool: ...

    @property
    def has_room(self) -> bool: ...

    async def exchange(
        self, head: list[tuple[bytes, bytes]], body: bytes, timeout: float, max_body: int
    ) -> Response: ...


class Connection(asyncio.Protocol):
    def __init__(self, key: Hashable, on_close: Callable[["Connection"], None]) -> None:
        self.key = key
        self.address = ""
        self.proxy_authorization: bytes | None = None  # set when requests are read by a proxy
        self.handshake: Handshake | None = None  # with the origin, until its session is kept
        self.streams: Multiplexer | None = None  # set when it speaks HTTP/2
        self.was_idle = False
        self.is_closed = False
        self._on_close = on_close
        self.loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._descriptor = -1
        self._reader: ResponseReader | None = None
        self._answer: asyncio.Future[Response]
        self._early: bytearray | None = None  # what comes while it is being set up
        self._arrival: asyncio.Event | None = None

    async def connect(self, address: str, port: int) -> None:
        """`address` is numeric, so no second lookup can change where this goes."""
        transport, _ = await self.loop.create_connection(lambda: self, address, port)
        self.address = address
        self._adopt(transport)
        self._descriptor = transport.get_extra_info("socket").fileno()

    async def converse(self, data: bytes, count: int) -> bytes:
        """Send `data` and read `count` bytes, ahead of any HTTP."""
        early = self._early = self._early or bytearray()
        arrival = self._arrival = asyncio.Event()
        if data and self._transport is not None:
            self._transport.write(data)
        while len(early) < count:
            if self.is_closed:
                raise HttpFailure("connection", "it closed the connection")
            await arrival.wait()
            arrival.clear()
        self._early, self._arrival = early[count:] or None, None
        return bytes(early[:count])

    async def start_tls(self, handshake: Handshake, host: str, timeout: float) -> None:
        if self._transport is None:
            raise ConnectionAbortedError("the connection closed before the handshake")
        self._early = bytearray()  # a server of HTTP/2 speaks first
        self._adopt(
            await self.loop.start_tls(
                self._transport,
                self,
                cast(ssl.SSLContext, handshake),
                server_hostname=host.removesuffix("."),
                ssl_handshake_timeout=timeout + 1,  # the request's own deadline comes first
            )
        )

    async def exchange(self, data: bytes, method: str, timeout: float, max_body: int) -> Response:
        """Send a request and read its response. Closes unless another request may follow."""
        transport = self._transport
        if self.is_closed or transport is None or transport.is_closing():
            self.close()
            raise HttpFailure("connection", "the server closed the connection at once")
        self._early = None
        reader = self._reader = ResponseReader(method, max_body, self.address)
        answer = self._answer = self.loop.create_future()
        timer = self.loop.call_later(timeout, self._interrupt, "timeout", "no response in time")
        try:
            transport.write(data)
            response = await answer
        except BaseException:
            self.close()
            raise
        finally:
            timer.cancel()
        if method != "CONNECT" and not self.is_closed:
            is_unsent = len(data) > 4096 and transport.get_write_buffer_size()
            if is_unsent or not reader.is_reusable:
                self.close()
        return response

    def hand_over(self, protocol: asyncio.Protocol) -> None:
        """Let another protocol use the socket from here on."""
        if self._transport is None:
            raise HttpFailure("connection", "the server closed the connection at once")
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        early, self._early = self._early, None
        if early:
            protocol.data_received(bytes(early))

    def has_unread_input(self) -> bool:
        """Whether the peer closed or wrote while the event loop was too busy to notice."""
        poll = select.poll()
        poll.register(self._descriptor, select.POLLIN)
        return bool(poll.poll(0))

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        if self._arrival is not None:
            self._arrival.set()
        if self._reader is not None:
            self._interrupt("truncated", "the connection was closed before a response")
        if self._transport is not None:
            self._transport.abort()  # an orderly TLS close would hold the socket for the peer
            self._transport = None
        self._on_close(self)

    def data_received(self, data: bytes) -> None:
        reader = self._reader
        if reader is None:
            self._keep_early(data)
            return
        try:
            if not reader.feed(data):
                return
        except HttpFailure as failure:
            if self.was_idle and not reader.has_bytes:
                message = "an earlier response ran past its end"
                self._settle(HttpFailure("connection", message, stale=True))
            else:
                self._settle(failure)
        else:
            self._settle(reader.finish())

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if error is None:
            self._interrupt(None, "the server closed the connection without a whole response")
        elif isinstance(error, ssl.SSLError):
            self._interrupt("truncated", f"TLS failed: {describe(error)}", "tls")
        else:
            self._interrupt("truncated", f"the connection broke: {describe(error)}")
        self.close()

    def _keep_early(self, data: bytes) -> None:
        if self._early is None or len(self._early) > _MAX_EARLY_BYTES:
            self.close()  # nobody asked for these bytes
            return
        self._early += data
        if self._arrival is not None:
            self._arrival.set()

    def _adopt(self, transport: asyncio.Transport | None) -> None:
        if transport is None or self.is_closed:
            if transport is not None:
                transport.abort()
            raise ConnectionAbortedError("the connection closed before the request was sent")
        self._transport = transport

    def _interrupt(self, cut: str | None, message: str, reason: str = "connection") -> None:
        """End the exchange early: with what has arrived, or with a failure if no head has."""
        reader = self._reader
        if reader is None:
            return
        if reader.response is not None:
            self._settle(reader.finish(cut, lacks_alert=cut is None and self._lacks_alert()))
        elif cut == "timeout":
            self._settle(HttpFailure("timeout", message))
        elif self.was_idle and not reader.has_bytes and not self.is_closed:
            self._settle(HttpFailure("connection", message, stale=True))
        else:
            self._settle(HttpFailure(reason, message))

    def _lacks_alert(self) -> bool:
        """The event loop reports both kinds of end alike, but only the alert reads as an end."""
        tls = self._transport and self._transport.get_extra_info("ssl_object")
        try:
            return bool(tls and tls.read(1))
        except ssl.SSLZeroReturnError:
            return False
        except ssl.SSLError:
            return True

    def _settle(self, outcome: Response | HttpFailure) -> None:
        self._reader = None
        answer = self._answer
        del self._answer  # an idle connection must not keep its last body alive
        settle(answer, outcome)


def settle(answer: "asyncio.Future[Response]", outcome: Response | HttpFailure) -> None:
    if answer.done():  # cancelled
        return
    if isinstance(outcome, Response):
        answer.set_result(outcome)
    else:
        answer.set_exception(outcome)


def describe(error: Exception) -> str:
    """The cause in plain words, the same under either event loop."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the certificate is not trusted ({error.verify_message.rstrip('.')})"
    if isinstance(error, ssl.SSLError):
        return (getattr(error, "reason", None) or "protocol error").replace("_", " ").lower()
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return str(error) or ("no answer" if isinstance(error, TimeoutError) else "connection closed")
