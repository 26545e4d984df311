"""What both templates need to know of a page, worked out once."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice, takewhile, tee
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode

from crawl_assets.extract.convert import page_language
from crawl_assets.extract.convert.locale import site_locale
from crawl_assets.extract.page import Page, once_a_page
from crawl_assets.extract.structured_data import Found, Thing, structured_data_of
from crawl_assets.extract.templates.nearby import Line, ancestors, hints, is_elsewhere, lines, walk
from crawl_assets.extract.templates.titles import Title, is_site, parts_of, plain, read_title
from crawl_assets.extract.text import node_text
from crawl_assets.web.urls import join_url

LINES_BEFORE = 12
MAX_LINES = 600

_DECORATION = re.compile(r"logo|avatar|icon|sprite|emoji|pixel|spacer|badge|\.svg|\.gif", re.I)


@once_a_page
def view_of(page: Page) -> "View":
    return View(page)


class View:
    def __init__(self, page: Page) -> None:
        self.tree = page.tree
        self.structured_data = structured_data_of(page)
        self.url = urlsplit(page.url)
        self.base_url = page.base_url
        self.fetched_on = page.fetched_at.date()
        self.locale = site_locale(page_language(page), self.url.hostname or "")

    def meta(self, *names: str) -> str:
        return next((found.value for found in self.structured_data.meta(*names)), "")

    def texts(self, things: list[Thing], *paths: str) -> list[Found]:
        return [found for thing in things for found in self.structured_data.texts(thing, *paths)]

    @cached_property
    def body_classes(self) -> set[str]:
        body = self.tree.body
        return set((body.attributes.get("class") or "").lower().split()) if body else set()

    @cached_property
    def sites(self) -> set[str]:
        """The site's names, as `plain` gives them."""
        host = (self.url.hostname or "").removeprefix("www.")
        declared = self.structured_data.meta("og:site_name", "application-name")
        declared += self.texts(self.structured_data.things("WebSite"), "name")
        names = [host, *(label for label in host.split(".")[:-1] if len(label) > 2)]
        # Some sites put each page's title where their own name belongs.
        titles = {self.tab_title, self.meta("og:title")}
        for name in (found.value for found in declared if found.value not in titles):
            names += [name, parts_of(name[:200])[0]]
        sites = {plain(name) for name in names} - {""}
        # A title that names no known site most often ends in an unknown one.
        *rest, last = parts_of(self.tab_title[:400])
        if rest and not any(is_site(part, sites) for part in (*rest, last)):
            is_tail = len(last) < max(map(len, rest)) and (
                last not in self.meta("og:title") or self.tab_title.endswith(f"| {last}")
            )
            sites |= {plain(last)} if is_tail else set()
        return sites - {""}

    def is_site(self, text: str) -> bool:
        return is_site(text, self.sites)

    @cached_property
    def tab_title(self) -> str:
        node = self.tree.css_first("title")
        return node_text(node) if node else ""

    @cached_property
    def title(self) -> Title:
        articles = self.structured_data.things("Article")
        declared = self.texts(articles if len(articles) == 1 else [], "headline")[:1]
        declared += self.structured_data.meta(
            "og:title", "twitter:title", "citation_title", "dc.title"
        )[:4]
        if self.tab_title:
            declared.append(Found(self.tab_title, "structure", self.tab_title))
        return read_title(self.tree, declared, self.sites)

    @cached_property
    def _around_heading(self) -> dict[int, int]:
        """The depth of the heading and of each element around it."""
        nodes = list(ancestors(self.title.heading, 200))
        return {node.mem_id: depth for depth, node in enumerate(reversed(nodes), 1)}

    def shared_depth(self, node: LexborNode) -> int:
        """The deeper the element that holds both the node and the heading, the closer they are."""
        depths = (self._around_heading.get(around.mem_id) for around in ancestors(node))
        return next(filter(None, depths), 0)

    def holds_heading(self, node: LexborNode) -> bool:
        return node.mem_id in self._around_heading

    def branch(self, node: LexborNode) -> Iterator[LexborNode]:
        """The node and the elements around it, up to the one that it shares with the heading."""
        return takewhile(lambda around: not self.holds_heading(around), ancestors(node))

    def is_aside(self, node: LexborNode) -> bool:
        """Whether the node is part of comments, navigation or another page's teaser."""
        branch = list(self.branch(node))
        if self.title.heading is None:
            return any(is_elsewhere(around) for around in branch[:5])
        return any(is_elsewhere(around) or is_teaser(around) for around in branch)

    def is_off_subject(self, line: Line) -> bool:
        """Whether the line is aside, or belongs to a picture or a quotation."""
        return self.is_aside(line.parent) or any(
            around.tag in ("figcaption", "blockquote") or re.search("caption|credit", hints(around))
            for around in ancestors(line.parent, 3)
        )

    def lines_after(self, limit: int = MAX_LINES) -> Iterator[Line]:
        """The lines below the heading, read only as far as they are asked for."""
        self._after, own = tee(self._after)
        return islice(own, limit)

    @cached_property
    def _after(self) -> Iterator[Line]:
        start = self.title.heading or self.tree.head
        return lines(walk(start)) if start else iter(())

    @cached_property
    def lines_before(self) -> list[Line]:
        """The lines above the heading, nearest first."""
        if self.title.heading is None:
            return []
        runs = walk(self.title.heading, backwards=True)
        return list(islice(lines(runs, backwards=True), LINES_BEFORE))

    def image(self, things: list[Thing]) -> Found | None:
        declared = self.texts(things, "image", "thumbnailUrl")
        declared += self.structured_data.meta("og:image", "og:image:url", "twitter:image")
        for found in chain(declared, self._pictures()):
            if url := join_url(self.base_url, found.value):
                return found._replace(value=url)
        return None

    def _pictures(self) -> Iterator[Found]:
        boxes = list(ancestors(self.title.heading))[1:6]
        for around in boxes if boxes else [self.tree.body]:
            for node in around.css("img")[:20] if around else []:
                get = node.attributes.get
                source = get("data-src") or get("data-lazy-src") or get("src") or ""
                width = (get("width") or "")[:5]
                is_small = width.isdecimal() and int(width) < 100
                is_decoration = is_small or _DECORATION.search(f"{source[:300]} {hints(node)}")
                if source and not is_decoration and not self.is_aside(node):
                    yield Found(source, "structure", source)


def is_teaser(node: LexborNode) -> bool:
    return (node.tag in ("article", "li") or "teaser" in hints(node)) and (
        node.css_first(":is(h2, h3, h4) > a[href*='/'], a[href*='/'] > :is(h2, h3, h4)") is not None
    )
