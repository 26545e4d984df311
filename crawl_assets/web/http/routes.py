"""What a Route means: the proxy to go through, and whether its files are usable."""

import base64
import contextlib
import os
import re
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_to_bytes, urlsplit

from crawl_assets.errors import InputError
from crawl_assets.web.http.messages import Route
from crawl_assets.web.http.tls import check_files
from crawl_assets.web.http.writer import Origin

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True, slots=True)
class Proxy:
    host: str
    port: int
    scheme: str  # socks5 is given an address, and the others a name
    login: tuple[bytes, bytes] | None = field(repr=False)

    @property
    def authorization(self) -> bytes:
        """A whole header line, or empty."""
        if self.login is None:
            return b""
        return b"Proxy-Authorization: Basic %b\r\n" % base64.b64encode(b":".join(self.login))

    def __str__(self) -> str:
        return f"the proxy at {self.host} port {self.port}"


class Proxies:
    """Chooses each origin's proxy. The variables are read once, here."""

    def __init__(self) -> None:
        self._by_tls = {
            False: _variable("http_proxy") or _variable("all_proxy"),
            True: _variable("https_proxy") or _variable("all_proxy"),
        }
        _, exempt = _variable("no_proxy") or ("", "")
        self._exempt = exempt.lower().replace(",", " ").split()

    def choose(self, route: Route, origin: Origin) -> Proxy | None:
        if route.proxy is not None:
            return _parse_proxy("The proxy setting", route.proxy)
        setting = self._by_tls[origin.is_tls]
        if setting is None or any(_exempts(rule, origin) for rule in self._exempt):
            return None
        return _parse_proxy(*setting)

    def check(self, route: Route) -> None:
        if route.proxy is not None:
            _parse_proxy("The proxy setting", route.proxy)
        elif "*" not in self._exempt:
            for setting in filter(None, self._by_tls.values()):
                _parse_proxy(*setting)


def check_route(route: Route) -> None:
    """Raise InputError if the proxy (or the variables that stand for it) or a file is unusable."""
    Proxies().check(route)
    check_files(route.ca_file, route.certificate)


def _variable(name: str) -> tuple[str, str] | None:
    """The name and value of a variable. Lower case wins, even when it is empty."""
    spelling = name if name in os.environ else name.upper()
    value = os.environ.get(spelling, "").strip()
    return (spelling, value) if value else None


def _exempts(rule: str, origin: Origin) -> bool:
    """Whether one no_proxy entry (*, a domain, an address or a network) covers the origin."""
    if rule == "*":
        return True
    if rule.count(":") == 1 or "]:" in rule:
        rule, _, port = rule.rpartition(":")
        if port != str(origin.port):
            return False
    try:
        return ip_address(origin.host) in ip_network(rule.strip("[]"), strict=False)
    except ValueError:
        return f".{origin.host.rstrip('.')}".endswith("." + rule.strip("*."))


def _parse_proxy(source: str, text: str) -> Proxy | None:
    # No message quotes the text: any part of a malformed URL may be the password.
    text = text.strip()
    if text.lower() == "none":
        return None
    prefix = re.match(r"([A-Za-z][A-Za-z0-9+]*)://", text)
    scheme, rest = (prefix[1].lower(), text[prefix.end() :]) if prefix else ("http", text)
    if scheme not in _PORTS:
        raise InputError(
            f"{source} names a {scheme} proxy, and only http://, https://, socks5:// and "
            'socks5h:// proxies work. Use one of those, or set the proxy to "none".'
        )
    # Split at the last @ first, since passwords are often pasted without escapes.
    credentials, _, place = rest.rpartition("@")
    host = port = None
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{place}")
        host, port = parts.hostname, parts.port
    if not host or not re.fullmatch(r"[a-z0-9._:-]+", host):
        raise InputError(f"{source} is not a URL like http://user:password@proxy.example:3128.")
    user, _, password = map(unquote_to_bytes, os.fsencode(credentials).partition(b":"))
    if scheme.startswith("socks") and max(len(user), len(password)) > 255:
        raise InputError(f"{source} has a user name or password over SOCKS5's 255 bytes.")
    return Proxy(host, port or _PORTS[scheme], scheme, (user, password) if credentials else None)
