"""Runs a job's selectors within a page, or within a part of one."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from time import thread_time
from typing import TYPE_CHECKING, Any

from selectolax.lexbor import LexborNode

from crawl_assets.extract.items.json_data import NO_DATA, embedded_json, json_text
from crawl_assets.extract.page import Page
from crawl_assets.jobs.selectors import REGEX_SECONDS, compile_json_path, compile_regex
from crawl_assets.jobs.sources import Embedded, Selector
from crawl_assets.web.urls import host_of

if TYPE_CHECKING:
    from crawl_assets.extract.items.xpath import XPathView
    from crawl_assets.extract.lists.entry import Entry

MAX_MATCHES = 100_000
# Only whole entities: in a URL, &copy=1 is no copyright sign.
_ENTITY = re.compile(r"&#?\w{1,32};")


@dataclass
class Shared:
    """What all the selectors of one page have in common."""

    page: Page
    is_html: bool
    problem: str | None = None
    text_chars: int = 0  # taken so far
    regex_seconds: dict[str, float] = field(default_factory=dict)  # spent so far, by pattern

    @property
    def base_url(self) -> str:
        return self.page.base_url if self.is_html else self.page.url

    @cached_property
    def language(self) -> str | None:
        from crawl_assets.extract.convert import page_language

        if self.is_html:
            return page_language(self.page)
        declared = dict(self.page.headers).get("content-language", "")
        return declared if declared and "," not in declared else None

    @cached_property
    def country(self) -> str | None:
        from crawl_assets.extract.convert.locale import site_locale

        return site_locale(self.language, host_of(self.page.url)).region

    @cached_property
    def xpath(self) -> "XPathView":
        from crawl_assets.extract.items.xpath import XPathView

        return XPathView(self.page.tree)

    def timed(self, pattern: str, run: Any) -> Any:
        """Calls `run(compiled, timeout)`. One budget covers all of a pattern's uses on a page."""
        spent = self.regex_seconds.get(pattern, 0.0)
        if spent >= REGEX_SECONDS:
            raise TimeoutError
        compiled, started = compile_regex(pattern), thread_time()
        try:
            result = run(compiled, REGEX_SECONDS - spent)
        except (TimeoutError, MemoryError):
            self.regex_seconds[pattern] = REGEX_SECONDS
            raise TimeoutError from None
        self.regex_seconds[pattern] = spent + thread_time() - started
        return result

    def regex_matches(self, pattern: str, text: str, many: bool) -> list[str]:
        """Of each match, the first group that took part, or all of it if there are no groups."""

        def run(compiled: Any, timeout: float) -> list[str]:
            found: list[str] = []
            for match in compiled.finditer(text, timeout=timeout):
                if value := next(filter(None, match.groups() or (match[0],)), None):
                    found.append(value)
                    if not many or len(found) > MAX_MATCHES:
                        break
            return found

        return self.capped(self.timed(pattern, run))

    def capped(self, matches: list[Any]) -> list[Any]:
        if len(matches) <= MAX_MATCHES:
            return matches
        self.problem = "too_many_matches"
        return matches[:MAX_MATCHES]


