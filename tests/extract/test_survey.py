import pytest

from crawl_assets.app.cli.init_site import job_body
from crawl_assets.errors import CrawlError
from crawl_assets.extract.reader import PageReader
from crawl_assets.extract.trial.survey import Surveyor
from crawl_assets.jobs.load import load_job
from tests.support.listing import framed, routes
from tests.support.reading import SITE, page_of


@pytest.fixture
def surveyed(tmp_path):
    def survey(pages, start):
        def fetch(url):
            if url.removeprefix(SITE) not in pages:
                raise CrawlError(f"{url} answered 404.")
            return page_of(pages[url.removeprefix(SITE)], url)

        found = Surveyor(fetch(SITE + start), SITE + start, fetch).survey()
        path = tmp_path / "job.yaml"
        path.write_text(f"name: a\nstart: [{found.start}]\n{job_body(found, 'a')}")
        return found, load_job(path)

    return survey


def test_a_listing_leads_to_its_products(surveyed):
    found, job = surveyed(routes(), "/shop")
    assert (found.pages_read, found.doubts, job.items["product"].template) == (5, [], "product")
    assert [(rule.pagination, bool(rule.each)) for rule in job.follow] == [
        (True, False),
        (False, True),
    ]


def test_a_home_page_leads_by_its_menu_and_the_whole_site_is_searched(surveyed):
    found, job = surveyed(routes() | {"/": "<a href=/about>About</a><a href=/shop>Shop</a>"}, "/")
    assert (found.template, job.follow, job.start) == ("product", None, [f"{SITE}/"])


def test_a_tables_columns_are_named_and_typed(surveyed):
    lines = "".join(
        f"<tr><td>Town {n}<td>{n},000<td>0{n}123<td>{n} May 2024<td>£{n}.50<td>yes<td>B"
        for n in range(1, 5)
    )
    page = framed(
        f"<table><tr><th>Town<th>People<th>Zip<th>Founded<th>Fee<th>Port<th>Level{lines}</table>"
    )
    found, job = surveyed({"/towns": page}, "/towns")
    item = job.items["entry"]
    assert {name: field.type for name, field in item.fields.items()} == {
        "town": "text", "people": "integer", "zip": "text", "founded": "date", "fee": "money",
        "port": "boolean", "level_value": "text",
    }  # fmt: skip
    row = PageReader(job).read(page_of(page)).records[1][1]
    assert (row["_key"], row["people"], row["zip"], row["level_value"]) == (
        "Town 2",
        2000,
        "02123",
        "B",
    )
    assert "No next page" in found.doubts[0]


def test_a_site_with_no_records_gets_documents_and_says_so(surveyed):
    found, job = surveyed({"/": "<div id=app></div>"}, "/")
    assert job.keeps_documents and "fetch.render" in found.doubts[1]
