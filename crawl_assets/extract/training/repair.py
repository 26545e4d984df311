"""Finding a field's last good values in a site's new pages, and the selector that gives them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crawl_assets.extract.items.fields import Notes
from crawl_assets.extract.items.finding import Scope, root_of
from crawl_assets.extract.items.records import places_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.text import node_text
from crawl_assets.extract.training.each import each_selector
from crawl_assets.extract.training.examples import WorkedExample, comparable, values_of
from crawl_assets.extract.training.plan import edits_for
from crawl_assets.extract.training.rewrite import Edit
from crawl_assets.extract.training.structure import each_edit, records_showing
from crawl_assets.extract.training.trainer import HostTrainer, Result
from crawl_assets.jobs.fields import ItemField
from crawl_assets.jobs.items import Item
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_variants
from crawl_assets.jobs.sources import Repeated

# As in the drift check: a field is broken once it fills this share of what it did, or less.
BROKEN_FILL = 0.7
RECORDS_A_PAGE = 6
MAX_PLACES = 500
Row = Mapping[str, Any]


@dataclass
class Repair:
    results: list[Result] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def repair_item(
    job: Job,
    name: str,
    host: str,
    pages: Sequence[Page],
    good: Sequence[Row],
    *,
    is_only_host: bool,
) -> Repair:
    """`good` are the last good records of these pages."""
    variants, repair = item_variants(job, name), Repair()
    item = variants.get(host, variants[None])
    by_url: dict[str, list[Row]] = defaultdict(list)
    for row in good:
        by_url[row["url"]].append(row)
    anchor = _anchor(item, good)
    if item.each and sum(bool(places_of(item.each, root_of(p))) for p in pages) <= len(pages) / 2:
        wanted = [
            (page, records_showing(page, [r[anchor] for r in by_url[page.url][:3] if r[anchor]]))
            for page in (pages[:5] if anchor else ())
        ]
        if not (css := each_selector([one for one in wanted if one[1]], name)):
            repair.notes.append(f"Not {name} on {host}: no list holds its last good records.")
            return repair
        is_own = not is_only_host or (
            host in variants and variants[host].each != variants[None].each
        )
        repair.edits.append(each_edit(name, item, css, host if is_own else None))
        count = sum(len(page.tree.css(css)) for page in pages)
        repair.notes.append(f"{name}.each: {css} finds {count:,} records where {len(good):,} were.")
        item = item.model_copy(update={"each": Repeated(css=css, auto=item.is_auto)})
    trainer = HostTrainer(name, item, host, pages)
    placed = [
        (*pair, Notes(item.template, sheet.template or {}))
        for sheet in trainer.with_records
        for pair in _placed(item, sheet.scopes[:MAX_PLACES], by_url[sheet.url], anchor)
    ]
    if not placed:
        cause = f"the template finds no {item.template}" if item.template else "no record is found"
        repair.notes.append(f"Not {name} on {host}: {cause} on the pages that had one.")
    for field_name, own in item.fields.items():
        known: dict[str, list[WorkedExample]] = defaultdict(list)
        unaided = own.model_copy(update={"default": None})
        filled = 0
        for scope, row, notes in placed:
            if values := _values(row.get(field_name), own):
                known[scope.page.url].append(WorkedExample(scope, values))
                filled += bool(values_of(field_name, unaided, scope, notes))
        if known and filled <= BROKEN_FILL * sum(map(len, known.values())):
            result = trainer.train_on(field_name, known)
            repair.results.append(result)
            repair.edits += edits_for(job, [result], [trainer], not is_only_host)
    return repair


def _values(stored: Any, own: ItemField) -> list[Any]:
    """A default was never on the page."""
    values = [one for one in (stored if isinstance(stored, list) else [stored]) if one is not None]
    if own.fields or (own.default is not None and values == own.typed_default()):
        return []
    return [comparable(value) for value in values]


def _anchor(item: Item, good: Sequence[Row]) -> str:
    """The text field that tells a page's records apart best. Empty if there is none."""
    names = [n for n, f in item.fields.items() if f.type == "text" and not f.many and not f.fields]
    names.sort(key=lambda name: bool(item.fields[name].attr))
    return max(names, key=lambda n: len({row.get(n) for row in good} - {None}), default="")


def _placed(
    item: Item, scopes: list[Scope], rows: list[Row], anchor: str
) -> list[tuple[Scope, Row]]:
    """Each old record with its place in the new page, where its order may have changed."""
    if not item.each:
        return list(zip(scopes, rows, strict=False))
    showing: dict[str, list[Scope]] = defaultdict(list)
    for scope in scopes:
        nodes = scope.node.css("*")[:200] if scope.node else ()
        stated = (text for node in nodes for text in node.attributes.values() if text)
        for text in set(map(comparable, (*(node_text(node, 20) for node in nodes), *stated))):
            showing[text].append(scope)
    pairs = ((showing.get(comparable(row.get(anchor)), []), row) for row in rows)
    return [(own[0], row) for own, row in pairs if len(own) == 1][:RECORDS_A_PAGE]