@dataclass(slots=True, eq=False)
class Scope:
    """Where selectors look: a whole page, one element, or one JSON value."""

    shared: Shared
    node: LexborNode | None
    data: Any = NO_DATA
    is_whole: bool = False
    entry: "Entry | None" = None  # what `each: auto` found here
    _embedded: dict[Embedded | None, list[Any]] = field(default_factory=dict)

    @property
    def page(self) -> Page:
        return self.shared.page

    def part(self, hit: Any) -> "Scope":
        if isinstance(hit, LexborNode):
            return Scope(self.shared, hit)
        return Scope(self.shared, self.node, hit)

    def css(self, selector: str) -> list[LexborNode]:
        if self.node is None:
            return []
        nodes = self.node.css(selector)
        if len(nodes) > 1:
            if "," in selector:  # a node comes once for each part that it matches
                nodes = list({node.mem_id: node for node in nodes}.values())
            if not self.is_whole and len(nodes) > 1 and nodes[0].mem_id == self.node.mem_id:
                del nodes[0]  # the element itself counts only when nothing inside it matches
        return self.shared.capped(nodes)

    def css_lazily(self, selector: str) -> Iterator[LexborNode]:
        """Most fields take the first match, which spares the walk over the rest of the page."""
        if self.node and (first := self.node.css_first(selector)):
            yield first
            yield from self.css(selector)[1:]

    def documents(self, embedded: Embedded | None) -> list[Any]:
        """The JSON that a path starts from."""
        if self.data is not NO_DATA and (embedded is None or self.node is None):
            return [self.data]
        if self.node is None:
            return []
        if embedded not in self._embedded:
            self._embedded[embedded] = embedded_json(self.node, embedded)
        return self._embedded[embedded]

    def json_values(self, path: str, embedded: Embedded | None) -> list[Any]:
        from jsonpath_rfc9535 import JSONPathError

        if self.shared.regex_seconds.get(path, 0) >= REGEX_SECONDS:
            raise TimeoutError
        values: list[Any] = []
        try:
            for document in self.documents(embedded):
                values += (found.value for found in compile_json_path(path).finditer(document))
        except (JSONPathError, RecursionError):
            self.shared.problem = "too_deep"
        except TimeoutError:
            self.shared.regex_seconds[path] = REGEX_SECONDS
            raise
        return [value for value in values if value is not None]

    @property
    def source(self) -> str:
        if self.is_whole:
            return self.page.text
        if self.data is not NO_DATA:
            return json_text(self.data)
        return (self.node.html or "") if self.node else ""


def root_of(page: Page, data: Any = NO_DATA) -> Scope:
    """The whole of an HTML page, or with `data`, of a JSON response."""
    is_html = data is NO_DATA
    return Scope(Shared(page, is_html), page.tree.root if is_html else None, data, is_whole=True)


def find(
    selector: Selector, scope: Scope, many: bool = True
) -> Iterator[tuple[str, str, Iterable[Any]]]:
    """Each way's name, query and hits, lazily. A hit is an element, a text or a JSON value."""
    if selector.css:
        is_lazy = scope.is_whole and not many
        yield "css", selector.css, (scope.css_lazily if is_lazy else scope.css)(selector.css)
    if selector.xpath and scope.node:
        hits = scope.shared.xpath.find(selector.xpath, scope.node)
        yield "xpath", selector.xpath, scope.shared.capped(hits)
    if selector.json_path:
        hits = scope.json_values(selector.json_path, selector.embedded)
        if _names_one_member(selector.json_path):
            hits = flattened(hits)
        yield "json", selector.json_path, scope.shared.capped(hits)
    if pattern := getattr(selector, "regex", None):
        hits = scope.shared.regex_matches(pattern, scope.source, many)
        if scope.data is NO_DATA:
            hits = [_ENTITY.sub(lambda entity: html.unescape(entity[0]), hit) for hit in hits]
        yield "regex", pattern, hits


def flattened(values: list[Any]) -> list[Any]:
    """`$.tags` means what `$.tags[*]` does."""
    lists = (value if isinstance(value, list) else [value] for value in values)
    return [value for entries in lists for value in entries if value is not None]


@cache
def _names_one_member(path: str) -> bool:
    """A path that ends in a wildcard or filter has opened its list, whose entries may be lists."""
    from jsonpath_rfc9535.selectors import IndexSelector, NameSelector

    last = compile_json_path(path).segments[-1:]
    return all(isinstance(s, NameSelector | IndexSelector) for one in last for s in one.selectors)


def parts_of(selector: Selector, scope: Scope) -> tuple[str, str, list[Scope]]:
    """The first way that hits anything, its query, and a scope for each hit."""
    for way, query, hits in find(selector, scope):
        if parts := [scope.part(hit) for hit in hits]:
            return way, query, parts
    return "", "", []
