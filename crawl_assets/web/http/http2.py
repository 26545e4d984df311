"""Many exchanges at once on one connection (RFC 9113). Imported when a server first chooses it.

A request that fails through a fault of HTTP/2 itself is `stale`, and its origin is asked over
HTTP/1.1 from then on. That reader is more forgiving, and has the last word on what is wrong.
"""

import asyncio
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from io import BytesIO
from typing import Any

from jh2 import events
from jh2.config import H2Configuration
from jh2.connection import H2Connection
from jh2.errors import ErrorCodes
from jh2.settings import SettingCodes, Settings

from crawl_assets.web.http.connection import Connection, describe, settle
from crawl_assets.web.http.messages import HttpFailure, Response
from crawl_assets.web.http.reader import MAX_HEAD_BYTES

WINDOW_BYTES = 16 << 20
MAX_STREAMS = 100  # the least that a server should allow
_LAST_STREAM_ID = 2**31 - 1
# The writer has checked what goes out, and what comes in is read as leniently as HTTP/1.1.
_CONFIG = H2Configuration(
    validate_outbound_headers=False,
    normalize_outbound_headers=False,
    validate_inbound_headers=False,
    normalize_inbound_headers=False,
)
_STATUS = re.compile(rb"[2-9][0-9][0-9]")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_LINE_BREAKS = bytes.maketrans(b"\r\n\0", b"   ")
_SETTINGS_FRAME = b"\4"
_WRONG_CONNECTION = (421, 505)


class _Machine(H2Connection):
    def __init__(self) -> None:
        super().__init__(_CONFIG)
        own = {
            SettingCodes.ENABLE_PUSH: 0,
            SettingCodes.INITIAL_WINDOW_SIZE: WINDOW_BYTES,
            SettingCodes.MAX_HEADER_LIST_SIZE: MAX_HEAD_BYTES,
        }
        self.local_settings = Settings(client=True, initial_values=own)
        self.decoder.max_header_list_size = MAX_HEAD_BYTES
        self.initiate_connection()
        self.increment_flow_control_window(WINDOW_BYTES)

    def _receive_goaway_frame(self, frame: Any) -> tuple[list[Any], list[events.Event]]:
        """The library would refuse all that follows, but earlier streams are still answered."""
        event: Any = events.ConnectionTerminated()
        event.error_code, event.last_stream_id = frame.error_code, frame.last_stream_id
        return [], [event]


@dataclass(slots=True)
class _Stream:
    answer: "asyncio.Future[Response]"
    method: str
    max_body: int
    unsent: memoryview
    response: Response | None = None
    body: BytesIO = field(default_factory=BytesIO)

    def declared_length(self) -> int | None:
        assert self.response is not None
        if self.method == "HEAD" or self.response.status in (204, 304):
            return 0
        length = self.response.fields.get("content-length", "")
        return int(length) if length.isdecimal() else None


