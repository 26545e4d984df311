"""A job's follow rules: the links that they pick, and the requests that they make up."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_plus

from selectolax.lexbor import LexborNode

from crawl_assets.extract.items.finding import Scope, find
from crawl_assets.extract.items.json_data import json_text
from crawl_assets.extract.items.records import places_of
from crawl_assets.extract.items.texts import first_texts, href_of, texts_of, to_carry
from crawl_assets.extract.links.resolve import Resolve
from crawl_assets.jobs.items import FollowRule
from crawl_assets.jobs.posts import body_text, with_post
from crawl_assets.web.globs import Globs
from crawl_assets.web.urls import Link, join_url

MAX_CARRY_CHARS = 16_384


class Pick(NamedTuple):
    link: Link
    step: int
    post: str | None
    carry: str | None


class Follower:
    def __init__(self, rules: list[FollowRule]) -> None:
        self._rules = [(rule, Globs(rule.match)) for rule in rules]
        self.picked: list[tuple[FollowRule, set[str]]] = []  # each rule's keys on the last page
        self.reads_json = any(
            rule.json_path
            or (rule.each and (rule.each.json_path or rule.each.auto))
            or rule.regex
            or rule.url
            for rule in rules
        )

    def picks(self, root: Scope, resolve: Resolve) -> dict[str, Pick]:
        """By duplicate key. Of several rules for one link, the cheapest step counts."""
        picks: dict[str, Pick] = {}
        self.picked = []
        for rule, match in self._rules:
            if match and not match.matches(root.page.url):
                continue
            keys: set[str] = set()
            self.picked.append((rule, keys))
            try:
                for pick in _picks_of(rule, root, resolve):
                    keys.add(pick.link.key)
                    if earlier := picks.get(pick.link.key):
                        pick = earlier._replace(
                            step=min(earlier.step, pick.step), carry=earlier.carry or pick.carry
                        )
                    picks[pick.link.key] = pick
            except TimeoutError:
                root.shared.problem = "regex_timeout"
        return picks


def _picks_of(rule: FollowRule, root: Scope, resolve: Resolve) -> Iterator[Pick]:
    step = 0 if rule.pagination else 1
    for scope in places_of(rule.each, root):
        if rule.when and not any(scope.json_values(rule.when, rule.embedded)):
            continue
        values = _values(rule, scope) if rule.selects else _found(rule, scope)
        carry = _carry(rule, scope) if values and rule.carry else None
        for value in values:
            href, post = _request(rule, value, root.page.url)
            if link := resolve(href):
                yield Pick(with_post(link, post) if post else link, step, post, carry)


def _found(rule: FollowRule, scope: Scope) -> list[Any]:
    """With no selector: a fixed request, a record's own link, or the next page."""
    if rule.makes_requests:
        return [""]
    if scope.entry:
        href = scope.entry.roles.get("link")
    else:
        from crawl_assets.extract.lists.find import next_of_list

        href = next_of_list(scope.page) if scope.shared.is_html else None
    return [href] if href else []


def _values(rule: FollowRule, scope: Scope) -> list[Any]:
    """Hrefs, or for a rule that makes requests, texts and JSON values."""
    for _, _, hits in find(rule, scope):
        values: list[Any] = []
        for hit in hits:
            if isinstance(hit, LexborNode) and not rule.attr and not rule.makes_requests:
                # A rule may pick the box around its links, such as a pager.
                holders = [hit] if href_of(hit) else hit.css("a[href], area[href]")
                values += texts_of(rule, [href_of(holder) for holder in holders], scope)
            elif isinstance(hit, int | float | dict) and not rule.transform:
                values += [hit] if rule.makes_requests and hit is not False else []
            else:
                values += texts_of(rule, [hit], scope)
        if rule.add:
            values = list(_added(values, rule.add))
        if values:
            return values
    return []


def _added(values: list[Any], amount: int) -> Iterator[int]:
    for value in values:
        with suppress(ValueError):
            yield int(json_text(value)) + amount


def _carry(rule: FollowRule, scope: Scope) -> str | None:
    values: dict[str, list[Any]] = {}
    for name, source in rule.carry.items():
        texts = first_texts(source, scope)
        if source.attr in ("href", "src"):  # the linked page has another base
            texts = [join_url(scope.shared.base_url, text) or text for text in texts]
        if texts:
            values[name] = [to_carry(text) for text in texts]
    carry = json.dumps(values, sort_keys=True)
    if len(carry) > MAX_CARRY_CHARS:
        scope.shared.problem = "carry_too_large"
        return None
    return carry if values else None


def _request(rule: FollowRule, value: Any, page_url: str) -> tuple[str, str | None]:
    text = json_text(value)
    if not rule.makes_requests:
        return text, None
    escaped = quote(text, safe="", errors="replace")
    href = rule.url.replace("{value}", escaped) if rule.url else page_url
    if rule.param:
        path, _, query = href.partition("#")[0].partition("?")
        pairs = [p for p in query.split("&") if p and unquote_plus(p.split("=")[0]) != rule.param]
        href = f"{path}?" + "&".join([*pairs, f"{quote(rule.param, safe='[]')}={escaped}"])
    if rule.post is None:
        return href, None
    return href, body_text(_filled(rule.post, value))


def _filled(template: Any, value: Any) -> Any:
    """The value goes into the parsed body, so it cannot change the body's shape."""
    if isinstance(template, dict):
        return {name: _filled(part, value) for name, part in template.items()}
    if isinstance(template, list):
        return [_filled(part, value) for part in template]
    if template == "{value}":
        return value
    return template.replace("{value}", json_text(value)) if isinstance(template, str) else template
