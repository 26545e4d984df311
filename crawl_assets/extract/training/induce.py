"""Choosing the sturdiest selector that gives the right values."""

from collections.abc import Sequence

from crawl_assets.extract.items.finding import Scope
from crawl_assets.extract.training.examples import (
    Way,
    WorkedExample,
    comparable,
    holders,
    values_of,
)
from crawl_assets.extract.training.selectors import selectors_for
from crawl_assets.jobs.fields import ItemField

EXAMPLES_SEARCHED = 4
MAX_CANDIDATES = 400
FINALISTS = 40
AMBIGUITY_COST, GAP_COST, SAMENESS_COST = 3.5, 6.0, 3.0


def count_right(
    name: str, field: ItemField, way: Way, worked_examples: Sequence[WorkedExample]
) -> int:
    trained = way.applied_to(field)
    return sum(
        worked.is_met_by([comparable(one) for one in values_of(name, trained, worked.scope)])
        for worked in worked_examples
    )


def _candidates(
    name: str, field: ItemField, worked_examples: Sequence[WorkedExample]
) -> dict[Way, float]:
    costs: dict[Way, float] = {}
    searched = 0
    for worked in worked_examples[: 3 * EXAMPLES_SEARCHED]:
        within = None if worked.scope.is_whole else worked.scope.node
        found = holders(worked, field)
        for node, how, extra in found:
            for css, cost in selectors_for(node, within, name):
                way = how._replace(css=css)
                costs[way] = min(cost + extra, costs.get(way, cost + extra))
        searched += bool(found)
        if searched == EXAMPLES_SEARCHED:
            break
    ranked = sorted(costs, key=lambda way: (costs[way], len(way.css), way.css))
    by_position = [way for way in ranked if ":nth-" in way.css]
    others = [way for way in ranked if ":nth-" not in way.css]
    return {way: costs[way] for way in others[:MAX_CANDIDATES] + by_position[:FINALISTS]}


def induce(
    name: str, field: ItemField, worked_examples: Sequence[WorkedExample], others: Sequence[Scope]
) -> list[Way]:
    """The ways that meet the most examples, the best first.

    `others` are places whose values are not known. They show which selectors fit one page only.
    """
    costs = _candidates(name, field, worked_examples)
    right = {way: count_right(name, field, way, worked_examples) for way in costs}
    most = max(right.values(), default=0)
    finalists = [way for way in costs if right[way] == most > 0][:FINALISTS]
    scopes = [*(worked.scope for worked in worked_examples), *others]
    for way in finalists:
        every = way.applied_to(field).model_copy(update={"many": True})
        found = [values_of(name, every, scope) for scope in scopes]
        costs[way] += GAP_COST * sum(not values for values in found) / len(found)
        if not field.many:  # the first of several matches is right only while their order holds
            costs[way] += AMBIGUITY_COST * any(len(set(values)) > 1 for values in found)
        if len({values[0] for values in found if values}) == 1:
            costs[way] += SAMENESS_COST
    return sorted(finalists, key=costs.__getitem__)
