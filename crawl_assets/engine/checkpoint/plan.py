"""The home's schedule of checkpoints."""

import json
from typing import NamedTuple

from crawl_assets.cron import next_time
from crawl_assets.store.ledger import Ledger

_SETTING = "checkpoint.schedule"


class Plan(NamedTuple):
    to: str
    cron: str
    timezone: str
    keep: int
    since: float  # when it was set

    def next_after(self, moment: float) -> float:
        return next_time(self.cron, self.timezone, max(moment, self.since))


def plan_of(ledger: Ledger) -> Plan | None:
    text = ledger.settings.get(_SETTING)
    return Plan(**json.loads(text)) if text else None


def set_plan(ledger: Ledger, plan: Plan | None) -> None:
    ledger.settings.put(_SETTING, json.dumps(plan._asdict()) if plan else "")
