"""The report's sections, and the page around them."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files

from crawl_assets.export.report.chart import throughput
from crawl_assets.export.report.facts import Facts, Item, Row
from crawl_assets.export.report.markup import (
    Markup,
    clipped,
    duration,
    join,
    link,
    listing,
    meter,
    note,
    percent,
    table,
    tag,
)
from crawl_assets.jobs.text import counted
from crawl_assets.jobs.values import readable
from crawl_assets.store.tables.outcomes import REASONS

MAX_NOTICES = 10
KINDS = ("added", "changed", "removed", "missing")
_TONES = {
    "fetched": "good",
    "failed": "failed",
    "skipped": "idle",
    "queued": "plain",
    "done": "good",
    "running": "plain",
    "paused": "refused",
    "cancelled": "idle",
    "added": "good",
    "changed": "plain",
    "removed": "failed",
    "missing": "refused",
}
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<meta http-equiv="x-dns-prefetch-control" content="off">'
    '<meta name="referrer" content="no-referrer"><link rel="icon" href="data:,">'
)


def _badge(word: object, tone: str | None = None) -> Markup:
    return tag("span.badge", tag(f"i.{tone or _TONES.get(str(word), 'idle')}"), word)


def _status_tone(status: int) -> str:
    return "good" if status < 400 else "refused" if status < 500 and status != 429 else "failed"


def _rest(rows: list[Row], what: str, name: str) -> Markup | None:
    if not rows or rows[0]["of"] <= len(rows):
        return None
    shown = f"The first {len(rows):,} of {rows[0]['of']:,} {what}. The rest are in the table "
    return note(shown, tag("code", name), ".")


def _by_outcome(facts: Facts) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in facts.outcomes:
        counts[row["outcome"]] += row["urls"]
    return counts


def _header(facts: Facts) -> Markup:
    crawl = facts.crawl
    verb = "imported" if crawl.driver == "import" else "started"
    parts = [
        crawl.crawl,
        f"{verb} {datetime.fromtimestamp(crawl.started_at, UTC):%d %b %Y, %H:%M} UTC",
    ]
    if crawl.finished_at:
        parts.append(f"took {duration(max(crawl.finished_at - crawl.started_at, 0))}")
    title = tag("h1", crawl.job, " ", _badge(crawl.state))
    return tag("header", tag("p.kicker", "Crawl report"), title, note(" · ".join(parts)))


def _notices(facts: Facts) -> Iterator[Markup]:
    crawl = facts.crawl
    if crawl.error:
        yield tag("p.notice.bad", tag("b", "Error. "), clipped(crawl.error, 1000))
    if crawl.finished_at is None:
        yield tag("p.notice", tag("b", "Not finished. "), "These figures are those so far.")
    elif crawl.stopped_by:
        cause = tag("code", crawl.stopped_by)
        yield tag("p.notice", tag("b", "Cut short "), "by ", cause, ": some URLs were not fetched.")
    checks = (crawl.summary or {}).get("failed_checks", [])
    for check in checks[:MAX_NOTICES]:
        yield tag("p.notice.bad", tag("b", "Check failed. "), clipped(str(check), 600))
    if len(checks) > MAX_NOTICES:
        yield tag("p.notice.bad", f"And {len(checks) - MAX_NOTICES:,} more failed checks.")


def _figures(facts: Facts) -> Markup:
    totals, outcomes = facts.totals, _by_outcome(facts)
    pages = sum(row["pages"] for row in facts.outcomes if row["outcome"] == "fetched")
    span = (totals["last"] or 0) - (totals["first"] or 0)
    is_timed = span > 0 and facts.crawl.driver != "import"
    rate = f"{totals['requests'] / span:,.1f} a second" if is_timed else None
    rejected = (facts.crawl.summary or {}).get("rejects")
    figures = [
        ("Pages fetched", f"{pages:,}", f"of {counted(outcomes.total(), 'URL')} seen"),
        ("Failed", f"{outcomes['failed']:,}", f"{outcomes['skipped']:,} skipped"),
        ("Broken links", f"{facts.broken[0]['of'] if facts.broken else 0:,}", "distinct URLs"),
        (
            "Records",
            f"{sum(item.records for item in facts.items):,}",
            f"{rejected:,} rejected" if rejected else None,
        ),
        ("Requests", f"{totals['requests']:,}", rate),
        ("Received", readable(totals["bytes"]), f"from {counted(totals['hosts'], 'host')}"),
    ]
    cards = (
        tag("div", tag("dt", name), tag("dd", value), tag("dd.note", detail))
        for name, value, detail in figures
    )
    return tag("dl.figures", *cards)


def _meaning(row: Row) -> Markup:
    """The list of reasons marks code with backticks."""
    parts = REASONS.get(row["reason"], "").split("`")
    words = (tag("code", part) if index % 2 else part for index, part in enumerate(parts))
    return join([*words, tag("div.note", "Such as ", link(row["example"]))])


def _outcomes(facts: Facts) -> Markup:
    counts = _by_outcome(facts)
    if not counts:
        return note("The crawl has seen no URL yet.")
    shares = (tag(f"span.{_TONES[name]}", style=f"flex-grow:{n}") for name, n in counts.items())
    rows = (
        (
            _badge(row["outcome"]),
            tag("code", row["reason"]) if row["reason"] else None,
            f"{row['urls']:,}",
            percent(row["urls"] / counts.total()),
            _meaning(row) if row["reason"] else None,
        )
        for row in facts.outcomes
    )
    statuses = [
        tag(
            "span",
            tag(f"i.{_status_tone(s['status'])}"),
            tag("b", s["status"]),
            f" × {s['urls']:,}",
        )
        for s in facts.statuses
    ]
    return join(
        [
            tag("div.shares", *shares),
            listing(["Outcome", "Reason", "#URLs", "#Share", "Meaning"], rows),
            tag("div.legend", tag("span", "Final statuses"), *statuses) if statuses else None,
        ]
    )


def _host(row: Row) -> Markup:
    return tag("span.url", clipped(row["host"], 80))


def _slow_hosts(facts: Facts) -> Markup:
    if facts.crawl.driver == "import":
        return note("An archive does not say how long its requests took.")
    if not facts.slow_hosts:
        return note("No page has been requested.")
    rows = (
        (_host(row), f"{row['requests']:,}", duration(row["median"]), duration(row["p95"]))
        for row in facts.slow_hosts
    )
    shown = table(["Host", "#Requests", "#Median", "#95th"], rows)
    return join([shown, _rest(facts.slow_hosts, "hosts", "pages")])


def _failing_hosts(facts: Facts) -> Markup:
    if not facts.failing_hosts:
        return note("No request failed.")
    rows = (
        (_host(row), f"{row['failed']:,} of {row['requests']:,}", tag("code", row["cause"]))
        for row in facts.failing_hosts
    )
    shown = table(["Host", "#Failed", "Usual cause"], rows)
    return join([shown, _rest(facts.failing_hosts, "hosts", "hosts")])


def _holders(row: Row) -> Markup:
    if not row["holders"]:
        return tag("span.note", "No page links to it.")
    lines = [
        tag("div", link(url), tag("span.note", " ", tag("q", clipped(text, 60))) if text else None)
        for url, text in row["holders"]
    ]
    more = row["pages"] - len(lines)
    return join([*lines, tag("div.note", f"and {counted(more, 'more page')}") if more else None])


def _broken(facts: Facts) -> Markup:
    if not facts.broken:
        return note("No URL that was requested is broken.")
    rows = (
        (
            _badge(row["status"], _status_tone(row["status"]))
            if (row["status"] or 0) >= 400
            else _badge(row["reason"], "failed"),
            link(row["url"]),
            _holders(row),
        )
        for row in facts.broken
    )
    shown = listing(["Answer", "URL", "Linked from"], rows)
    return join([shown, _rest(facts.broken, "broken URLs, most linked first", "urls")])


def _item(item: Item) -> Markup:
    title = tag("h3", item.name, " ", tag("span.note", counted(item.records, "record")))
    if not item.records:
        return tag("div", title, note("No page gave a record."))
    rows = []
    for field, filled in item.filled.items():
        share = filled / item.records
        bar = meter(share, "good" if share >= 0.9 else "refused")
        rows.append((tag("code", clipped(field, 60)), bar, percent(share), f"{filled:,}"))
    more = item.fields - len(rows)
    shown = table(["Field", "", "#Filled", "#Records"], rows)
    return tag("div", title, shown, note(f"And {counted(more, 'more field')}.") if more else None)


def _fill_rates(facts: Facts) -> Markup:
    if not facts.items:
        return note("The job extracts no items.")
    parts: list[object] = [tag("div.pair", *map(_item, facts.items))]
    if more := facts.item_count - len(facts.items):
        parts.append(note(f"And {counted(more, 'more item')}."))
    if facts.rejects:
        rows = (
            (row["item"], clipped(row["reason"]), f"{row['records']:,}", link(row["example"]))
            for row in facts.rejects
        )
        parts += [
            tag("h3", "Rejected records"),
            listing(["Item", "Reason", "#Records", "Such as"], rows),
        ]
        parts.append(_rest(facts.rejects, "reasons", "rejects"))
    return join(parts)


def _difference(row: Row) -> Markup | None:
    if row["field"] is None:
        return tag("span.note.url", clipped(row["new"] or row["old"])) if row["item"] else None
    if row["item"] is None and row["field"] == "sha256":
        return tag("span.note", "Its content differs.")
    old, new = ("(none)" if row[side] is None else clipped(row[side]) for side in ("old", "new"))
    return join([tag("code", row["field"]), " ", tag("del", old), " → ", tag("ins", new)])


def _changes(facts: Facts) -> Markup:
    if not facts.changes:
        if facts.crawl.state != "done":
            return note("Changes are worked out when a crawl is done.")
        if facts.has_earlier:
            return note("No change since the job's previous crawl is recorded.")
        return note("This is the job's first crawl, so there is nothing to compare it with.")
    counts = {(row["item"], row["kind"]): row["count"] for row in facts.change_counts}
    totals = (
        (item or "pages", *(f"{counts.get((item, kind), 0):,}" for kind in KINDS))
        for item in dict.fromkeys(item for item, _ in counts)
    )
    rows = (
        (_badge(row["kind"]), row["item"] or "page", link(row["url"]), _difference(row))
        for row in facts.changes
    )
    return join(
        [
            note("Since ", facts.change_counts[0]["previous"], "."),
            table(["", *(f"#{kind.title()}" for kind in KINDS)], totals),
            tag("h3", "In detail"),
            listing(["Change", "Of", "Page", "Difference"], rows),
            _rest(facts.changes, "differences", "changes"),
        ]
    )


def _section(title: str, content: Markup) -> Markup:
    return tag("section", tag("h2", title), content, id=title.lower().replace(" ", "-"))


def render(facts: Facts) -> str:
    hosts = (
        _section("Slowest hosts", _slow_hosts(facts)),
        _section("Failing hosts", _failing_hosts(facts)),
    )
    body = tag(
        "main",
        _header(facts),
        *_notices(facts),
        _figures(facts),
        _section("Throughput", throughput(facts)),
        _section("Outcomes", _outcomes(facts)),
        tag("div.pair", *hosts),
        _section("Broken links", _broken(facts)),
        _section("Fill rates", _fill_rates(facts)),
        _section("Changes", _changes(facts)),
        tag("footer.note", "Made by crawl-assets. ", tag("code", "crawl sql"), " has every row."),
    )
    style = Markup(files("crawl_assets.export.report").joinpath("style.css").read_text("utf-8"))
    head = tag(
        "head", _HEAD, tag("title", f"{facts.crawl.crawl}: crawl report"), tag("style", style)
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', body), lang='en')}\n"
