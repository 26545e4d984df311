"""The key under which replay tools look a URL up in a CDXJ index."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote_plus, unquote_to_bytes, urlencode, urlsplit

MAX_POST_LENGTH = 4096
_UNESCAPED = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in "#%")
# Replay tools drop these from a request before they look it up.
_SESSION_IDS = [
    re.compile(rf"(.*){parameter}(?:&(.*))?", re.DOTALL)
    for parameter in (
        "jsessionid=[0-9a-z]{32}",
        "phpsessid=[0-9a-z]{32}",
        "sid=[0-9a-z]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    )
]


def _escaped_once(text: str) -> str:
    raw = text.encode()
    while (plainer := unquote_to_bytes(raw)) != raw:
        raw = plainer
    return quote(raw, safe=_UNESCAPED).lower()


def _path(path: str) -> str:
    segments: list[str] = []
    for segment in _escaped_once(path).split("/"):
        if segment == ".." and segments:
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    return "/" + "/".join(segments)


def _query(query: str) -> str:
    query = _escaped_once(query)
    for pattern in _SESSION_IDS:
        if found := pattern.fullmatch(query):
            query = found[1] + (found[2] or "")
    return "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(member, key)
    elif isinstance(value, list):
        for member in value:
            yield from _leaves(member, name)
    elif name:
        is_whole = isinstance(value, float) and value.is_integer()
        yield (
            name,
            value if isinstance(value, str) else json.dumps(int(value) if is_whole else value),
        )


def _post_query(body: str) -> str:
    """A body as parameters, by the convention that keeps one POST apart from another."""
    seen: Counter[str] = Counter()
    pairs = []
    try:
        for name, value in _leaves(json.loads(body)):
            seen[name] += 1
            pairs.append((name if seen[name] == 1 else f"{name}.{seen[name]}_", value))
        form = urlencode(pairs, errors="replace")[:MAX_POST_LENGTH]
    except RecursionError:
        form = ""
    except ValueError:  # a page's form
        form = unquote_plus(body)[:MAX_POST_LENGTH]
    return f"__wb_method=POST{'&' * bool(form)}{form}"


def index_key(url: str, post: str | None = None) -> str:
    """https://www.example.com/A/?b=1&a=2 gives com,example)/a?a=2&b=1."""
    parts = urlsplit(url)
    host = re.sub(r"^www\d*\.", "", (parts.hostname or "").strip("."))
    port = f":{parts.port}" if parts.port else ""
    posted = "" if post is None else _post_query(post)
    query = _query("&".join(filter(None, (parts.query, posted))))
    return (
        f"{','.join(reversed(host.split('.')))}{port}){_path(parts.path)}{'?' * bool(query)}{query}"
    )
