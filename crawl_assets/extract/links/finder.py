"""Every link of a page, each with what it costs and whether it is to be followed."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborNode

from crawl_assets.extract.items.finding import Scope
from crawl_assets.extract.links.directives import MAX_REDIRECT_SECONDS, Directives
from crawl_assets.extract.links.pagination import Anchor, is_numbered
from crawl_assets.extract.links.resolve import FoundLink, Resolve, Resolver
from crawl_assets.extract.links.roles import Roles, head_links, mark_pages
from crawl_assets.extract.links.unsafe import UnsafeLinks
from crawl_assets.extract.page import Page
from crawl_assets.extract.text import node_text
from crawl_assets.jobs.model import Job
from crawl_assets.web.unsafe import ACTING_ATTRIBUTES, element_acts
from crawl_assets.web.urls import Link

if TYPE_CHECKING:
    from crawl_assets.extract.links.follow import Follower, Pick

MAX_LINKS = 100_000
MAX_LINK_TEXT_CHARS = 300
MAX_REL_CHARS = 100
_MAX_LINK_ELEMENTS = 200  # links can hold links, by way of tables
_OTHER_ANCHORS = ("area", "frame", "iframe")
_ANCHORS = ", ".join(["a", *_OTHER_ANCHORS])
_TELLING = ACTING_ATTRIBUTES | {"rel"}
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_OF_COMMENTS = re.compile(
    r"comments|kommentar|comentari|comentári|commentaires|commenti|reacties|komentar|коммент"
    r"|yorum|コメント|评论|留言|댓글",
    re.IGNORECASE,
)


class LinkFinder:
    def __init__(self, job: Job) -> None:
        self.resolver = Resolver(job.url_rules())
        self._finds_feeds = job.reads_sitemaps
        self._unsafe = UnsafeLinks(job)

    def in_page(
        self,
        root: Scope,
        directives: Directives,
        follower: "Follower | None",
        assets: bool,
        roles: Roles,
    ) -> list[FoundLink]:
        """Of an HTML page or a JSON response. Fills in `roles`."""
        page, base = root.page, root.shared.base_url
        resolve = self._resolve_from(base, page.as_sent if root.node else str)
        refusal = directives.refusal
        links = self._elements(page, resolve, directives, roles) if root.node else []
        if follower:
            links = _under_rules(links, follower.picks(root, resolve))
            for rule, keys in follower.picked:
                if rule.pagination and len(keys) == 1:
                    roles.of[next(iter(keys))] = "next"
        if directives.refresh and (link := resolve(directives.refresh)):
            if directives.refresh_seconds > MAX_REDIRECT_SECONDS:
                unpicked = "follow" if follower else None
                links.append((link, "", "", "page", 1, refusal or unpicked, None, None))
            elif link != resolve(page.url):
                links.append((link, "", "", "refresh", 0, None, None, page.carry))
        if root.node and self._finds_feeds:
            links += _free(_feeds(page), resolve, "sitemap", refusal)
        if root.node and assets:
            from crawl_assets.extract.links.assets import page_assets

            links += _free(page_assets(page.tree), resolve, "asset")
        return self._unsafe.refuse(links, follower.picked if follower else (), page.url)

    def in_style_sheet(self, page: Page) -> list[FoundLink]:
        from crawl_assets.extract.links.assets import css_assets

        hrefs = ((href, "") for href in css_assets(page.text))
        return self._unsafe.refuse(_free(hrefs, self._resolve_from(page.url), "asset"))

    def in_listing(
        self, page: Page, refusal: str | None, roles: Roles
    ) -> tuple[list[FoundLink], str | None]:
        """Of a sitemap or a feed, with the problem if it could not be read in whole."""
        from crawl_assets.web.codings import BodyError
        from crawl_assets.web.sitemaps import read_listing

        try:
            listing = read_listing(page.body, page.content_type, page.url)
        except BodyError as error:
            return [], error.reason
        links: list[FoundLink] = []
        for hrefs, kind, step in ((listing.pages, "page", 1), (listing.sitemaps, "sitemap", 0)):
            for href in hrefs:
                if link := self.resolver.fresh(href, page.url):
                    links.append((link, "", "", kind, step, refusal, None, None))
                    roles.of[link.key] = "listed"
                    if href in listing.dates:
                        roles.dates[link.key] = listing.dates[href]
        return self._unsafe.refuse(links), "too_many_links" if self.resolver.is_spent else None

    def _resolve_from(self, base: str, as_sent: Callable[[str], str] = str) -> Resolve:
        beside = self.resolver.known_beside(base)
        return lambda href: self.resolver.resolve(as_sent(href), base, beside)

    def _elements(
        self, page: Page, resolve: Resolve, directives: Directives, roles: Roles
    ) -> list[FoundLink]:
        # A crawl spends more time in this loop than in any other, hence the inlined cache.
        links: list[FoundLink] = []
        numbered: list[Anchor] = []
        hrefs: set[str] = set()
        base, page_refusal = page.base_url, directives.refusal
        beside = self.resolver.known_beside(base)
        tree = page.tree
        for node in tree.css(_ANCHORS) if any(map(tree.tags, _OTHER_ANCHORS)) else tree.tags("a"):
            attributes = node.attributes
            href = attributes.get("href") or attributes.get("src")
            if not href or href[0] == "#":
                continue
            if not href.isascii():
                href = page.as_sent(href)
            hrefs.add(bare := href.partition("#")[0] if "#" in href else href)
            link = beside.get(bare) or self.resolver.resolve(href, base, beside)
            if link is None:
                continue
            text = node_text(node, _MAX_LINK_ELEMENTS)[:MAX_LINK_TEXT_CHARS] or _label(node)
            if _TELLING.isdisjoint(attributes):
                links.append((link, text, "", "page", 1, page_refusal, None, None))
            else:
                rel, refusal = _marks(attributes, directives)
                links.append((link, text, rel, "page", 1, refusal or page_refusal, None, None))
            if is_numbered(bare):
                numbered.append(Anchor(node, link.url, text))
            if len(links) > MAX_LINKS:
                break
        for named, rel, node in head_links(page, hrefs, resolve, roles):
            numbered.append(Anchor(node, named.url, ""))
            if not any(one[0] == named for one in links):
                links.append((named, "", rel[:MAX_REL_CHARS], "page", 1, page_refusal, None, None))
        if numbered:
            mark_pages(page, numbered, resolve, roles)
        return links


def _marks(attributes: dict[str, str | None], directives: Directives) -> tuple[str, str | None]:
    """A link's rel, and the refusal that its own markup calls for."""
    words = (attributes.get("rel") or "").lower().replace(",", " ").split()
    rel = " ".join(words)[:MAX_REL_CHARS]
    if not ACTING_ATTRIBUTES.isdisjoint(attributes) and element_acts(attributes):
        return rel, "unsafe"
    return rel, "nofollow" if directives.policy.nofollow and "nofollow" in words else None


