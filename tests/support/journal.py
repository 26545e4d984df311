"""What a home's Dagster instance holds about its runs."""

import json
from collections import defaultdict
from types import SimpleNamespace

import dagster as dg


def dagster_runs(home):
    """By id: each run's status, journal lines and events."""
    runs = {}
    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        for run in instance.get_runs():
            events = instance.all_logs(run.run_id)
            lines = [json.loads(e.user_message) for e in events if e.user_message.startswith("{")]
            runs[run.run_id] = SimpleNamespace(status=run.status.value, lines=lines, events=events)
    return runs


def materialised(run):
    """The partitions of each asset."""
    partitions = defaultdict(set)
    for event in run.events:
        if made := event.asset_materialization:
            partitions[made.asset_key.to_user_string()].add(str(made.partition))
    return partitions
