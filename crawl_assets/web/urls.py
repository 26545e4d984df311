"""URLs by the WHATWG standard, with one duplicate key across their spellings."""

import fnmatch
import hashlib
import re
import string
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import ada_url

from crawl_assets.errors import InputError, refusing

MAX_URL_LENGTH = 8192

# Names that only ever carry a campaign, a click or a session. `ref`, `source`, `id` and the
# like are absent because they often select content.
DEFAULT_DROP_PARAMS = (
    *("utm_*", "mtm_*", "pk_campaign", "pk_kwd", "pk_source", "pk_medium", "hsa_*"),
    *("gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "gad_campaignid", "srsltid"),
    *("fbclid", "msclkid", "yclid", "twclid", "ttclid", "igshid", "li_fat_id", "_ga", "_gl"),
    *("mc_cid", "mc_eid", "mkt_tok", "_hsenc", "_hsmi", "__hstc", "__hssc", "__hsfp"),
    *("jsessionid", "phpsessid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid"),
)
# These name a story or a conference talk as often as a session, so the value decides.
# A session's is long and random, so it passes often between letters and digits. One of 24 hex
# digits is a database's usual id.
_SESSION_TOKEN = re.compile(
    r"(?:sid=(?=.{26})|sess(?:ion)?_?id=(?=.{16})(?![0-9a-f]{24}$))"
    r"(?=(?:[0-9]*+[a-z]++[0-9]){3})[0-9a-z]+",
    re.IGNORECASE,
)
_PATH_SESSION = re.compile(r";(jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)

# No real host name is longer, and a page must not be able to fill a cache with huge ones.
_MAX_CACHED_LENGTH = 300
_WEB_SCHEMES = ("http://", "https://")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
# RFC 3986 allows none of these in a path or query, so each can only mean its escape.
_ILLEGAL = re.compile(r"[\[\]\\^`{|}]")
_IPV4 = re.compile(r"\d+\.\d+\.\d+\.\d+")
_HOST_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]")
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?!\d+(?:[/?#]|$))")
_PLAIN_URL = r"https?://(?:(?!xn--)[a-z0-9-]{1,63}+\.)++[a-z]{2,20}+(?:/(?!\.)[\w.~+=&,-]*+)++"
# What the parser would hand back unchanged. Most URLs are so, and it is the slow part.
_PARSED = re.compile(rf"{_PLAIN_URL}(?:\?[\w.~%+=&,/-]*+)?", re.ASCII)
is_own_key = re.compile(_PLAIN_URL, re.ASCII).fullmatch  # under any rules


class Link(NamedTuple):
    """A canonical URL: `url` is requested and shown, and `key` tells duplicates."""

    url: str
    key: str
    host: str
    domain: str


class UrlRules:
    """Turns hrefs into links. Both lists are globs on parameter names, in any letter case."""

    def __init__(self, drop_params: Sequence[str] = (), keep_params: Sequence[str] = ()) -> None:
        self._drop = _name_pattern([*DEFAULT_DROP_PARAMS, *drop_params])
        self._keep = _name_pattern(keep_params)

    def link(self, href: str, base: str | None = None) -> Link | None:
        """Return the canonical link, or None when `href` is invalid or not http(s)."""
        url = join_url(base or "about:blank", href)
        if url is None:
            return None
        if "#" in url:
            url = url[: url.index("#")]
        path_start = url.index("/", 8)
        origin, target = url[:path_start], url[path_start:]
        site = _cached_site(origin) if path_start <= _MAX_CACHED_LENGTH else _site(origin)
        if site is None:
            return None
        origin, host, domain = site
        if "%" in target:
            target = normal_escapes(target)
        if ";" in target:
            target = self._without_path_session(target)
        key = target
        if "?" in target:
            target, key = self._target_and_key(target)
        elif _ILLEGAL.search(target):
            key = _ILLEGAL.sub(_escape, target)
        url = origin + target
        return Link(url, url if key == target else origin + key, host, domain)

    def typed(self, text: str) -> Link:
        """The link that a person meant by `text`, or an InputError."""
        with refusing():
            link = self.link(seed_url(text))
        if link is None:
            raise InputError(f"{text[:200]!r} is not a URL that can be fetched.")
        return link

    def _without_path_session(self, target: str) -> str:
        path, mark, query = target.partition("?")
        bare = _PATH_SESSION.sub(lambda m: m[0] if self._keep.fullmatch(m[1]) else "", path)
        if bare == path:
            return target
        # `/a/..;jsessionid=1` has become a dot segment.
        return target_of(ada_url.normalize_url(f"http://h{bare}")) + mark + query

    def _target_and_key(self, target: str) -> tuple[str, str]:
        path, _, query = target.partition("?")
        kept = [pair for pair in query.split("&") if not self._is_dropped(pair)]
        if not any(kept):
            return path, _ILLEGAL.sub(_escape, path)
        query = "&".join(kept)
        pairs = [pair for pair in _ILLEGAL.sub(_escape, query).split("&") if pair]
        pairs.sort(key=_name_of)
        return f"{path}?{query}", f"{_ILLEGAL.sub(_escape, path)}?{'&'.join(pairs)}"

    def _is_dropped(self, pair: str) -> bool:
        name = unquote(_name_of(pair))
        if self._drop.fullmatch(name) or _SESSION_TOKEN.fullmatch(pair):
            return not self._keep.fullmatch(name)
        return False


def join_url(base: str, href: str) -> str | None:
    """Resolve `href` as a browser does. None when it is invalid or not http(s)."""
    if _PARSED.fullmatch(href):
        return href
    try:
        url = ada_url.join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(_WEB_SCHEMES) else None


def location_url(base: str, raw: bytes) -> str | None:
    """Resolve a Location header. Its bytes are escaped as sent, never re-encoded."""
    escaped = "".join(chr(byte) if byte < 0x80 else f"%{byte:02X}" for byte in raw.strip())
    return join_url(base, escaped) if escaped else None


def seed_url(text: str) -> str:
    """Return the URL that a person meant by `text`, or raise ValueError with the cause."""
    text = text.strip().strip("\ufeff\u200b")
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise ValueError(f"{text!r} is not an http or https URL")
    if re.search(r"[\t\r\n]|\shttps?://", text):
        raise ValueError(f"{text!r} is not one URL: give each on its own")
    written = text if scheme else _with_scheme(text)
    url = join_url("about:blank", written)
    if url is None or not _HOST_NAME.fullmatch(host_of(url).removesuffix(".")):
        raise ValueError(f"{text!r} is not a URL: its host or port is not valid")
    if host_of(url) in ("http", "https"):
        raise ValueError(f"{text!r} is not a URL: its scheme is written twice")
    return url


def _with_scheme(text: str) -> str:
    bare = text.removeprefix("//")
    authority = re.split(r"[/?#\\]", bare, maxsplit=1)[0]
    url = join_url("about:blank", f"http://{bare}") if authority and "@" not in authority else None
    if url is not None:
        host = host_of(url).removesuffix(".")
        if _IPV4.fullmatch(host):
            # A browser reads `12` and `3.14` as addresses; in a seed list they are stray numbers.
            if authority.partition(":")[0] == host:
                return f"http://{bare}"
        elif host.startswith("[") or host.rpartition(".")[2] == "localhost":
            return f"http://{bare}"
        elif "." in host or ":" in authority:
            return f"https://{bare}"
    raise ValueError(f"{text!r} is not a URL. Write it like https://example.com/")


def origin_of(url: str) -> str:
    """The scheme, host and port of a canonical URL."""
    end = url.find("/", 8)
    return url if end < 0 else url[:end]


def target_of(url: str) -> str:
    """The path and query of a canonical URL."""
    start = url.find("/", 8)
    return "/" if start < 0 else url[start:]


def host_of(url: str) -> str:
    """The host of a parsed URL, with no port. An IPv6 address keeps its brackets."""
    authority = origin_of(url).partition("//")[2].rpartition("@")[2]
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def domain_of(host: str) -> str:
    """The registered domain; the host itself for an address or a name that has none."""
    return host if len(host) > _MAX_CACHED_LENGTH else _registered_domain(host)


@lru_cache(maxsize=65536)
def _registered_domain(host: str) -> str:
    if is_address(host) or "." not in host:
        return host
    return _suffix_list().privatesuffix(host) or host


def is_address(host: str) -> bool:
    """Whether a canonical host is an IP address."""
    return host.startswith("[") or _IPV4.fullmatch(host) is not None


def normal_host(text: str) -> str:
    """The canonical form of a host name or address. Raises ValueError for anything else."""
    written = text.strip()
    if written.count(":") > 1 and not written.startswith("["):
        written = f"[{written}]"
    has_port = ":" in written and not written.endswith("]")
    if not has_port and not re.search(r"[/\\?#@\s]", written):
        site = _site(f"http://{written}")
        if site and _HOST_NAME.fullmatch(site[1]):
            return site[1]
    raise ValueError(
        f"{text!r} is not a host name. Write it like example.com, with no path or port"
    )


def shard_of(domain: str, count: int) -> int:
    """The shard of a registered domain. Stored state depends on this never changing."""
    offset = 0
    if _IPV4.fullmatch(domain):
        # Neighbouring addresses take the shards in turn, so a small network spreads evenly.
        domain, _, last = domain.rpartition(".")
        offset = int(last)
    digest = hashlib.blake2b(domain.encode(), digest_size=8).digest()
    return (int.from_bytes(digest, "big") + offset) % count


def normal_escapes(text: str) -> str:
    """RFC 3986 6.2.2: decode the unreserved characters, and write other escapes in capitals."""
    if _STRAY_PERCENT.search(text):
        # Decoding beside a stray % could make a new escape: %%34%31 is not %41.
        return _ESCAPE.sub(lambda match: match[0].upper(), text)
    return _ESCAPE.sub(_normal_escape, text)


def _normal_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if character in _UNRESERVED else match[0].upper()


def _escape(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


def _name_of(pair: str) -> str:
    return pair.partition("=")[0]


def _name_pattern(globs: Sequence[str]) -> re.Pattern[str]:
    # Only * is special. fnmatch's patterns do not backtrack, however long a page makes a name.
    options = (fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", glob)) for glob in globs)
    return re.compile("|".join(options) or "(?!)", re.IGNORECASE)


def _site(origin: str) -> tuple[str, str, str] | None:
    """The origin without credentials or the host's trailing dot, then its host and domain."""
    url = join_url("about:blank", origin)
    if url is None:
        return None
    host = host_of(url)
    scheme, _, authority = origin_of(url).partition("//")
    port = authority.rpartition("@")[2][len(host) :]
    if host.endswith("."):
        return _site(f"{scheme}//{host.rstrip('.')}{port}")
    return f"{scheme}//{host}{port}", host, domain_of(host)


_cached_site = lru_cache(maxsize=16384)(_site)
# For a URL that a site has asked for itself, such as its login form's: no parameter is dropped.
AS_WRITTEN = UrlRules(keep_params=["*"])


@cache
def _suffix_list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def is_bucket(url: str) -> bool:
    return url.startswith(("s3://", "gs://"))
