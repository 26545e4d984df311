"""One crawl's cookies, by RFC 6265. Header text is latin-1, so any byte goes back as it came.

http.cookiejar knows no public suffix, has no limits, and looks at every site for each request:
9.5 ms with a thousand sites, where this takes 0.07.
"""

import json
import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache

from crawl_assets.errors import InputError
from crawl_assets.files import file_codec, file_text, read_file
from crawl_assets.web.urls import domain_of, host_of, normal_host, target_of

MAX_COOKIE_BYTES = 4096
MAX_COOKIES_PER_SITE = 180
MAX_COOKIE_SITES = 50_000
MAX_COOKIE_FILE_BYTES = 32 * 1024 * 1024

_SPACE = " \t"  # str.strip() would also take 0x85 and 0xA0, which are parts of UTF-8 characters
_UNSENDABLE = re.compile(r"[^\t\x20-\x3a\x3c-\x7e\x80-\xff]")


class Cookie(NamedTuple):
    name: str
    value: str
    domain: str
    is_host_only: bool
    path: str
    is_secure: bool
    expires_at: float
    is_http_only: bool = False

    @property
    def key(self) -> tuple[str, str, str]:
        return self.domain, self.path, self.name

    def applies_to(self, host: str) -> bool:
        if host == self.domain:
            return True
        # Comparing registered domains refuses public suffixes and the tails of addresses.
        return (
            not self.is_host_only
            and host.endswith("." + self.domain)
            and domain_of(self.domain) == domain_of(host)
        )

    def covers(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path.removesuffix("/") + "/")

    def is_sendable(self) -> bool:
        pair = self.name + self.value
        is_short = max(len(pair), len(self.path)) <= MAX_COOKIE_BYTES
        return bool(pair) and is_short and not _UNSENDABLE.search(pair)


class CookieJar:
    """Cookies by registered domain. Every URL given to it is canonical."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._sites: LRUCache[str, dict[tuple[str, str, str], Cookie]] = LRUCache(MAX_COOKIE_SITES)
        self._changed: set[str] = set()

    def store(self, url: str, set_cookie_values: list[str]) -> None:
        """Take a response's Set-Cookie values. One that a browser would refuse is ignored."""
        for header in set_cookie_values:
            cookie = _parse_set_cookie(header, url, self._clock())
            if cookie.applies_to(host_of(url)):
                self.keep(cookie)

    def keep(self, cookie: Cookie) -> None:
        if cookie.is_sendable():
            self._put(cookie)
            self._changed.add(domain_of(cookie.domain))

    def of_site(self, host: str) -> list[Cookie]:
        """The live cookies of the host's registered domain."""
        cookies = self._sites.get(domain_of(host), {}).values()
        return [cookie for cookie in cookies if cookie.expires_at > self._clock()]

    def take_changed(self) -> dict[str, str]:
        """As text, the cookies of each site that has set one since the last call."""
        changed, self._changed = self._changed, set()
        return {site: json.dumps([*self._sites.get(site, {}).values()]) for site in changed}

    def restore(self, site: str, text: str) -> None:
        self._sites.pop(site, None)
        for values in json.loads(text):
            self._put(Cookie(*values))

    def header_for(self, url: str) -> str | None:
        """The Cookie header for a request, or None when no cookie applies."""
        if not self._sites:
            return None
        host = host_of(url)
        if not (of_site := self._sites.get(domain_of(host))):
            return None
        now, path, is_https = self._clock(), _path_of(url), url.startswith("https:")
        cookies = [
            cookie
            for cookie in of_site.values()
            if cookie.expires_at > now
            and (is_https or not cookie.is_secure)
            and cookie.applies_to(host)
            and cookie.covers(path)
        ]
        cookies.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join(f"{c.name}={c.value}" if c.name else c.value for c in cookies) or None

    def load(self, path: Path, host: str) -> None:
        """Import a browser export's cookies for `host`. InputError if it has no live one."""
        cookies = [cookie for cookie in _read_cookie_file(path) if cookie.applies_to(host)]
        if not cookies:
            raise InputError(f"{path} holds no cookie for {host}. Export it while on that site.")
        live = [cookie for cookie in cookies if cookie.expires_at > self._clock()]
        if not live:
            raise InputError(f"{path}: every cookie for {host} has expired. Export it again.")
        for cookie in live:
            if not cookie.is_sendable():
                raise InputError(
                    f"{path}: cookie {cookie.name[:40]!r} cannot be sent: it is empty, is over "
                    f"{MAX_COOKIE_BYTES} bytes, or holds a semicolon or a control character."
                )
            self._put(cookie)

    def _put(self, cookie: Cookie) -> None:
        site, now = domain_of(cookie.domain), self._clock()
        key = cookie.key
        if cookie.expires_at <= now:
            self._sites.get(site, {}).pop(key, None)
            return
        cookies = self._sites.setdefault(site, {})
        cookies[key] = cookie
        if len(cookies) > MAX_COOKIES_PER_SITE:
            # A site that sets a cookie for each page must not push out its site-wide session.
            del cookies[min(cookies, key=lambda k: (cookies[k].expires_at > now, k[1] == "/"))]


