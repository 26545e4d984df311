import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from crawl_assets.extract.page import Page
from crawl_assets.extract.templates.article import read_article
from crawl_assets.extract.templates.bylines import names_in
from crawl_assets.extract.templates.product import read_product

PROSE = (
    "<p>The council met on the bridge, and it talked for hours about the state of the river.</p>"
)
STORY = PROSE * 8
BUY = "<button>Add to cart</button>"


def page(body, head="", path="/news/river-talks", language="en", status=200):
    html = f'<html lang="{language}"><head>{head}</head><body>{body}</body></html>'
    return Page(f"http://daily.example{path}", html.encode(), "text/html; charset=utf-8", status)


def block(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def values(record):
    return {name: found.value for name, found in record.items()}


def cards(inside, count=6, tag="div"):
    return "".join(
        f'<{tag} class="card"><h2><a href="/x/{n}">Thing number {n}</a></h2>{inside}</{tag}>'
        for n in range(count)
    )


def test_a_marked_article_gives_every_field_and_its_source():
    markup = {
        "@type": "NewsArticle",
        "headline": "River talks",
        "author": [{"name": "Ann Lee"}, {"name": "By Bo Park"}],
        "datePublished": "2024-03-01T00:30:00+02:00",
        "articleSection": "Local",
        "image": {"url": "/a.jpg"},
    }
    record = read_article(page(f"<article><h1>River talks</h1>{STORY}</article>", block(markup)))
    assert record.pop("text").value.startswith("The council met")
    assert values(record) == {
        "title": "River talks",
        "author": ["Ann Lee", "Bo Park"],
        "published": datetime(2024, 2, 29, 22, 30, tzinfo=UTC),
        "published_on": date(2024, 3, 1),
        "language": "en",
        "section": "Local",
        "image": "http://daily.example/a.jpg",
    }
    assert {found.source for name, found in record.items() if name != "language"} == {"json-ld"}


@pytest.mark.parametrize(
    ("language", "byline"),
    [
        ("en", "<p>By Ann Lee and Bo Park | March 4, 2024</p>"),
        (
            "en",
            "<p>Updated May 9, 2024. Posted March 4, 2024 by <a>Ann Lee</a>, <a>Bo Park</a></p>",
        ),
        ("de", "<div>04.03.2024, 10:15 Uhr | Von Ann Lee und Bo Park</div>"),
        ("fr", "<p>Par Ann Lee et Bo Park</p><p>Publié le 4 mars 2024</p>"),
        (
            "en",
            '<p><b class="author">Ann Lee</b> <b class="author">Bo Park</b>'
            '<time datetime="2024-03-04">Monday</time></p>',
        ),
    ],
)
def test_an_article_without_markup_is_read_from_its_byline(language, byline):
    comments = '<div id="comments"><b class="author">Cy Twombly</b><time datetime="2024-06-01">'
    body = f'<h1 class="logo">Daily</h1><div><h2>River talks</h2>{byline}{STORY}</div>{comments}'
    record = values(
        read_article(page(body, "<title>River talks | Daily</title>", language=language))
    )
    assert (record["title"], record["author"]) == ("River talks", ["Ann Lee", "Bo Park"])
    assert record["published_on"] == date(2024, 3, 4)


def test_the_day_shown_to_readers_wins_over_a_stamp_in_utc():
    head = '<meta property="article:published_time" content="2024-03-05T02:00:00Z">'
    record = values(read_article(page(f"<h1>River talks</h1><p>March 4, 2024</p>{STORY}", head)))
    assert record["published_on"] == date(2024, 3, 4)
    assert record["published"] == datetime(2024, 3, 5, 2, tzinfo=UTC)


def test_a_datelines_time_may_be_in_its_tooltip():
    line = '<p><abbr title="2024-03-04T10:20:00+02:00">Published: Mon 4 March 2024</abbr></p>'
    record = values(read_article(page(f"<h1>River talks</h1>{line}{STORY}")))
    assert record["published"] == datetime(2024, 3, 4, 8, 20, tzinfo=UTC)


def test_an_ambiguous_date_and_a_commenter_are_left_out():
    comment = '<div class="comments"><p class="author">Cy Twombly</p></div>'
    record = read_article(page(f"<h1>River talks</h1><p>03/04/2024</p>{STORY}{comment}"))
    assert not record.keys() & {"published", "published_on", "author"}


@pytest.mark.parametrize(
    ("byline", "names"),
    [
        ("By Ann Lee, Staff Writer", ["Ann Lee"]),
        ("Von Dr. Anna von Berg, Berlin", ["Anna von Berg"]),
        ("Text: Loïc Le Brun | Fotos: Bo Park", ["Loïc Le Brun"]),
        ("Posted by ann on May 3, 2024", ["ann"]),
        ("Sam Davis, Jr. & Bo Park", ["Sam Davis Jr.", "Bo Park"]),
        ("https://social.example/ann", []),
        ("admin", []),
    ],
)
def test_a_byline_gives_only_names(byline, names):
    assert names_in(byline) == names


def test_a_marked_product_is_told_from_those_that_it_recommends():
    other = {"@type": "Product", "name": "Toaster", "offers": {"price": 5}}
    offer = {"price": "1.299", "priceCurrency": "EUR", "availability": "https://schema.org/SoldOut"}
    own = {"@type": "Product", "name": "Kettle", "sku": "K-1", "brand": {"name": "Acme"}}
    head = block([other, own | {"image": ["k.jpg"], "offers": offer}])
    assert values(read_product(page("<h1>Kettle</h1>", head, "/p/kettle", "de"))) == {
        "name": "Kettle",
        "price": Decimal("1.299"),
        "currency": "EUR",
        "sku": "K-1",
        "brand": "Acme",
        "availability": "OutOfStock",
        "image": "http://daily.example/p/k.jpg",
    }


@pytest.mark.parametrize(
    ("language", "details", "currency"),
    [
        ("en", '<p class="price"><del>$1,499.00</del> $1,299.00</p><p>SKU: K-100</p>', "USD"),
        ("de", "<p>UVP 1.499 €</p><p>1.299 € inkl. 19% MwSt.</p><p>Art.-Nr.: K-100</p>", "EUR"),
        (
            "en",
            "<p>Free delivery over £50</p><div class=price><b>£</b><b>1,299</b><sup>00</sup></div>"
            "<table><tr><th>Product code<td>K-100</table>",
            "GBP",
        ),
    ],
)
def test_a_product_without_markup_is_read_from_what_it_shows(language, details, currency):
    body = f"<main><h1>Kettle</h1>{details}{BUY}</main>" + cards("<p class=price>$5.00</p>")
    record = values(read_product(page(body, language=language)))
    assert (record["price"], record["currency"], record["sku"]) == (1299, currency, "K-100")
    assert record["availability"] == "InStock"


def test_the_address_selects_a_variant():
    offers = [{"price": n, "url": f"/p/kettle?variant={n}"} for n in (10, 20)]
    head = block({"@type": "Product", "name": "Kettle", "offers": offers})
    assert read_product(page("<h1>Kettle</h1>", head, "/p/kettle?variant=20"))["price"].value == 20


def test_a_price_on_request_is_missing_and_never_zero():
    head = block({"@type": "Product", "name": "Kettle", "offers": {"price": 0}})
    assert "price" not in read_product(page("<h1>Kettle</h1><p class=price>Call us</p>", head))


LISTED = [{"@type": "Product", "name": f"Thing {n}", "offers": {"price": n + 1}} for n in range(3)]
POSTS = [
    {"@type": "BlogPosting", "headline": f"Post {n}", "datePublished": "2024-03-04"} for n in "ab"
]
DATED = f'<time datetime="2024-03-04">March 4</time><p class="author">Ann Lee</p>{PROSE}'
OTHER_KINDS = {
    "news listing": page("<h1>Latest news</h1>" + cards(DATED, tag="article"), path="/news"),
    "short listing": page("<h1>Latest news</h1>" + cards(DATED, 2, "article"), path="/news"),
    "marked listing": page("<h1>Latest news</h1>" + cards(DATED), block(POSTS), "/blog"),
    "home": page(f"<h1>Welcome to our town</h1>{STORY}", path="/"),
    "tag": page(f"<h1>Rivers</h1>{STORY}", path="/tag/rivers/"),
    "category": page("<h1>Kettles</h1>" + cards(f"<p class=price>$5.00</p>{BUY}"), path="/kettles"),
    "marked category": page("<h1>Kettles</h1>" + cards("<p>$5.00</p>"), block(LISTED), "/kettles"),
    "basket": page(f"<h1>Your cart</h1><p class=price>$5.00</p>{BUY}", path="/cart"),
    "login": page(f"<h1>Members</h1><form><input type=password></form>{PROSE * 6}", path="/in"),
    "soft error": page(f"<h1>404 – Page not found</h1>{STORY}"),
    "error": page(f"<h1>River talks</h1>{DATED}{STORY}", status=500),
    "legal": page(f"<h1>Privacy policy</h1>{STORY}", path="/privacy"),
    "empty": page(""),
}


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_a_page_of_another_kind_gives_no_record(kind):
    assert read_article(OTHER_KINDS[kind]) is None
    assert read_product(OTHER_KINDS[kind]) is None


def test_a_product_is_no_article_however_long_its_description():
    product = page(f"<h1>Kettle</h1><p class=price>$20.00</p>{BUY}{STORY}")
    assert read_product(product) and read_article(product) is None


def test_a_review_that_quotes_a_price_is_no_product():
    head = block([{"@type": "Article", "datePublished": "2024-03-04"}, LISTED[0]])
    review = page(f"<h1>Thing 0 review</h1><p>Price: $20.00</p>{STORY}", head)
    assert read_article(review) and read_product(review) is None


@pytest.mark.parametrize("odd", [None, 5, [], {}, [[{"name": {}}]], "", "http://[", {"@id": 1}])
@pytest.mark.parametrize("kind", ["Product", "NewsArticle"])
def test_markup_of_any_shape_costs_only_its_own_fields(kind, odd):
    keys = ("author", "image", "offers", "sku", "brand", "datePublished", "url", "articleSection")
    head = block({"@type": kind, **dict.fromkeys(keys, odd)})
    if kind == "Product":
        record = read_product(page(f"<h1>Kettle</h1><p class=price>$20.00</p>{BUY}", head))
        assert record["price"].value == 20
    else:
        assert (
            read_article(page(f"<h1>River talks</h1>{STORY}", head))["title"].value == "River talks"
        )
