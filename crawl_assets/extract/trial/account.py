"""All that a job makes of one page, as plain data."""

import json
from collections import Counter
from typing import Any

from crawl_assets.extract.formats import format_of, looks_like_json
from crawl_assets.extract.items.fields import Origin
from crawl_assets.extract.items.records import ItemReader, reject_text
from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader, Reading
from crawl_assets.extract.trial.saved import matching_everything
from crawl_assets.jobs.model import Job
from crawl_assets.store.tables.outcomes import REASONS
from crawl_assets.web.urls import host_of

Account = dict[str, Any]


def account_of(
    job: Job, page: Page, *, has_url: bool = True, topics: dict[str, str] | None = None
) -> Account:
    job = job if has_url else matching_everything(job)
    reader = PageReader(job, hashed=False, topics=topics)
    reading = reader.read(page)
    records = [
        _record(item, row | {"_errors": json.loads(row["_errors"] or "{}")}, origins)
        for (item, row), origins in zip(reading.records, reading.origins, strict=True)
    ]
    rejects = [
        _record(one.item, json.loads(reject_text(one.row)), one.origins)
        | {"reason": one.refusal, "missing": one.lacking}
        for one in reading.rejects
    ]
    given = {record["item"] for record in (*records, *rejects)}
    silent = (item for item in reader.items_for(host_of(page.url)) if item.name not in given)
    links = [
        {"url": link.url, "kind": kind, "pagination": kind == "page" and step == 0}
        | {"post": post and json.loads(post), "carry": carry and json.loads(carry)}
        for link, _, _, kind, step, refusal, post, carry in reading.links
        if refusal is None
    ]
    document = reading.document and {
        name: reading.document[name] for name in ("title", "language", "markdown")
    }
    return {
        "records": records,
        "rejects": rejects,
        "no_record": {item.name: _why_none(item, page, reading) for item in silent},
        "links": links,
        "links_not_followed": dict(Counter(link[5] for link in reading.links if link[5])),
        "document": document and document | {"chunks": len(reading.chunks)},
        "problem": reading.problem,
        "topics": {row["topic"]: row["score"] for row in reading.rows.get("topic_scores", ())},
    }


def _record(item: str, row: dict[str, Any], origins: dict[str, Origin]) -> Account:
    return {
        "item": item,
        "key": row["_key"],
        "values": {name: value for name, value in row.items() if not name.startswith("_")},
        "origins": {name: origin._asdict() for name, origin in origins.items()},
        "errors": row["_errors"] or {},
    }


def _why_none(reader: ItemReader, page: Page, reading: Reading) -> str:
    item, form = reader.item, format_of(page.body, page.content_type)
    form = "json" if form == "html" and looks_like_json(page.body) else form
    if not reader.applies_to(page.url):
        return f"the URL matches none of {', '.join(item.match)}"
    if page.kind != "page" or form not in ("html", "json"):
        return "this is not an HTML or JSON page"
    if form == "json" and not reader.reads_json:
        return "the page is JSON, and the item has no `json` path"
    if reading.noindex:
        return "the page says noindex"
    # Broken JSON-LD explains nothing about an item that reads only selectors.
    if reading.problem and (reading.problem != "bad_json_ld" or item.template):
        return f"{reading.problem}: {REASONS.get(reading.problem, '')}".rstrip(".")
    if item.is_auto:
        return f"`each: auto` finds no list of {item.template or 'record'}s on this page"
    if item.template:
        return f"the template finds no {item.template} on this page"
    if each := item.each:
        ways = filter(None, (each.css, each.xpath, each.json_path))
        return f"`each` matches nothing: {' or '.join(ways)}"
    return "its `json` paths find nothing in this page"
