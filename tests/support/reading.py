"""Short ways to read a page under a job."""

import json

from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader
from crawl_assets.jobs.model import Job

SITE = "http://a.example"
ARTICLE = f"""<html lang=en><title>The river rises</title><script type="application/ld+json">
{{"@type": "NewsArticle", "headline": "The river rises", "datePublished": "2024-03-01T00:30:00",
"author": [{{"@type": "Person", "name": "Staff Writer"}}]}}</script>
<article><h1>The river rises</h1>
{"<p>The water stood a metre above the quay on Friday, and the ferry stayed in port.</p>" * 12}
</article>"""
PRODUCT = """<html lang=en><script type="application/ld+json">{"@type": "Product", "name": "Kettle",
"sku": "K-1", "offers": {"@type": "Offer", "price": "19.90", "priceCurrency": "EUR"}}</script>
<h1>Kettle</h1>"""


def job_of(**keys):
    # Through JSON, as a job reaches the worker processes.
    return Job.model_validate_json(Job.model_validate({"name": "test", **keys}).to_json())


def page_of(body, url="/x/y", **keys):
    if isinstance(body, dict | list):
        body, keys = json.dumps(body), {"content_type": "application/json"} | keys
    url = SITE + url if url.startswith("/") else url
    return Page(url, body.encode() if isinstance(body, str) else body, **keys)


def read(page, **job_keys):
    return PageReader(job_of(**job_keys)).read(page if isinstance(page, Page) else page_of(page))


def followed(reading, kind="page"):
    return [
        link.url.removeprefix(SITE)
        for link, _, _, its_kind, _, refusal, _, _ in reading.links
        if its_kind == kind and refusal is None
    ]


def refusals(reading):
    return {one[0].url.removeprefix(SITE): one[5] for one in reading.links}


def rows(page, **item):
    return [row for _, row in read(page, items={"thing": item}).records]


def row_of(page, **fields):
    (row,) = rows(page, fields=fields)
    return row


def value_of(page, **field):
    return row_of(page, it=field)["it"]