class Streams(asyncio.Protocol):
    """Takes over a connection. `on_fault` is called if its server is better asked over HTTP/1.1."""

    def __init__(self, connection: Connection, on_fault: Callable[[], None]) -> None:
        self._connection = connection
        self._on_fault = on_fault
        self._machine = _Machine()
        self._transport: asyncio.Transport
        self._open: dict[int, _Stream] = {}
        self._next_id = 1
        self._start = b""  # of all that the server has sent
        self._has_answered = False
        self._is_retired = False  # it takes no new stream, and closes after the last

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    @property
    def has_room(self) -> bool:
        limit = min(MAX_STREAMS, self._machine.remote_settings.max_concurrent_streams)
        return not self._is_retired and len(self._open) < limit

    async def exchange(
        self, head: list[tuple[bytes, bytes]], body: bytes, timeout: float, max_body: int
    ) -> Response:
        """`head` begins with the method."""
        if self._connection.is_closed or not self.has_room:
            self._is_retired = True
            self._flush()
            self._on_fault()
            raise HttpFailure("connection", "the server takes no HTTP/2 request", stale=True)
        loop, number = self._connection.loop, self._next_id
        self._next_id += 2
        self._is_retired = self._next_id > _LAST_STREAM_ID
        stream = _Stream(loop.create_future(), head[0][1].decode(), max_body, memoryview(body))
        self._open[number] = stream
        timer = loop.call_later(timeout, self._time_out, number)
        try:
            self._machine.send_headers(number, head, end_stream=not body)
            self._send_body(number, stream)
            self._flush()
            return await stream.answer
        finally:
            timer.cancel()
            if self._open.pop(number, None):  # cancelled
                self._abandon(number)
                self._flush()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        if len(self._start) < 4:
            self._start += data[:4]
            # The library would read "HTT" as a frame's length, and wait for that much.
            if self._start[3:4] not in (b"", _SETTINGS_FRAME):
                self._give_up("the server chose HTTP/2 and does not speak it")
                return
        try:
            for event in self._machine.receive_data(data):
                self._handle(event)
        except BaseException as error:
            # On a header block that stops short the decoder panics, and that is no Exception.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            self._give_up(f"the server's HTTP/2 is faulty ({type(error).__name__})")
        else:
            self._flush()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        reason, message = "connection", "the server closed the connection without a response"
        if isinstance(error, ssl.SSLError):
            reason, message = "tls", f"TLS failed: {describe(error)}"
        elif error is not None:
            message = f"the connection broke: {describe(error)}"
        is_theirs = not self._connection.is_closed and reason != "tls"
        if is_theirs and self._open and not self._has_answered:
            self._on_fault()
        for number in list(self._open):
            is_stale = is_theirs and (number > 1 or not self._start)
            self._interrupt(number, "truncated", HttpFailure(reason, message, is_stale))
        self._is_retired = True
        self._connection.close()

    def _handle(self, event: Any) -> None:
        kind, number = type(event), getattr(event, "stream_id", 0)
        stream = self._open.get(number)
        if kind is events.DataReceived:
            self._machine.acknowledge_received_data(event.flow_controlled_length, number)
            if stream:
                self._take_data(number, stream, event.data)
        elif kind is events.ResponseReceived and stream:
            self._take_head(number, stream, event.headers)
        elif kind is events.StreamEnded and stream:
            self._end(number, stream)
        elif kind is events.StreamReset and stream:
            self._reset(number, stream, event.error_code)
        elif kind is events.ConnectionTerminated:
            self._go_away(event.last_stream_id, event.error_code)
        elif kind is events.WindowUpdated or kind is events.RemoteSettingsChanged:
            for each in self._open.items():
                self._send_body(*each)

    def _send_body(self, number: int, stream: _Stream) -> None:
        machine = self._machine
        # The library has read ahead of the event at hand, and may have seen this stream's end.
        while stream.unsent and (state := machine.streams.get(number)) and state.open:
            size = min(machine.local_flow_control_window(number), machine.max_outbound_frame_size)
            if size <= 0:
                return
            part, stream.unsent = stream.unsent[:size], stream.unsent[size:]
            machine.send_data(number, bytes(part), end_stream=not stream.unsent)

    def _take_head(self, number: int, stream: _Stream, block: list[tuple[bytes, bytes]]) -> None:
        status, headers = 0, []
        for name, value in block:
            if name == b":status" and _STATUS.fullmatch(value):
                status = int(value)
            # Each must stay one line of the HTTP/1.1 head that is archived.
            elif b":" not in name and (name := name.translate(_LINE_BREAKS).strip(b" \t")):
                value = value.translate(_LINE_BREAKS).strip(b" \t")
                headers.append((name.decode("latin-1"), value.decode("latin-1")))
        if not status or status in _WRONG_CONNECTION:
            self._abandon(number)
            self._fall_back(number, f"the server answered {status or 'no status'} over HTTP/2")
            return
        line, address = f"HTTP/1.1 {status} {_PHRASES.get(status, '')}", self._connection.address
        stream.response = Response(status, line, headers, b"", address, None, is_http2=True)
        self._has_answered = True

    def _take_data(self, number: int, stream: _Stream, data: bytes) -> None:
        room = stream.max_body - stream.body.tell()
        stream.body.write(data[:room])
        if len(data) > room:
            self._abandon(number)
            self._interrupt(number, "too_large", HttpFailure("protocol", "a body with no head"))

    def _end(self, number: int, stream: _Stream) -> None:
        if stream.unsent:
            self._abandon(number)
        is_short = stream.response and (stream.declared_length() or 0) > stream.body.tell()
        failure = None if stream.response else HttpFailure("protocol", "an answer with no head")
        self._interrupt(number, "truncated" if is_short else None, failure)

    def _reset(self, number: int, stream: _Stream, code: int) -> None:
        message = f"the server reset the HTTP/2 stream ({_error_name(code)})"
        if code == ErrorCodes.REFUSED_STREAM:
            self._not_taken(number, message)
        elif stream.response and stream.declared_length() == stream.body.tell():
            self._interrupt(number, None, None)
        elif _blames_protocol(code):
            self._fall_back(number, message)
        else:  # as when a connection of HTTP/1.1 breaks, which is what a retry will use
            self._on_fault()
            self._is_retired = True
            self._interrupt(number, "truncated", HttpFailure("connection", message))

    def _go_away(self, last_number: int, code: int) -> None:
        self._is_retired = True
        message = f"the server ended the HTTP/2 connection ({_error_name(code)})"
        if _blames_protocol(code):
            self._give_up(message)
        for number in [number for number in self._open if number > last_number]:
            if code == ErrorCodes.ENHANCE_YOUR_CALM:  # so that the host is slowed down
                self._settle(number, HttpFailure("connection", message))
            else:
                self._not_taken(number, message)

    def _time_out(self, number: int) -> None:
        if number in self._open:
            self._on_fault()  # a stalled window or a garbled frame looks like a slow page
            self._abandon(number)
            self._interrupt(number, "timeout", HttpFailure("timeout", "no response in time"))
            self._flush()

    def _not_taken(self, number: int, message: str) -> None:
        """A retry is a new connection's first stream, so refusing that one ends HTTP/2."""
        if number == 1:
            self._fall_back(number, message)
        else:
            self._settle(number, HttpFailure("connection", message, stale=True))

    def _fall_back(self, number: int, message: str) -> None:
        self._on_fault()
        self._is_retired = True
        self._settle(number, HttpFailure("connection", message, stale=True))

    def _give_up(self, message: str) -> None:
        self._on_fault()
        self._is_retired = True
        for number in list(self._open):
            self._fall_back(number, message)
        self._connection.close()

    def _abandon(self, number: int) -> None:
        """The connection goes too: it may be dead, or have a window's worth still to deliver."""
        self._is_retired = True
        if (state := self._machine.streams.get(number)) and state.open:
            self._machine.reset_stream(number, ErrorCodes.CANCEL)

    def _interrupt(self, number: int, cut: str | None, failure: HttpFailure | None) -> None:
        """End a stream with what has arrived, or with `failure` if no head has."""
        stream = self._open[number]
        if response := stream.response:
            response.body, response.cut = stream.body.getvalue(), cut
        outcome = response or failure
        assert outcome is not None
        self._settle(number, outcome)

    def _settle(self, number: int, outcome: Response | HttpFailure) -> None:
        settle(self._open.pop(number).answer, outcome)

    def _flush(self) -> None:
        if self._is_retired and not self._open:
            self._connection.close()
        elif not self._connection.is_closed and (data := self._machine.data_to_send()):
            self._transport.write(data)


def _blames_protocol(code: int) -> bool:
    """Otherwise the page or the server's load is at fault, and HTTP/1.1 would do no better."""
    return code not in (
        ErrorCodes.NO_ERROR,
        ErrorCodes.INTERNAL_ERROR,
        ErrorCodes.REFUSED_STREAM,
        ErrorCodes.CANCEL,
        ErrorCodes.ENHANCE_YOUR_CALM,
    )


def _error_name(code: int) -> str:
    return next((known.name for known in ErrorCodes if known == code), f"error {code}")
