"""Keeping other sites' pages out of the servers that this program runs.

A page can make its visitor's browser call a server on loopback: directly, or under a name of its
own that it then points there. The first shows in Origin or Sec-Fetch-Site, the second in Host.
"""

import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import unquote

from starlette.types import ASGIApp, Message, Receive, Send

from crawl_assets.errors import InputError
from crawl_assets.settings import read_settings

ALLOWED_HOSTS = "CRAWL_ALLOWED_HOSTS"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)
_ISOLATION = [
    (b"x-frame-options", b"SAMEORIGIN"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
]


def _name_in(host: str) -> str | None:
    found = _HOST.fullmatch(host.lower())
    return (found[1] or found[2]) if found else None


def allowed_hosts() -> frozenset[str]:
    names = set()
    for host in read_settings().allowed_hosts.replace(",", " ").split():
        if (name := _name_in(host)) is None:
            raise InputError(f"{ALLOWED_HOSTS} holds {host!r}. Give names, such as crawl.example.")
        names.add(name)
    return frozenset(names)


def host_objection(host: str, allowed: frozenset[str]) -> str | None:
    """No other site can own an address, or a name under localhost."""
    name = _name_in(host) or ""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        if name not in allowed and name.rpartition(".")[2] != "localhost":
            return f"That is not this server's name. If it should be, add it to {ALLOWED_HOSTS}."
    return None


def _is_foreign(headers: Mapping[str, str]) -> bool:
    """Programs send neither header."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _page_objection(scope: Message, headers: Mapping[str, str]) -> str | None:
    is_get, is_graphql = scope.get("method") == "GET", scope["path"].endswith("/graphql")
    # Over plain HTTP to a name, a browser does not say whose page an image is on.
    if is_get and is_graphql and "mutation" in unquote(scope["query_string"].decode("latin-1")):
        return "Send a mutation with POST."
    # A link from a chat or a mail must open, and so must the way back from a sign-in.
    is_link = is_get and not is_graphql and headers.get("sec-fetch-dest") == "document"
    if _is_foreign(headers) and not is_link:
        return "This server answers only its own pages."
    return None


class OwnPagesOnly:
    """ASGI middleware.

    `has_login` lets a proxy pass on any Host. A page can claim to be a proxy, but under a name of
    its own it has no cookie or token.
    """

    def __init__(self, app: ASGIApp, *, has_login: bool = False) -> None:
        self._app, self._has_login = app, has_login
        self._allowed = allowed_hosts()

    def _objection(self, scope: Message) -> str | None:
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        is_proxied = self._has_login and "x-forwarded-proto" in headers
        if not is_proxied and (objection := host_objection(headers.get("host", ""), self._allowed)):
            return objection
        return _page_objection(scope, headers)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        async def isolated(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_ISOLATION]
            await send(message)

        if scope["type"] == "lifespan" or (objection := self._objection(scope)) is None:
            await self._app(scope, receive, isolated)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            from starlette.responses import JSONResponse

            await JSONResponse({"error": objection, "field": None}, 403)(scope, receive, isolated)
