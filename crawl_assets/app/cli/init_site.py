"""`crawl init URL`: the job that suits a site, from a look at a few of its pages."""

import json
from typing import Any

from crawl_assets.app.cli.output import print_rows
from crawl_assets.app.cli.terminal import printable
from crawl_assets.errors import CrawlError
from crawl_assets.export.values import as_text
from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader
from crawl_assets.extract.trial.survey import Survey, Surveyor
from crawl_assets.fetch.single import fetch_one
from crawl_assets.jobs.items import TEMPLATES
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.text import counted
from crawl_assets.store.home import open_home

SAMPLE_ROWS, SAMPLE_CHARS = 5, 28
# Every record of the kind should have these.
_EXPECTED = {"product": ("name", "price", "sku", "availability"), "article": ("title", "author")}


def survey_site(site: Job) -> Survey:
    with open_home() as home:

        def fetch(url: str) -> Page:
            answer = fetch_one(home, site, site.url_rules().typed(url))
            if not 200 <= answer.status < 300:
                raise CrawlError(f"{answer.url} answered {answer.status}.")
            return Page(**answer._asdict())

        start = site.start_urls[0]
        return Surveyor(fetch(start), start, fetch).survey()


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(name)}: {_flow(one)}" for name, one in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_word = isinstance(value, str) and value.isidentifier() and value.isascii()
    is_word = is_word and value.lower() not in ("true", "false", "null", "yes", "no", "on", "off")
    return value if is_word else json.dumps(value, ensure_ascii=False)


def job_body(found: Survey, name: str) -> str:
    """What follows the job's start and limits."""
    if not (item := found.template or ("entry" if found.lists else None)):
        return f"documents: true\n\nexports:\n  - {{format: markdown, to: out/{name}}}\n"
    text = ""
    if not found.is_whole_site:
        text = "# Only these links are followed. Without `follow`, it crawls the whole site.\n"
        path = f"json: {_flow(found.next_path)}\n    " if found.next_path else ""
        text += f"follow:\n  - {path}pagination: true  # the listing's next page\n"
        if found.template:
            text += f"  - each: {_flow(found.each)}  # the link of each record in the list\n"
        text += "\n"
    text += f"items:\n  {item}:  # in the table {name}.{item}\n"
    if found.template:
        columns = [*TEMPLATES[found.template], "url"]
        text += f"    template: {item}  # pages of another kind give no record\n"
        text += "    each: auto\n" if found.is_listed else "    key: [url]\n"
        if item == "article" and found.is_whole_site:
            text += '    fields:\n      published_on: {required: true}  # leaves out "About us"\n'
    else:
        text += f"    each: {_flow(found.each)}\n"
        text += f"    key: {_flow(found.key)}\n" if found.key else ""
        text += "    fields:  # found by name in each record. Any may be given a selector\n"
        columns = []
        for field, keys in found.fields.items():
            text += f"      {_flow(field)}: {_flow(keys)}\n"
            columns += [field, f"{field}_currency"] if keys.get("type") == "money" else [field]
    text += f"\nexports:\n  - item: {item}\n    to: out/{name}.csv\n    columns: {_flow(columns)}\n"
    return text + '    join: "; "  # a list of authors as plain text\n' * (item == "article")


def show(found: Survey, job: Job) -> None:
    """What the written job makes of the pages that were read."""
    reader = PageReader(job, hashed=False)
    pages = found.details if found.template else found.lists
    rows = [row for page in pages for _, row in reader.read(page).records]
    doubts = list(found.doubts)
    kind = f"{found.template}s" if found.template else "records"
    where = "on pages of their own" if found.template and not found.is_listed else "in a list"
    summary = f"It has {kind} {where}." if rows else ""
    print(f"Read {counted(found.pages_read, 'page')} of the site. {summary}".strip())
    if rows:
        names = [name for name in rows[0] if name[0] != "_" and any(r[name] for r in rows)]
        names = [name for name in names if name not in ("image", "text")]
        print()
        print_rows(names, ([_cut(row[name]) for name in names] for row in rows[:SAMPLE_ROWS]))
        print()
        for name in _EXPECTED.get(found.template or "", found.fields):
            if lacking := sum(row[name] in (None, []) for row in rows):
                doubts.append(f"{lacking} of {counted(len(rows), 'record')} had no {name}.")
    for doubt in doubts:
        print(printable(f"Unsure: {doubt}"))


def _cut(value: Any) -> str:
    text = "; ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    if len(text) <= SAMPLE_CHARS:
        return text
    kept = SAMPLE_CHARS - 1
    return f"…{text[-kept:]}" if text.startswith("http") else f"{text[:kept]}…"
