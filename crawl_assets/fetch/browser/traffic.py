"""A page's requests, as the browser hands them over and takes their answers."""

import asyncio
import base64
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from playwright.async_api import CDPSession, WebSocketRoute

_TYPES = {"Document": "frame", "Fetch": "xhr", "Preflight": "xhr", "TextTrack": "media"}


@dataclass
class Asked:
    url: str
    type: str  # navigation, popup, frame, script, image, xhr and so on
    method: str
    headers: list[tuple[str, str]]  # as Latin-1, like those of the HTTP client
    body: bytes | None


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes  # with no content coding


class Network(Protocol):
    async def answer(self, asked: Asked) -> Answer | None:
        """None fails the request."""

    async def relay(self, socket: WebSocketRoute, on_open: Callable[[], None]) -> None:
        """Returns when the socket is done with."""


class Traffic:
    """One page's. It keeps the time of the last activity, for those who wait for quiet."""

    def __init__(self, network: Network, cdp: CDPSession, main_frame: str) -> None:
        self.active_at = time.monotonic()
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._network, self._cdp, self._main_frame = network, cdp, main_frame
        self._tasks: set[asyncio.Task[None]] = set()
        self._awaited: set[asyncio.Task[None]] = set()

    def on_request(self, event: dict[str, Any]) -> None:
        task = self._start(self._answer(event))
        # These may never end. Chromium gives an event stream no type of its own.
        if event["resourceType"] != "Media" and _header(event, "accept") != "text/event-stream":
            self._awaited.add(task)

    async def on_socket(self, socket: WebSocketRoute) -> None:
        """The page sees its socket open when this returns, unless it has been closed."""
        settled = asyncio.Event()

        async def relay() -> None:
            await self._network.relay(socket, settled.set)
            with suppress(Exception):
                await socket.close()

        self._start(relay()).add_done_callback(lambda _: settled.set())
        self._awaited.add(opening := self._start(settled.wait()))
        await asyncio.wait([opening])

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    def _start(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[None]":
        task = asyncio.create_task(work)
        self.active_at = time.monotonic()
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        self._awaited.discard(task)
        self.active_at = time.monotonic()
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)

    async def quiet(self, seconds: float, timeout: float) -> None:
        """A request that outlasts the timeout is a long poll, and is not waited for again."""
        began = time.monotonic()
        while (left := began + timeout - time.monotonic()) > 0:
            if self._awaited:
                await asyncio.wait(self._awaited, timeout=left)
            elif (rest := max(self.active_at, began) + seconds - time.monotonic()) > 0:
                await asyncio.sleep(min(rest, left))
            else:
                return
        self._awaited.clear()

    async def end(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _type_of(self, event: dict[str, Any]) -> str:
        if _header(event, "sec-purpose").startswith("prefetch"):
            return "prefetch"
        kind = _TYPES.get(event["resourceType"], event["resourceType"].lower())
        if kind != "frame":
            return kind
        if event["frameId"] == self._main_frame:
            return "navigation"
        with suppress(Exception):  # a frame in its parent's process is no target
            found = await self._cdp.send("Target.getTargetInfo", {"targetId": event["frameId"]})
            if found["targetInfo"]["type"] == "page":
                return "popup"
        return kind

    async def _answer(self, event: dict[str, Any]) -> None:
        request = event["request"]
        parts = [base64.b64decode(e.get("bytes", "")) for e in request.get("postDataEntries", ())]
        headers = [
            (name, value.encode(errors="replace").decode("latin-1"))
            for name, value in request["headers"].items()
        ]
        kind, body = await self._type_of(event), b"".join(parts) if parts else None
        answer = await self._network.answer(
            Asked(request["url"], kind, request["method"], headers, body)
        )
        await reply(self._cdp, event, answer)


def _header(event: dict[str, Any], name: str) -> str:
    headers: dict[str, str] = event["request"]["headers"]
    return next((value for each, value in headers.items() if each.lower() == name), "")


async def reply(cdp: CDPSession, event: dict[str, Any], answer: Answer | None) -> None:
    """Errors are dropped: the page may have withdrawn the request, or have gone."""
    about = {"requestId": event["requestId"]}
    if answer:
        head = "\0".join(f"{name}: {value}" for name, value in answer.headers if "\0" not in value)
        whole = {
            "responseCode": answer.status,
            "responsePhrase": "OK",
            "binaryResponseHeaders": base64.b64encode(head.encode("latin-1", "replace")).decode(),
            "body": base64.b64encode(answer.body).decode(),
        }
        with suppress(Exception):
            await cdp.send("Fetch.fulfillRequest", about | whole)
            return
    with suppress(Exception):
        await cdp.send("Fetch.failRequest", about | {"errorReason": "Aborted"})