def _path_of(url: str) -> str:
    return target_of(url).partition("?")[0]


def _parse_set_cookie(header: str, url: str, now: float) -> Cookie:
    pair, *attributes = header.split(";")
    name, value = pair.split("=", 1) if "=" in pair else ("", pair)
    domain, path, is_secure = "", "", False
    expires_at, max_age = math.inf, None
    for attribute in attributes:
        key, _, setting = attribute.partition("=")
        key, setting = key.strip(_SPACE).lower(), setting.strip(_SPACE)
        if key == "domain" and setting:
            domain = setting.removeprefix(".").lower()
        elif key == "path":
            path = setting
        elif key == "secure":
            is_secure = True
        elif key == "max-age" and re.fullmatch(r"-?[0-9]+", setting):
            max_age = float(setting)
        elif key == "expires" and (moment := _parse_date(setting)) is not None:
            expires_at = moment
    return Cookie(
        name=name.strip(_SPACE),
        value=value.strip(_SPACE),
        domain=domain or host_of(url),
        is_host_only=not domain,
        path=path if path.startswith("/") else _path_of(url).rpartition("/")[0] or "/",
        is_secure=is_secure,
        expires_at=expires_at if max_age is None else now + max_age,
        is_http_only=any(each.strip(_SPACE).lower() == "httponly" for each in attributes),
    )


def _parse_date(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).replace(tzinfo=UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _read_cookie_file(path: Path) -> list[Cookie]:
    data = read_file(path, "cookie file", MAX_COOKIE_FILE_BYTES, "; export only one site")
    text = file_text(data, "surrogateescape" if file_codec(data) == "utf-8-sig" else "replace")
    is_json = text.lstrip().startswith(("[", "{"))
    return list(_json_cookies(text, path) if is_json else _netscape_cookies(text, path))


# Errors below give a position and never the text, which holds a session.
def _netscape_cookies(text: str, path: Path) -> Iterator[Cookie]:
    for number, written in enumerate(re.split(r"\r\n?|\n", text), start=1):
        line = written.lstrip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        # An editor or a paste may have turned the tabs into spaces, or trimmed an empty value.
        fields = line.split("\t", 6) if "\t" in line else line.split(maxsplit=6)
        try:
            domain, subdomains, scope, secure, expiry, name, *value = fields
            is_host_only, is_secure = not _flag(subdomains), _flag(secure)
            yield _imported(name, "".join(value), domain, is_host_only, scope, is_secure, expiry)
        except ValueError:
            raise InputError(
                f"{path}:{number}: not a cookies.txt line. It needs seven fields between tabs: "
                "domain, subdomains (TRUE or FALSE), path, secure, expiry, name and value."
            ) from None


def _json_cookies(text: str, path: Path) -> Iterator[Cookie]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    entries = document.get("cookies") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise InputError(f'{path} must hold a list of cookies, or an object with "cookies".')
    for number, entry in enumerate(entries, start=1):
        try:
            domain = entry.get("domain") or host_of(entry["url"])
            yield _imported(
                entry["name"],
                entry["value"],
                domain,
                _flag(entry.get("hostOnly", not domain.startswith("."))),
                entry.get("path") or "/",
                _flag(entry.get("secure") or False),
                entry.get("expirationDate") or entry.get("expires") or entry.get("expiry"),
            )
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            raise InputError(
                f"{path}: cookie {number} needs a name, a value and a domain as text, "
                "and any expiry as seconds or an ISO date."
            ) from None


def _flag(value: object) -> bool:
    return bool(["false", "true"].index(str(value).strip().lower()))


def _imported(
    name: str, value: str, domain: str, is_host_only: bool, path: str, is_secure: bool, expiry: Any
) -> Cookie:
    try:
        expires_at = float(expiry or 0)
    except ValueError:
        expires_at = datetime.fromisoformat(expiry).timestamp()
    name, value = (
        text.encode(errors="surrogateescape").decode("latin-1").strip(_SPACE)
        for text in (name, value)
    )
    # A whole browser's export also has cookies of extensions and files, which match no host.
    domain = re.sub(r"^\.|:[0-9]+$", "", domain) if domain.count(":") < 2 else domain
    with suppress(ValueError):
        domain = normal_host(domain)
    expires_at = expires_at if expires_at > 0 else math.inf  # 0 and -1 mark session cookies
    return Cookie(name, value, domain, is_host_only, path.strip() or "/", is_secure, expires_at)
