"""The report's page, from its templates. Every value is escaped."""

import math
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import jinja2
from markupsafe import Markup

from crawl_assets.export.values import visible
from crawl_assets.jobs.text import counted, readable
from crawl_assets.store.tables.outcomes import REASONS


def _shown(value: object) -> object:
    if isinstance(value, Markup):
        return value
    return "" if value is None else visible(str(value), keep_layout=True)


def clipped(text: str | None, limit: int = 160) -> str:
    text = text or ""
    return text if len(text) <= limit else f"{text[:limit]}…"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.{1 if 0 < seconds < 0.00995 else 0}f} ms"
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1):,g} {unit}"
    return f"{round(seconds, 1):g} s"


def moment(seconds: float, form: str) -> str:
    return datetime.fromtimestamp(min(seconds, 253_402_300_000), UTC).strftime(form)


def ceiling(peak: int) -> int:
    """A round number whose half is whole."""
    unit = 10 ** max(math.floor(math.log10(peak)) - 1, 0)
    steps = (2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100)
    return next(step * unit for step in steps if step * unit >= peak)


def render(facts: dict[str, Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("crawl_assets.export.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (clipped, percent, duration, moment, ceiling, counted, readable)
    templates.filters.update({one.__name__: one for one in filters}, number="{:,}".format)
    counts: Counter[str] = Counter()
    for row in facts["outcomes"]:
        counts[row["outcome"]] += row["urls"]
    return templates.get_template("report.html").render(facts, counts=counts, reasons=REASONS)
