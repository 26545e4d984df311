"""An item's pipeline as a job writes it: its steps, their order and the columns that they add."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from crawl_assets.jobs.fields import ItemField, check_column_name
from crawl_assets.jobs.plugins import STEPS, Problem, Use, refuse
from crawl_assets.jobs.sources import as_list
from crawl_assets.jobs.text import brief, suggest, unknown

MAX_STEPS = 100
_COLUMN_TYPES = {"url": "text", "entity": "text", "money": "decimal"}
ADDED_TYPES = ("text", "integer", "decimal", "boolean", "date", "datetime")
PAGE_COLUMNS = {"url": ItemField(type="url"), "fetched_at": ItemField(type="datetime")}


def added_field(kind: str) -> ItemField:
    """From a type's name, which `[]` makes a list."""
    single = kind.removesuffix("[]")
    if single not in ADDED_TYPES:
        raise ValueError(f"{brief(kind)} is not a column's type; {suggest(single, ADDED_TYPES)}")
    return ItemField.model_validate({"type": single, "many": single != kind})


class StepUse(Use):
    """Steps run as pages are read, up to the first that needs the whole crawl. That one and those
    after it run when the crawl ends, and the item then takes about twice the space. A rejected
    record is in `rejects`, with `_step` and `_cause`.
    """

    registry = STEPS

    name: str | None = Field(None, description="What `after` calls it. Default: its kind.")
    after: Annotated[list[str], BeforeValidator(as_list)] = Field(
        [], description="The steps that must run before it."
    )

    @property
    def label(self) -> str:
        return self.name or self.plugin_name

    @property
    def whole_crawl(self) -> bool:
        return bool(self.pinned.get("whole_crawl"))

    @property
    def adds(self) -> dict[str, ItemField]:
        return {name: added_field(kind) for name, kind in self.pinned.get("adds", {}).items()}

    def check(self, folder: str) -> None:
        super().check(folder)
        try:
            for column in self.adds:
                check_column_name(column)
        except ValueError as error:
            refuse([((self.plugin_name,), str(error))])

    def meaning(self) -> dict[str, Any]:
        """A function's text is left to its digest, which ignores comments and layout."""
        meaning = self.model_dump(mode="json", exclude={"name", "after", "pinned"})
        if "code" in self.pinned:
            meaning = {self.plugin_name: self.pinned["per"]}
        return meaning | {key: value for key, value in self.pinned.items() if key != "code"}


def run_order(steps: Sequence[StepUse]) -> list[int]:
    """Positions. The first written step whose `after` has run goes next. A cycle is left out."""
    order: list[int] = []
    waiting = list(range(len(steps)))
    while True:
        unrun = {steps[at].label for at in waiting}
        ready = next((at for at in waiting if unrun.isdisjoint(steps[at].after)), None)
        if ready is None:
            return order
        waiting.remove(ready)
        order.append(ready)


def in_order(steps: Sequence[StepUse]) -> list[StepUse]:
    return [steps[at] for at in run_order(steps)]


def split_steps(steps: Sequence[StepUse]) -> tuple[list[StepUse], list[StepUse]]:
    """Those that run as pages are read, and those that wait for the crawl's end."""
    ordered = in_order(steps)
    cut = next((at for at, step in enumerate(ordered) if step.whole_crawl), len(ordered))
    return ordered[:cut], ordered[cut:]


def _graph_problems(steps: Sequence[StepUse]) -> Iterator[Problem]:
    labels = [step.label for step in steps]
    for at, step in enumerate(steps):
        for name in step.after:
            if name not in labels:
                yield (at, "after"), unknown("step", name, labels)
            elif labels.count(name) > 1:
                yield (at, "after"), f"several steps are called {name}; give each its own `name`"
    stuck = {labels[at]: at for at in sorted(set(range(len(steps))) - set(run_order(steps)))}
    if stuck:
        path = [next(iter(stuck))]
        while path.count(path[-1]) < 2:
            path.append(next(name for name in steps[stuck[path[-1]]].after if name in stuck))
        cycle = path[path.index(path[-1]) :]
        yield (stuck[cycle[0]], "after"), f"the steps form a cycle: {' after '.join(cycle)}"


def _is_a_graph(steps: list[StepUse]) -> list[StepUse]:
    if len(steps) > MAX_STEPS:
        raise ValueError(f"a pipeline has at most {MAX_STEPS} steps")
    if problems := list(_graph_problems(steps)):
        refuse(problems)
    return steps


Pipeline = Annotated[list[StepUse], BeforeValidator(as_list), AfterValidator(_is_a_graph)]


def added_fields(steps: Sequence[StepUse]) -> dict[str, ItemField]:
    return {name: field for step in in_order(steps) for name, field in step.adds.items()}


def column_problems(steps: Sequence[StepUse], fields: Mapping[str, ItemField]) -> Iterator[Problem]:
    """Each step must find the columns that it names, and add none that exists."""
    known, added = {**PAGE_COLUMNS, **fields}, added_fields(steps)
    for at in run_order(steps):
        step, place = steps[at], (at, steps[at].plugin_name)
        try:
            _check_needs(step.plugin(), {name: type_name(f) for name, f in known.items()}, added)
        except ValueError as error:
            yield place, str(error)
        for column in step.adds:
            if column.lower() in map(str.lower, known):
                yield place, f"adds the column {column}, which exists; choose another name"
        known |= step.adds


def _check_needs(step: Any, known: dict[str, str], added: Collection[str]) -> None:
    for column, types in step.needs().items():
        if column not in known and column in added:
            raise ValueError(f"{column} is added by a step that has not run; name it in `after`")
        if column not in known:
            raise ValueError(unknown("field", column, known))
        if types and known[column] not in types:
            wanted = " or ".join(types)
            raise ValueError(f"{column} is of type {known[column]}, and must be {wanted}")
    step.check(known)


def type_name(field: ItemField) -> str:
    single = "struct" if field.fields else _COLUMN_TYPES.get(field.type)
    return (single or field.type) + "[]" * field.many