def _label(node: LexborNode) -> str:
    """What stands for the text of a link that is only a picture."""
    attributes = node.attributes
    label = attributes.get("aria-label") or attributes.get("title") or attributes.get("alt")
    if not label and node.child and (image := node.css_first("img[alt]")):
        label = image.attributes["alt"]
    return " ".join((label or "").split())[:MAX_LINK_TEXT_CHARS]


def _under_rules(links: list[FoundLink], picks: dict[str, "Pick"]) -> list[FoundLink]:
    """What a rule picks is followed, though the page or the link says nofollow."""
    ruled: list[FoundLink] = []
    for link, text, rel, kind, step, refusal, _, _ in links:
        if pick := picks.get(link.key):
            refusal = None if refusal == "nofollow" else refusal
            ruled.append((link, text, rel, kind, pick.step, refusal, None, pick.carry))
        else:
            ruled.append((link, text, rel, kind, step, refusal or "follow", None, None))
    anchored = {one[0].key for one in links}
    ruled += (
        (pick.link, "", "", "page", pick.step, None, pick.post, pick.carry)
        for key, pick in picks.items()
        if key not in anchored
    )
    # Picked links come first when the limit on links would cut some off.
    return sorted(ruled, key=lambda one: one[5] is not None) if len(ruled) > MAX_LINKS else ruled


def _free(
    hrefs: Iterable[tuple[str, str]], resolve: Resolve, kind: str, refusal: str | None = None
) -> list[FoundLink]:
    """Links that cost no depth, each once."""
    found: dict[Link, FoundLink] = {}
    for href, rel in islice(hrefs, 10 * MAX_LINKS):
        if href.strip()[:1] not in "#" and not href.startswith("data:") and (link := resolve(href)):
            found.setdefault(
                link, (link, "", rel.lower()[:MAX_REL_CHARS], kind, 0, refusal, None, None)
            )
            if len(found) > MAX_LINKS:
                break
    return list(found.values())


def _feeds(page: Page) -> Iterable[tuple[str, str]]:
    for node in page.tree.tags("link"):
        attributes = node.attributes
        rels = (attributes.get("rel") or "").lower().split()
        is_feed = (attributes.get("type") or "").lower().startswith(_FEED_TYPES)
        href = attributes.get("href") or ""
        # A feed of comments lists nothing but places on pages that are known already.
        is_feed = is_feed and not _OF_COMMENTS.search(f"{attributes.get('title')} {href}")
        if "sitemap" in rels or ("alternate" in rels and is_feed):
            yield href, " ".join(rels)
