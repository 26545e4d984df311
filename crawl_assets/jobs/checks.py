"""Checks on a job's values. None of them touches a file: old versions must always load."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator

from crawl_assets.jobs.plugins import Problem
from crawl_assets.jobs.text import brief, unknown
from crawl_assets.jobs.values import SecretRef
from crawl_assets.web.urls import MAX_URL_LENGTH, normal_host, seed_url

KeyPath = tuple[str | int, ...]
TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")  # RFC 9110 5.6.2
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_ONE_TABLE_FILES = (".csv", ".json", ".jsonl", ".parquet")
_FRAMING_HEADERS = ("host", "content-length", "transfer-encoding")


def _url(text: str) -> str:
    if len(text) > MAX_URL_LENGTH:
        raise ValueError(f"{brief(text)} is longer than {MAX_URL_LENGTH:,} characters")
    url = seed_url(text)
    if "@" in url.split("/")[2]:
        # The URL is not repeated, since it holds a password.
        raise ValueError("a URL cannot hold credentials; give them as sites.HOST.login.basic")
    return url


def _domain(text: str) -> str:
    if text.startswith(("*.", ".")):
        raise ValueError(f"write {brief(text.lstrip('*.'))}: a domain includes its subdomains")
    return normal_host(text)


def _network(text: str) -> str:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        cause = "is not an address or a network such as 10.0.0.0/8"
        raise ValueError(f"{brief(text)} {cause}") from None
    return text


def _header_name(name: str) -> str:
    if not TOKEN.fullmatch(name):
        raise ValueError(f"{brief(name)} is not a header name; use letters, digits and -")
    if name.lower() in _FRAMING_HEADERS:
        raise ValueError(f"{name} is set by the crawler for each request")
    return name


def _header_value(value: str) -> str:
    if _CONTROL.search(value := value.strip(" \t\r\n")):
        raise ValueError("a header cannot hold a line break or a control character")
    return value


def _user_agent(text: str) -> str:
    text = text.strip()
    if not re.fullmatch(r"[A-Za-z0-9][ -~]*", text):
        raise ValueError(
            "must be one line of ASCII that starts with the crawler's name, "
            "such as mybot/1.0 (+https://example.com/bot)"
        )
    return text


def _proxy(value: str) -> str:
    if value.lower() == "none":
        return "none"
    try:
        scheme, _, rest = value.partition("://")
        parts = urlsplit(f"{scheme}://{rest.rpartition('@')[2]}")
        is_known = parts.scheme in ("http", "https", "socks5", "socks5h")
        if is_known and parts.hostname and parts.port != 0:
            normal_host(parts.hostname)
            return value
    except ValueError:
        pass
    # The value is not repeated, since it may hold a password.
    raise ValueError(
        "must be an http, https, socks5 or socks5h URL such as http://proxy.example:3128, or none"
    )


def _username(name: str) -> str:
    if ":" in name:
        raise ValueError("cannot hold a colon in basic authentication")  # RFC 7617 2
    return name


def _file_name(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("must name a file")
    return text


def _parameter(text: str) -> str:
    if not re.fullmatch(r"[^=&?#]+", text):
        raise ValueError(f"{brief(text)} is not a parameter's name; write one such as ref or utm_*")
    return text


Url = Annotated[str, AfterValidator(_url)]
Host = Annotated[str, AfterValidator(normal_host)]
Domain = Annotated[str, AfterValidator(_domain)]
Network = Annotated[str, AfterValidator(_network)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
HeaderValue = Annotated[str, AfterValidator(_header_value)] | SecretRef
UserAgent = Annotated[str, AfterValidator(_user_agent)]
Proxy = Annotated[str, AfterValidator(_proxy)] | SecretRef
Username = Annotated[str, AfterValidator(_username)] | SecretRef
FileName = Annotated[str, AfterValidator(_file_name)]
Parameter = Annotated[str, AfterValidator(_parameter)]


def dig(data: Any, *keys: str | int) -> Any:
    """The value at these keys of a document that may be of any shape, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def keys_at(data: Any, *keys: str) -> list[str]:
    found = dig(data, *keys)
    return [key for key in found if isinstance(key, str)] if isinstance(found, dict) else []


def cross_problems(data: Any) -> Iterator[Problem]:
    """What is wrong between keys. It reads raw data, so that no other error hides it."""
    items, hosts = keys_at(data, "items"), keys_at(data, "sites")
    exports = found if isinstance(found := dig(data, "exports"), list) else []
    named: list[tuple[KeyPath, Any]] = [
        (("exports", index, "item"), dig(export, "item")) for index, export in enumerate(exports)
    ]
    yield from _overwritten(exports)
    yield from _twice(("sites",), hosts, normal_host)
    yield from _twice(("fetch", "headers"), keys_at(data, "fetch", "headers"), str.lower)
    for host in hosts:
        site = ("sites", host)
        named += [((*site, "items", name), name) for name in keys_at(data, *site, "items")]
        headers = (*site, "fetch", "headers")
        yield from _twice(headers, keys_at(data, *headers), str.lower)
        for key in {"allow_addresses", "trust_start"} & set(keys_at(data, *site, "fetch")):
            cause = "holds for the whole job; move it under the job's own fetch"
            yield (*site, "fetch", key), cause
    for place, name in named:
        if isinstance(name, str) and name not in items:
            yield place, unknown("item", name, items)


def _overwritten(exports: list[Any]) -> Iterator[Problem]:
    paths = [dig(export, "to") for export in exports]
    for index, path in enumerate(paths):
        if isinstance(path, str) and path.endswith(_ONE_TABLE_FILES) and path in paths[:index]:
            yield ("exports", index, "to"), "an earlier export writes this file; give each its own"


def _twice(place: KeyPath, keys: Iterable[str], normal: Callable[[str], str]) -> Iterator[Problem]:
    seen: dict[str, str] = {}
    for key in keys:
        try:
            first = seen.setdefault(normal(key), key)
        except ValueError:
            continue
        if first != key:
            yield (*place, key), f"is the same as {brief(first)}; keep one"
