import copy

import pytest

from crawl_assets.jobs.schema import job_schema
from tests.compat.surfaces import SURFACES, promised, schema_facts


@pytest.mark.parametrize(
    "name",
    # The Python API includes Dagster's definitions, which are slow to import.
    [pytest.param(name, marks=[pytest.mark.slow] * (name == "python")) for name in SURFACES],
)
def test_nothing_promised_has_gone_or_changed(name):
    assert len(promised(name)) > 100
    if broken := sorted(promised(name) - set(SURFACES[name]())):
        pytest.fail(
            "These no longer hold, and users may depend on them:\n  "
            + "\n  ".join(broken)
            + "\nKeep them true. If the break is meant: python -m tests.compat.surfaces --break",
            pytrace=False,
        )


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        (lambda fetch: fetch["properties"].pop("cookies"), "job.fetch.cookies may be boolean"),
        (lambda fetch: fetch["properties"]["retries"].update(default=3), "retries has default 2"),
        (lambda fetch: fetch["properties"]["via"]["enum"].pop(), 'via may be "workers"'),
        (lambda fetch: fetch.update(required=["delay"]), "job.fetch needs nothing"),
        (lambda fetch: fetch["properties"].update(new={"type": "boolean"}), None),
    ],
)
def test_a_break_loses_a_fact_and_an_addition_does_not(change, lost):
    before = job_schema()
    change((after := copy.deepcopy(before))["$defs"]["Fetch"])
    gone = set(schema_facts("job", before, before)) - set(schema_facts("job", after, after))
    assert any(fact.endswith(lost) for fact in gone) if lost else not gone
