"""What a page asks of crawlers, in its meta tags and headers."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawl_assets.extract.page import Page
from crawl_assets.extract.text import lineage
from crawl_assets.jobs.model import Fetch

# A refresh that waits longer leaves the page to be read, so it is an ordinary link.
MAX_REDIRECT_SECONDS = 10
_REFRESH = re.compile(
    r"\s*(\d{0,9})[\d.]*(?<=[\d.])(?=[\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(.*)", re.I | re.S
)
_VALUED_RULES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


class Policy(NamedTuple):
    """The crawler's name, in lower case, and the rules that it obeys."""

    token: str = "robots"
    noindex: bool = True
    nofollow: bool = True


def policy_of(fetch: Fetch) -> Policy:
    token = re.split(r"[^\w.-]", fetch.user_agent.strip().lower())[0] or "robots"
    return Policy(token, fetch.meta_robots != "ignore", fetch.meta_robots == "obey")


@dataclass(slots=True)
class Directives:
    policy: Policy
    noindex: bool = False
    nofollow: bool = False
    refresh: str | None = None  # an href
    refresh_seconds: int = 0

    @property
    def refusal(self) -> str | None:
        """Of every link on the page."""
        return "nofollow" if self.nofollow else None

    def obey(self, rules: str) -> None:
        # `max-image-preview: none` is not the rule `none`.
        words = re.split(r"[\s,;]+", re.sub(r":\s+", ":", rules.lower()))
        self.noindex |= self.policy.noindex and ("noindex" in words or "none" in words)
        self.nofollow |= self.policy.nofollow and ("nofollow" in words or "none" in words)

    def note_refresh(self, content: str) -> None:
        """HTML's "shared declarative refresh steps"."""
        parts = _REFRESH.match(content)
        if parts is None or self.refresh:
            return
        href = parts[2]
        if href[:1] in ("'", '"'):
            href = href[1:].partition(href[0])[0]
        self.refresh, self.refresh_seconds = href.strip(), int(parts[1] or 0)


def read_directives(page: Page, policy: Policy, is_html: bool) -> Directives:
    directives, token = Directives(policy), policy.token
    for name, value in page.headers:
        if name == "x-robots-tag":
            directives.obey(_rules_for(token, value))
        elif name == "refresh":
            directives.note_refresh(value)
    for meta in page.tree.tags("meta") if is_html else ():
        attributes = meta.attributes
        if (attributes.get("name") or "").strip().lower() in ("robots", token):
            directives.obey(attributes.get("content") or "")
        elif (attributes.get("http-equiv") or "").lower() == "refresh" and not _in_noscript(meta):
            directives.note_refresh(attributes.get("content") or "")
    return directives


def _rules_for(token: str, header: str) -> str:
    """In X-Robots-Tag, `name:` confines the rules after it to that crawler."""
    rules, is_ours = [], True
    for rule in header.lower().split(","):
        name, colon, rest = (part.strip() for part in rule.partition(":"))
        if colon and name not in _VALUED_RULES and " " not in name:
            is_ours, rule = name in (token, "robots", "*"), rest
        if is_ours:
            rules.append(rule)
    return ",".join(rules)


def _in_noscript(node: LexborNode) -> bool:
    return any(around.tag == "noscript" for around in lineage(node))
