"""The job's URL globs: `*` matches anything, and every other character is itself."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from crawl_assets.web.urls import join_url, normal_escapes, normal_host, target_of

_WHOLE_URL = re.compile(r"([a-zA-Z*][a-zA-Z0-9+*-]*)://([^/?]*)(.*)", re.DOTALL)
_PRINTABLE = [chr(code) for code in range(0x21, 0x7F)]
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def _left_unescaped(prefix: str) -> str:
    """The ASCII characters that the URL parser leaves alone after `prefix`."""
    return "".join(c for c in _PRINTABLE if join_url(prefix, f"{prefix}{c}x") == f"{prefix}{c}x")


_PATH_SAFE = _left_unescaped("http://h/x")
_QUERY_SAFE = _left_unescaped("http://h/?x")


class Globs:
    """A list of globs, each on a canonical URL's path and query, or on all of it."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._globs = [(whole, glob.split("*")) for whole, glob in map(_canonical, patterns)]

    def __bool__(self) -> bool:
        return bool(self._globs)

    def matches(self, url: str) -> bool:
        target = target_of(url)
        return any(matches_parts(parts, url if whole else target) for whole, parts in self._globs)


def matches_parts(parts: Sequence[str], text: str) -> bool:
    """Whether `text` is `parts` in order with anything between them. Never backtracks."""
    if len(parts) == 1:
        return text == parts[0]
    position, end = len(parts[0]), len(text) - len(parts[-1])
    if position > end or not text.startswith(parts[0]) or not text.endswith(parts[-1]):
        return False
    for part in parts[1:-1]:
        position = text.find(part, position, end)
        if position < 0:
            return False
        position += len(part)
    return True


def like_pattern(glob: str) -> tuple[bool, str]:
    r"""Whether the glob is on the whole URL, and its pattern for SQL `LIKE … ESCAPE '\'`."""
    is_whole_url, canonical = _canonical(glob)
    return is_whole_url, re.sub(r"[\\%_]", r"\\\g<0>", canonical).replace("*", "%")


def check_glob(glob: str) -> str:
    """Return the glob, or raise ValueError when no URL could ever match it."""
    whole = _WHOLE_URL.fullmatch(glob)
    if whole:
        scheme = whole[1].lower().split("*")
        if "*" not in whole[1][:1] and not any(matches_parts(scheme, s) for s in _DEFAULT_PORTS):
            raise ValueError(f"{glob!r} can never match: only http and https URLs are crawled")
        if not whole[2] or re.search(r"[@\s]", whole[2]):
            raise ValueError(f"{glob!r} can never match: it needs a plain host after ://")
    elif not glob.startswith(("/", "*")):
        raise ValueError(
            f"{glob!r} can never match: start it with / or * for a path (such as /news/*), "
            "or with https:// for a whole URL. It is a glob, not a regular expression"
        )
    if "#" in glob:
        raise ValueError(f"{glob!r} can never match: a URL's #fragment is dropped")
    return glob


def _canonical(glob: str) -> tuple[bool, str]:
    """The glob spelt as canonical URLs are, and whether it is on the whole URL."""
    whole = _WHOLE_URL.fullmatch(glob)
    if not whole:
        return False, _canonical_target(glob)
    scheme, authority, target = whole[1].lower(), whole[2], whole[3]
    authority = authority.removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    if not target.startswith("/") and not authority.endswith("*"):
        target = "/" + target
    return True, f"{scheme}://{_canonical_authority(authority)}{_canonical_target(target)}"


def _canonical_authority(authority: str) -> str:
    host, port = re.findall(r"^(.*?)((?::[0-9*]+)?\**)\Z", authority, re.DOTALL)[0]
    if not host.isascii():
        host = ".".join(_canonical_label(label) for label in host.split("."))
    return (host if port.startswith("*") else host.rstrip(".")).lower() + port


def _canonical_label(label: str) -> str:
    try:
        return label if label.isascii() else normal_host(label)
    except ValueError:
        return label


def _canonical_target(target: str) -> str:
    # A query is escaped by other rules than a path. It starts at ?, or else at *name=.
    mark = re.search(r"\?", target) or re.search(r"\*[^*/=]*=", target)
    start = mark.start() if mark else len(target)
    path = quote(target[:start], _PATH_SAFE, errors="replace")
    return normal_escapes(path + quote(target[start:], _QUERY_SAFE, errors="replace"))
