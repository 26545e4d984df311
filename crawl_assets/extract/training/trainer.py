"""Training one item on one host: learning from some examples and testing on the rest."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawl_assets.extract.items.fields import Notes
from crawl_assets.extract.items.finding import Scope, root_of
from crawl_assets.extract.items.records import places_of, template_values
from crawl_assets.extract.page import Page
from crawl_assets.extract.training.examples import (
    MAX_TEXT_CHARS,
    Way,
    WorkedExample,
    comparable,
    holders,
    meanings,
    values_of,
)
from crawl_assets.extract.training.induce import count_right, induce
from crawl_assets.jobs.fields import WAY_KEYS, ItemField
from crawl_assets.jobs.items import Item

ENOUGH_RIGHT, ENOUGH_UNCHANGED = 0.8, 0.7
LAST_GOOD = "last good values"
PARTS_A_PAGE = 5
MAX_PARTS_SEARCHED = 500
SAMPLES = 3


class Example(NamedTuple):
    url: str
    field: str
    text: str


@dataclass
class Result:
    item: str
    host: str
    field: str
    taught_by: str  # examples, semantics or last good values
    ways: list[Way] = dataclasses.field(default_factory=list)  # equally right, the best first
    learned: tuple[int, int] = (0, 0)  # right, of so many
    tested: tuple[int, int] = (0, 0)  # the same, where it did not learn and the value is known
    filled: tuple[int, int] = (0, 0)  # with any value, wherever it did not learn
    samples: list[Any] = dataclasses.field(default_factory=list)
    refusal: str | None = None  # why it is not to be written


class _Sheet:
    """One page, and the places of its records."""

    def __init__(self, page: Page, item: Item) -> None:
        self.url = page.url
        self.template = template_values(item, page)
        self.scopes = places_of(item.each, root_of(page))


class HostTrainer:
    def __init__(self, name: str, item: Item, host: str, pages: Sequence[Page]) -> None:
        self._name, self._item, self.host = name, item, host
        self._sheets = [_Sheet(page, item) for page in pages]
        self.with_records = [s for s in self._sheets if s.scopes and s.template is not None]

    def _field(self, name: str) -> ItemField:
        return self._item.fields.get(name) or ItemField()

    def fill(self, name: str, way: Way | None = None) -> float:
        """The share of records in which a way, or else the field's own selectors, find a value."""
        own = self._field(name)
        unaided = {"semantic": "", "carried": None, "default": None}
        reading = way.applied_to(own) if way else own.model_copy(update=unaided)
        scopes = _places(self.with_records)
        found = sum(bool(values_of(name, reading, scope)) for scope in scopes)
        return found / len(scopes) if scopes and (way or own.selects) else 0

    def train(self, name: str, examples: Sequence[Example]) -> Result:
        own = self._field(name)
        result = Result(self._name, self.host, name, "examples" if examples else "semantics")
        if _is_untrainable(own, result):
            return result
        known = self._from_examples(own, examples, result) if examples else self._from_hits(name)
        if result.refusal or not known:
            result.refusal = result.refusal or "no semantic hits to learn from; give an --example"
            return result
        return self._learn(result, known)

    def train_on(self, name: str, known: dict[str, list[WorkedExample]]) -> Result:
        """From values that the pages had, by URL."""
        result = Result(self._name, self.host, name, LAST_GOOD)
        return result if _is_untrainable(self._field(name), result) else self._learn(result, known)

    def _learn(self, result: Result, known: dict[str, list[WorkedExample]]) -> Result:
        name, own = result.field, self._field(result.field)
        # Every third page is held out, and of a few examples none can be spared.
        urls = list(known)
        held_out = urls[2::3] or ([] if result.taught_by == "examples" else urls[1:])
        worked_examples = [one for url in urls if url not in held_out for one in known[url]]
        tests = [one for url in held_out for one in known[url]]
        unknown = [sheet for sheet in self.with_records if sheet.url not in known]
        result.ways = induce(name, own, worked_examples, _places(unknown[1::2]))
        if not result.ways:
            result.refusal = "no element holds the value"
            return result
        way = result.ways[0]
        result.learned = count_right(name, own, way, worked_examples), len(worked_examples)
        result.tested = count_right(name, own, way, tests), len(tests)
        unseen = [*(test.scope for test in tests), *_places(unknown[::2])]
        found = [values_of(name, way.applied_to(own), scope) for scope in unseen]
        result.filled = sum(map(bool, found)), len(found)
        result.samples = [values if own.many else values[0] for values in found if values][:SAMPLES]
        scores, enough = [result.learned, result.tested], ENOUGH_RIGHT
        if result.taught_by == LAST_GOOD:  # of which a few will have changed since
            right, total = map(sum, zip(*scores, strict=True))
            scores, enough = [(right, total)], ENOUGH_UNCHANGED
        if any(right < enough * total for right, total in scores):
            result.refusal = f"right in less than {enough:.0%} of the records"
        elif len(found) >= SAMPLES and not any(found) and len(worked_examples) == 1:
            result.refusal = "it finds nothing on other pages; give a second example"
        return result

    def _from_hits(self, name: str) -> dict[str, list[WorkedExample]]:
        own = self._field(name)
        keys = dict.fromkeys((*WAY_KEYS, "attr", "default")) | {"semantic": own.semantic or True}
        semantic = own.model_copy(update=keys)
        known: dict[str, list[WorkedExample]] = {}
        for sheet in self.with_records:
            for scope in sheet.scopes[:PARTS_A_PAGE]:
                notes = Notes(self._item.template, sheet.template or {})
                values = values_of(name, semantic, scope, notes)
                # A selector would give an article's text as one line, with its clutter.
                is_prose = any("\n" in v or len(v) > MAX_TEXT_CHARS for v in map(str, values))
                if values and not is_prose:
                    worked = WorkedExample(scope, [comparable(value) for value in values])
                    known.setdefault(sheet.url, []).append(worked)
        return known

    def _from_examples(
        self, own: ItemField, examples: Sequence[Example], result: Result
    ) -> dict[str, list[WorkedExample]]:
        known: dict[str, list[WorkedExample]] = {}
        for example in examples:
            sheet = next(sheet for sheet in self._sheets if sheet.url == example.url)
            readings = (
                WorkedExample(scope, [value], is_partial=True)
                for scope in sheet.scopes[:MAX_PARTS_SEARCHED]
                for value in meanings(example.text, own, scope)
            )
            if worked := next((one for one in readings if holders(one, own)), None):
                known.setdefault(example.url, []).append(worked)
            else:
                where = "no match of `each` in" if self._item.each else "no element of"
                result.refusal = f"{where} {example.url} holds {example.text!r} as {own.type}"
        return known


def _is_untrainable(own: ItemField, result: Result) -> bool:
    if own.fields or own.json_path or own.html or own.join is not None:
        result.refusal = "a field with `fields`, `json`, `html` or `join` is not trained"
    return bool(result.refusal)


def _places(sheets: Sequence[_Sheet]) -> list[Scope]:
    return [scope for sheet in sheets for scope in sheet.scopes[:PARTS_A_PAGE]]
