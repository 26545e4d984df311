from datetime import UTC, datetime

import pytest

from crawl_assets.app.cli.init_site import job_body
from crawl_assets.errors import CrawlError
from crawl_assets.extract.reader import PageReader
from crawl_assets.extract.trial.survey import Surveyor
from crawl_assets.jobs.load import load_job
from tests.support import makes
from tests.support.listing import NAMES, framed, routes, teasers
from tests.support.reading import SITE, followed, page_of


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


@pytest.fixture
def crawled(surveyed):
    """The records that the written job gives, from the pages that it follows."""

    def crawl(pages, start="/list"):
        reader, paths, rows = PageReader(surveyed(pages, start)[1]), [start], []
        for path in (path for path in paths if path in pages):
            reading = reader.read(page_of(pages[path], path))
            rows += (row for _, row in reading.records)
            paths += (one for one in dict.fromkeys(followed(reading)) if one not in paths)
        return rows

    return crawl


PRICED = [(name, n + 10.5) for n, name in enumerate(NAMES)]


@pytest.mark.parametrize("card", [makes.sale_card, makes.taxed_card, makes.linked_card])
def test_cards_of_other_makes_give_every_record_at_its_present_price(crawled, card):
    assert [(row["title"], row["price"]) for row in crawled(makes.site(card))] == PRICED


def test_what_few_cards_say_of_stock_has_a_column(crawled):
    states = [row["availability"] for row in crawled(makes.site(makes.sale_card))]
    assert states[:3] == [None, "OutOfStock", None]


def test_a_shop_made_of_tables_with_no_button(crawled):
    rows = crawled(makes.site(makes.bare_row, makes.facts, "<table>{}</table>"))
    assert [(row["name"], row["price"]) for row in rows] == PRICED
    assert [row["availability"] for row in rows[:2]] == ["InStock", "OutOfStock"]
    assert rows[0]["sku"] == "4006381333930"


def test_a_leading_post_counts_and_the_listing_is_no_article(crawled):
    assert [row["title"] for row in crawled(makes.site(makes.teaser, makes.post))] == NAMES


@pytest.mark.parametrize(("times", "first"), [(9, 0), (0, 1)], ids=["featured", "an advertisement"])
def test_a_post_in_a_box_of_its_own_above_the_list(crawled, times, first):
    def teaser(n, times=1):
        return (
            f"<h2 class=entry-title><a href=/p/{n}>{NAMES[n]}</a></h2><p class=day>4 March 2024</p>"
            f"<p>{'What the keeper saw from the upper gate that day. ' * times}</p>"
        )

    posts = "".join(f"<article class=post>{teaser(n)}</article>" for n in range(1, len(NAMES)))
    listing = f"<aside id=featured>{teaser(0, times)}</aside><section>{posts}</section>"
    pages = makes.site(makes.teaser, makes.post) | {"/list": framed(listing, "News")}
    assert [row["title"] for row in crawled(pages)] == NAMES[first:]


def test_a_row_is_known_by_its_link_among_badges_and_its_age_is_a_time(crawled):
    def change(n, name):
        badges = "<a href=/tag/1>v1</a> <a href=/branch>main</a>" * (n == 0)
        age = f"<span title='2024-03-04 10:0{n}:00 +0100'>{n} min.</span>"
        return f"<tr><td>{age}<td><a href=/change?id={n}>{name}</a> {badges}<td>Ann Lee"

    rows = crawled(makes.site(change, box="<table><tr><th>Age<th>Change<th>Author{}</table>"))
    assert [row["_key"] for row in rows] == [f"{SITE}/change?id={n}" for n in range(len(NAMES))]
    assert rows[1]["age"] == datetime(2024, 3, 4, 9, 1, tzinfo=UTC)


def test_a_list_that_says_more_than_an_article_keeps_its_columns(crawled):
    rows = crawled(makes.site(makes.vacancy, makes.post))
    assert [row["title"] for row in rows] == NAMES
    names = "town", "salary", "days", "email", "author"
    assert [rows[1][name] for name in names] == ["York", 31000, 3, "j1@a.example", "Ann Lee"]


def test_products_with_no_pages_are_found_behind_a_menu_of_any_words(crawled):
    def department(numbers):
        card = "<div class=item><h3>{}</h3><p class=price>£{}0</p><button>Buy</button></div>"
        return framed(f"<div>{''.join(card.format(*PRICED[n]) for n in numbers)}</div>", "Wares")

    home = "<a href=/about>About</a> <a href=/kitchen>Kitchen</a> <a href=/garden>Garden</a>"
    pages = {"/": home, "/kitchen": department(range(3)), "/garden": department(range(3, 7))}
    assert [(row["name"], row["price"]) for row in crawled(pages, "/")] == PRICED


def test_a_class_that_only_happens_to_be_shared_is_not_the_selector(surveyed):
    def card(n, name):
        return makes.taxed_card(n, name).replace("product-thumb", '"tile in-stock"')

    assert surveyed(makes.site(card), "/list")[0].each == {"css": ".tile", "auto": True}


def test_an_apis_next_page_is_followed(crawled):
    first = {"links": {"next": "/api?page=2"}, "results": [{"id": 1}, {"id": 2}]}
    pages = {"/api": first, "/api?page=2": {"links": {"next": None}, "results": [{"id": 3}]}}
    assert [row["_key"] for row in crawled(pages, "/api")] == ["1", "2", "3"]


def test_a_namesake_on_a_page_that_was_not_read_has_its_own_key(crawled):
    def member(n, name):
        return f"<tr><td>{NAMES[n % 6]}<td>{makes.TOWNS[n // 3]}<td>{n}"

    rows = crawled(makes.site(member, box="<table><tr><th>Name<th>Town<th>Years{}</table>"))
    assert len({row["_key"] for row in rows}) == len(NAMES)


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


def test_sections_of_two_kinds_are_found_afresh_on_each_page(surveyed):
    page = framed(teasers("lead", range(3)) + teasers("story", range(3, 10)))
    assert surveyed({"/list": page}, "/list")[0].each == "auto"
