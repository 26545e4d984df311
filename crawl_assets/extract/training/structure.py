"""Learning `each` and `follow` from examples: where the records are, and which links lead on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from selectolax.lexbor import LexborNode

from crawl_assets.errors import CrawlError
from crawl_assets.extract.items.finding import root_of
from crawl_assets.extract.items.records import places_of
from crawl_assets.extract.links.pagination import next_page
from crawl_assets.extract.page import Page
from crawl_assets.extract.templates.nearby import ancestors
from crawl_assets.extract.text import node_text
from crawl_assets.extract.training.each import records_around, selector_of
from crawl_assets.extract.training.examples import WorkedExample, comparable, holders
from crawl_assets.extract.training.rewrite import Edit
from crawl_assets.extract.training.trainer import Example
from crawl_assets.jobs.fields import ItemField
from crawl_assets.jobs.items import Item
from crawl_assets.jobs.model import Job
from crawl_assets.web.urls import join_url

# What an example may name in place of a field.
EACH, FOLLOW, NEXT = "each", "follow", "next"


def records_showing(page: Page, texts: Sequence[str]) -> list[LexborNode]:
    """The records of the list that shows these texts, one in each of some of them."""
    root, options = root_of(page), []
    for text in texts:
        found = holders(WorkedExample(root, [comparable(text)]), ItemField())
        shown = [node for node, way, _ in found if not way.attr and not way.pattern]
        # A title that is cut short is whole in an attribute.
        if nodes := shown or [node for node, way, _ in found if way.attr]:
            options.append(nodes)
    if not options:
        return []
    # A menu or a sidebar may show the first text too.
    lists = (records_around(page, [one, *(o[0] for o in options[1:])]) for one in options[0][:4])
    return max(lists, key=len)


def each_edit(name: str, item: Item, css: str, host: str | None = None) -> Edit:
    each = {"css": css, "auto": True} if item.is_auto or item.template else css
    return Edit((*(("sites", host) if host else ()), "items", name), {"each": each})


def learn_structure(
    job: Job, name: str, examples: Sequence[Example], pages: Mapping[str, Page]
) -> tuple[list[Edit], list[Example], list[str]]:
    """The edits, the examples that are left for fields, and the evidence in words."""
    item = job.items[name].resolved()
    own = [e for e in examples if e.field in (EACH, FOLLOW, NEXT) and e.field not in item.fields]
    rest = [example for example in examples if example not in own]
    edits, evidence = [], []
    if shown := [e for e in own if e.field == EACH] or _implying_a_list(item, rest, pages):
        page = pages[shown[0].url]
        records = records_showing(page, [e.text for e in shown if e.url == page.url])
        if not (css := selector_of([(page, records)], name)):
            raise CrawlError(f"No list on {page.url} has a record with {shown[0].text!r}.")
        edits.append(each_edit(name, item, css))
        evidence.append(f"each: {css} matches {len(records):,} records on {page.url}")
    rules = []
    for example in (e for e in own if e.field != EACH):
        rule, count = _rule(example, pages[example.url])
        rules.append(rule)
        evidence.append(f"{example.field}: picks {count:,} of the links on {example.url}")
    if rules:
        had = job.model_dump(mode="json", include={"follow"}, exclude_defaults=True).get(
            "follow", []
        )
        edits.append(Edit((), {"follow": had + [rule for rule in rules if rule not in had]}))
    return edits, rest, evidence


def _implying_a_list(
    item: Item, examples: list[Example], pages: Mapping[str, Page]
) -> list[Example]:
    """Two values of one field on one page are two records, unless the field is a list."""
    for (url, name), count in Counter((e.url, e.field) for e in examples).items():
        is_single = name not in item.fields or not item.fields[name].many
        if count > 1 and is_single and len(places_of(item.each, root_of(pages[url]))) < 2:
            return [e for e in examples if (e.url, e.field) == (url, name)]
    return []


def _rule(example: Example, page: Page) -> tuple[dict[str, Any], int]:
    """The example is a link's address or its text."""
    wanted = join_url(page.base_url, example.text)
    targets = {
        node: join_url(page.base_url, node.attributes.get("href") or "")
        for node in page.tree.css("a[href]")
    }
    links = [
        node
        for node, url in targets.items()
        if url == wanted or comparable(node_text(node)) == comparable(example.text)
    ]
    if not links:
        raise CrawlError(f"No link on {page.url} has the address or the text {example.text!r}.")
    if example.field == NEXT:
        if next_page(page) == targets[links[0]]:
            return {"pagination": True}, 1
        css = selector_of([(page, links[-1:])], NEXT, may_add=True)
        return {"css": css, "pagination": True}, len(page.tree.css(css or "a"))
    link = max(links, key=lambda node: len(node_text(node)))
    records = records_around(page, [link])
    inside = {node.mem_id for node in records}
    alike = [
        node
        for node in targets
        if _place(node) == _place(link) and any(up.mem_id in inside for up in ancestors(node))
    ]
    css = selector_of([(page, alike or [link])], "link", may_add=True)
    return {"css": css}, len(page.tree.css(css or "a"))


def _place(link: LexborNode) -> list[tuple[str | None, list[str]]]:
    return [(n.tag, (n.attributes.get("class") or "").split()[:1]) for n in ancestors(link, 2)]
