"""Requests over time, as stacked bars. Labels are HTML, so they keep their size on any screen."""

import math
from datetime import UTC, datetime

from crawl_assets.export.report.facts import Facts
from crawl_assets.export.report.markup import Markup, duration, join, note, tag
from crawl_assets.jobs.text import counted

SERIES = (("good", "answered"), ("refused", "4xx"), ("failed", "failed"))
MIN_BARS = 12


def _ceiling(peak: int) -> int:
    """A round number whose half is whole."""
    unit = 10 ** max(math.floor(math.log10(peak)) - 1, 0)
    steps = (2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100)
    return next(step * unit for step in steps if step * unit >= peak)


def _time_label(facts: Facts, offset: float) -> str:
    if facts.bar_seconds < 60:
        return f"+{duration(offset)}" if offset else "start"
    moment = datetime.fromtimestamp(min(facts.totals["first"] + offset, 253_402_300_000), UTC)
    return f"{moment:%Y-%m-%d}" if facts.bar_seconds >= 43_200 else f"{moment:%d %b %H:%M}"


def throughput(facts: Facts) -> Markup:
    if not facts.bars:
        return note("No request has been made.")
    heights = [sum(bar[name] for name, _ in SERIES) for bar in facts.bars]
    top, count = _ceiling(max(heights)), max(facts.bars[-1]["bar"] + 1, MIN_BARS)
    count += -count % 4
    shapes = [tag("line", x1=0, x2=count, y1=y, y2=y) for y in (0, top / 2, top)]
    for bar in facts.bars:
        when = _time_label(facts, bar["bar"] * facts.bar_seconds)
        counts = ", ".join(f"{bar[name]:,} {label}" for name, label in SERIES if bar[name])
        parts, y = [tag("title", f"{when}: {counts}")], top
        for name, _ in SERIES:
            if bar[name]:
                y -= bar[name]
                place = {"x": bar["bar"] + 0.1, "y": y, "width": 0.8, "height": bar[name]}
                parts.append(tag(f"rect.{name}", **place))
        shapes.append(tag("g", *parts))
    step = duration(facts.bar_seconds)
    caption = f"Requests that ended in each {step}. The peak is {counted(max(heights), 'request')}."
    picture = tag(
        "svg",
        *shapes,
        viewBox=f"0 0 {count} {top}",
        preserveAspectRatio="none",
        role="img",
        aria_label=caption,
    )
    ticks = (_time_label(facts, quarter * count // 4 * facts.bar_seconds) for quarter in range(5))
    keys = (tag("span", tag(f"i.{name}"), label) for name, label in SERIES)
    return join(
        [
            tag("div.caption", note(caption), tag("div.legend", *keys)),
            tag(
                "div.chart",
                tag("div.y", *(tag("span", f"{value:,}") for value in (top, top // 2, 0))),
                picture,
                tag("div.x", *(tag("span", label) for label in ticks)),
            ),
        ]
    )
