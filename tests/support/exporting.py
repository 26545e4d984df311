"""A small shop with every field type and with awkward text, and ways to export from a crawl."""

from contextlib import contextmanager
from html import escape

from crawl_assets.export.publish import publish
from crawl_assets.jobs.exports import Export
from crawl_assets.store.context import open_context
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support.crawler import page

NAMES = [
    "Kettle, «red» 日本 🙂",
    "=1+1",
    "'); DROP TABLE product; --",
    "../../outside",
    "<r><t>a</t></r></is><f>1+1</f><is><r><t>b</t></r>",
    "{=SUM(A1)}",
    "007",
]
# Slow enough not to fill a disk, should a test fail to stop it.
ENDLESS = "FROM range(1000000000000) WHERE hash(range) % 300 = 0"
EXACT = "12345678901234567.8901"
ITEMS = {
    "product": {
        "match": ["/p/*"],
        "fields": {
            "name": {"css": "h1"},
            "price": {"css": ".price", "type": "decimal"},
            "stock": {"css": ".stock", "type": "integer"},
            "sale": {"css": ".sale", "type": "boolean"},
            "day": {"css": ".day", "type": "date"},
            "at": {"css": ".at", "type": "datetime"},
            "tags": {"css": ".tag", "many": True},
            "absent": {"css": ".absent"},
        },
    }
}


def product(number):
    facts = {
        "price": EXACT if number == 1 else f"{number}.50",
        "stock": 9007199254740993 if number == 1 else -number,
        "sale": "yes" if number % 2 else "no",
        "day": "1850-03-04" if number == 1 else "2026-03-04",
        "at": "2026-03-04T05:06:07+01:00",
        "tag": f'a "{number}"',
    }
    body = "".join(f"<p class={name}>{value}</p>" for name, value in facts.items())
    return f"<title>{number}</title><h1>{escape(NAMES[number])}</h1>{body}"


def routes():
    products = {f"/p/{number}": product(number) for number in range(len(NAMES))}
    return {"/": page(*products), **products}


@contextmanager
def work_on(crawler, crawl):
    with open_home(crawler.home) as home:
        journal = Journal("test", "export", home.lake.free_bytes)
        with open_context(home, crawl, journal) as context:
            yield context


def export(crawler, crawl, to, **keys):
    with work_on(crawler, crawl) as context:
        return publish(context, [Export(to=str(to), **keys)])[0]
