"""robots.txt by RFC 9309, with the Crawl-delay and Sitemap records."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from crawl_assets.web.globs import matches_parts
from crawl_assets.web.urls import normal_escapes, target_of

MAX_ROBOTS_BYTES = 512 * 1024
# Rules tried times the length of the URL. A URL that would cost more is not fetched.
MAX_MATCH_WORK = 30_000_000

_RECORD = re.compile(rb"\s*+([a-zA-Z]++(?:[ -]agent|[ -]delay)?)(?:\s*+:|\s)([^#]*)", re.IGNORECASE)
_TOKEN = re.compile(r"[\w.-]+|\*(?!\S)")
_SECONDS = re.compile(r"(\d{1,12}(?:[.,]\d*)?|\.\d+)\s*(?:s|secs?|seconds?)?", re.IGNORECASE)
# `*` and `$` are left out: a rule names the characters themselves as %2A and %24 (2.2.3).
_LEFT_UNESCAPED = "%/?:@!&()+,;="
_NEEDS_NORMALISING = re.compile(r"[^A-Za-z0-9._~/?:@!&()+,;=-]")


class _Rule(NamedTuple):
    """Ordered as 2.2.2 asks: the longest rule wins, and Allow wins a tie."""

    length: int
    is_allowed: bool
    parts: tuple[str, ...]


class Robots:
    """What one robots.txt says to one crawler."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        self.sitemaps: list[str] = []
        rules, delays = self._read_group(body, _token_of(user_agent))
        self.crawl_delay: float | None = max(delays, default=None)
        # Rules are found by the text before their first wildcard, so long files stay quick.
        self._rules_by_head: dict[str, list[_Rule]] = {}
        if not all(rule.is_allowed for rule in rules):
            for rule in sorted(rules, reverse=True):
                self._rules_by_head.setdefault(rule.parts[0], []).append(rule)
        self._head_lengths = sorted({len(head) for head in self._rules_by_head})

    def allows(self, url: str) -> bool:
        """Whether a canonical URL of this origin may be fetched."""
        return not self._rules_by_head or self.forbidding_rule(url) is None

    def forbidding_rule(self, url: str) -> str | None:
        """The pattern of the Disallow line that decides against a URL, if one does."""
        target = target_of(url)
        if _NEEDS_NORMALISING.search(target):
            target = _comparable(target.partition("#")[0].encode(errors="replace"))
        if target == "/robots.txt":
            return None
        best, work = _Rule(-1, True, ()), 0
        for spelling in _spellings(target):
            for length in self._head_lengths:
                if length > len(spelling):
                    break
                for rule in self._rules_by_head.get(spelling[:length], ()):
                    if rule <= best:
                        break
                    work += len(spelling)
                    if work > MAX_MATCH_WORK:
                        return "(rules too costly to match)"
                    if matches_parts(rule.parts, spelling):
                        best = rule
        if best.is_allowed:
            return None
        return "*".join(best.parts) + "$" if best.parts[-1] else "*".join(best.parts[:-1])

    def _read_group(self, body: bytes, token: str) -> tuple[set[_Rule], list[float]]:
        """All that the file says to the token, or else to *, however many groups that takes."""
        rules: dict[str, set[_Rule]] = {"*": set()}
        delays: dict[str, list[float]] = defaultdict(list)
        ruled: set[str] = set()
        delayed: set[str] = set()
        has_rules = has_delay = False
        for name, value in _records(body):
            text = value.decode(errors="replace")
            if name == "useragent":
                # Only a rule ends a run of user-agent lines (2.2.4). A Crawl-delay, which the
                # RFC leaves to us, is for the names just above it.
                if has_rules:
                    ruled = set()
                if has_rules or has_delay:
                    delayed = set()
                has_rules = has_delay = False
                if (agent := _token_of(text)) and agent in (token, "*"):
                    rules.setdefault(agent, set())
                    ruled.add(agent)
                    delayed.add(agent)
            elif name in ("allow", "disallow"):
                has_rules = True
                for agent in ruled if value else ():
                    rules[agent].add(_rule(value, is_allowed=name == "allow"))
            elif name == "crawldelay":
                has_delay = True
                if seconds := _SECONDS.fullmatch(text):
                    for agent in delayed:
                        delays[agent].append(float(seconds[1].replace(",", ".")))
            elif name == "sitemap" and text:
                self.sitemaps.append(text)
        self.sitemaps = list(dict.fromkeys(self.sitemaps))
        agent = token if token in rules else "*"
        return rules[agent], delays[agent]


def _records(body: bytes) -> Iterator[tuple[str, bytes]]:
    head = body[:MAX_ROBOTS_BYTES]
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head.decode("utf-16", "replace").encode()
    # Stripping the BOM's bytes one by one also forgives a damaged BOM.
    lines = head.lstrip(codecs.BOM_UTF8).splitlines()
    if len(body) >= MAX_ROBOTS_BYTES and lines and not head.endswith((b"\r", b"\n")):
        lines.pop()  # half a rule would cover more than its author meant
    for line in lines:
        if record := _RECORD.match(line):
            yield record[1].translate(None, b" -").decode().lower(), record[2].strip()


def _token_of(user_agent: str) -> str:
    token = _TOKEN.match(user_agent.strip().lower())
    return token[0] if token else ""


def _rule(pattern: bytes, is_allowed: bool) -> _Rule:
    is_anchored = pattern.endswith(b"$")
    parts = [_comparable(part) for part in re.split(rb"\*+", pattern.removesuffix(b"$"))]
    length = len("*".join(parts)) + is_anchored
    return _Rule(length, is_allowed, tuple(parts) if is_anchored else (*parts, ""))


def _comparable(text: bytes) -> str:
    return normal_escapes(quote(text, _LEFT_UNESCAPED))


def _spellings(target: str) -> tuple[str, ...] | set[str]:
    """In a query, `://` and `%3A%2F%2F` are the same (the table in 2.2.2)."""
    path, _, query = target.partition("?")
    if not query:
        return (target,)
    escaped = query.replace(":", "%3A").replace("/", "%2F")
    plain = query.replace("%3A", ":").replace("%2F", "/")
    return {target, f"{path}?{escaped}", f"{path}?{plain}"}
