"""What a Route means: the proxy to go through and the authorities to trust."""

import base64
import contextlib
import os
import re
import ssl
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from crawl_assets.errors import InputError
from crawl_assets.web.http.messages import LOCAL_ERRNOS, Route
from crawl_assets.web.http.writer import Origin

_PEM_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_MAX_CA_FILE_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class Proxy:
    host: str
    port: int
    is_tls: bool
    authorization: bytes = field(repr=False)  # a whole header line, or empty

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
    """Raise InputError if the proxy (or the variables that stand for it) or CA file is unusable."""
    Proxies().check(route)
    if route.ca_file is not None:
        _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), route.ca_file)


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """A verifying context, shared by the whole process because building one takes tens of ms."""
    version = None
    if ca_file is not None:
        with contextlib.suppress(OSError):  # reported when it is read
            version = os.stat(ca_file).st_mtime_ns
    return _build_context(ca_file, version, os.environ.get("SSL_CERT_FILE"))


@lru_cache(maxsize=32)
def _build_context(ca_file: str | None, *_cache_key: object) -> ssl.SSLContext:
    context = ssl.create_default_context()  # OpenSSL itself obeys SSL_CERT_FILE and SSL_CERT_DIR
    context.set_alpn_protocols(["http/1.1"])
    system = ssl.get_default_verify_paths()
    if not (system.cafile or system.capath or os.environ.get("SSL_CERT_FILE")):
        import certifi  # comes with httpx; some Python builds know of no system store

        context.load_verify_locations(certifi.where())
    if ca_file is not None:
        _trust(context, ca_file)
    return context


def _trust(context: ssl.SSLContext, ca_file: str) -> None:
    try:
        with Path(ca_file).open("rb") as file:
            data = file.read(_MAX_CA_FILE_BYTES)
    except OSError as error:
        if error.errno in LOCAL_ERRNOS:
            raise
        raise InputError(f"Cannot read the CA file {ca_file}: {error.strerror}.") from error
    # Picking out the blocks forgives a BOM, UTF-16 and comments. A file with none may be DER.
    pem = "\n".join(_PEM_CERTIFICATE.findall(data.replace(b"\0", b"").decode("ascii", "ignore")))
    try:
        context.load_verify_locations(cadata=pem or data)
    except (ssl.SSLError, ValueError) as error:
        raise InputError(f"The CA file {ca_file} holds no PEM or DER certificate.") from error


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
    if scheme not in ("http", "https"):
        raise InputError(
            f"{source} names a {scheme} proxy, and only http:// and https:// proxies work. "
            'Use one of those, or set the proxy to "none".'
        )
    # Split at the last @ first, since passwords are often pasted without escapes.
    credentials, _, place = rest.rpartition("@")
    host = port = None
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{place}")
        host, port = parts.hostname, parts.port
    if not host or not re.fullmatch(r"[a-z0-9._:-]+", host):
        raise InputError(f"{source} is not a URL like http://user:password@proxy.example:3128.")
    authorization = b""
    if credentials:
        pair = unquote_to_bytes(
            os.fsencode(credentials if ":" in credentials else credentials + ":")
        )
        authorization = b"Proxy-Authorization: Basic %b\r\n" % base64.b64encode(pair)
    is_tls = scheme == "https"
    return Proxy(host, port or (443 if is_tls else 80), is_tls, authorization)
