"""How often a step that keeps failing is launched, and what is left to see when it is given up."""

import time
from collections.abc import Sequence

import dagster as dg

from crawl_assets.engine import names
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.due import Step, steps_of

# Runs in a row that end with nothing committed. The wait between them doubles from this.
MAX_TRIES = 5
FIRST_WAIT_SECONDS = 2.0
JOBS = {
    "carry": names.CRAWL_JOB,
    "group": names.GROUP_JOB,
    "plan": "plan_level",
    "cell": "crawl_cell",
    "finish": "finish_crawl",
}


def partition_of(step: Step) -> str:
    name = step.crawl.crawl
    if step.kind == "cell":
        return names.cell_key(name, step.level, step.shard)
    return names.level_key(name, step.level) if step.kind == "plan" else name


def is_resting(failed: Sequence[dg.RunRecord]) -> bool:
    """`failed` is newest first."""
    wait = FIRST_WAIT_SECONDS * (2 ** (len(failed) - 1) - 1)
    return bool(failed) and time.time() < (failed[0].end_time or 0) + wait


def give_up(home: Home, step: Step, tag: str, last_run: str) -> None:
    ledger, name = home.ledger, step.crawl.crawl
    error = (
        f"Gave up on {JOBS[step.kind]} for {partition_of(step)}: {MAX_TRIES} runs in a row "
        f"committed nothing. The log of run {last_run} says why."
    )
    if step.crawl.finished_at:
        ledger.outbox.alert(tag, "rebuild.failed", error, name, job=step.crawl.job)
        return
    with ledger.write():
        crawl = ledger.crawls.get(name)
        if crawl.state == "running" and step in steps_of(ledger, crawl, home.liveness.living()):
            ledger.crawls.fail(name, error)
