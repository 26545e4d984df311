import duckdb
import pyarrow as pa

from crawl_assets.extract.pipeline.repeats import split_repeats
from crawl_assets.jobs.records import record_columns
from crawl_assets.store.tables.records import record_table
from tests.support.listing import card, detail, framed
from tests.support.reading import SITE, job_of, page_of, rows


def kept(pages, **item):
    job = job_of(items={"thing": item})
    table = record_table("thing", record_columns(job, "thing"))
    found = [
        row | {"url": SITE + url}
        for url, page in pages.items()
        for row in rows(page_of(page, url), **item)
    ]
    with duckdb.connect() as db:
        db.register(
            "found", pa.Table.from_pylist([dict.fromkeys(table.types) | row for row in found])
        )
        stay, rejects = split_repeats("thing", job.items["thing"], table, "FROM found")
        keys = sorted(
            key.removeprefix(SITE) for (key,) in db.sql(f"SELECT _key FROM ({stay})").fetchall()
        )
        assert len(keys) + len(db.sql(rejects).fetchall()) == len(found)
    return keys


def test_pages_that_only_repeat_a_product_give_no_second_record():
    pages = {url: detail(0) for url in ("/p/a", "/p/a?ref=x", "/kitchen/offers/9")}
    pages |= {
        "/p/a/review/add": detail(0, coded=False),
        "/p/a?size=l": detail(0).replace("10.50", "12"),
    }
    pages |= {url: detail(1, coded=False) for url in ("/p/b", "/sale/b", "/p/namesake")}
    assert kept(pages, template="product") == ["/p/a", "/p/a?size=l", "/p/b", "/p/namesake"]


def test_a_record_under_several_listings_comes_once():
    pages = {"/all": framed(card(0) + card(1) + card(2)), "/mugs": framed(card(1) + card(3))}
    assert kept(pages, each="auto") == ["/p/0", "/p/1", "/p/2", "/p/3"]
