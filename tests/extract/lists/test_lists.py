import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.support.listing import NAMES, card, detail, framed, teasers
from tests.support.reading import ARTICLE, SITE, followed, page_of, read, rows

CARDS = "".join(map(card, range(4)))


def column(page, name, **item):
    return [row[name] for row in rows(page, each="auto", **item)]


def test_cards_give_the_templates_fields_and_the_frame_gives_none():
    found = rows(framed(CARDS), each="auto", template="product")
    assert [row["name"] for row in found] == NAMES[:4]
    assert [row["availability"] for row in found] == ["InStock", "OutOfStock", "InStock", "InStock"]
    first = found[0]
    assert (first["price"], first["currency"]) == (Decimal("10.5"), "GBP")
    assert (first["_key"], first["image"]) == (f"{SITE}/p/0", f"{SITE}/i/0.jpg")
    assert json.loads(first["_found_by"])["price"] == "auto"


def test_other_values_go_by_their_label_and_a_selector_still_works():
    fields = {"weight": {"type": "integer"}, "was": "del", "price": {}}
    first = rows(framed(CARDS), each="auto", fields=fields)[0]
    assert (first["weight"], first["was"], first["price"]) == (100, "£99.00", Decimal("10.5"))
    assert json.loads(column(framed(CARDS), "other")[1]) == {"weight": "200"}


@pytest.mark.parametrize(
    ("main", "count"),
    [
        (f"<div class=row>{card(0)}{card(1)}</div><div class=row>{card(2)}{card(3)}</div>", 4),
        (CARDS + "<div class=card><p>Join our club today</p></div>", 4),
        (CARDS + CARDS, 4),
        (card(0), 1),
    ],
    ids=["a grid", "an advertisement", "a carousel's copies", "a last page"],
)
def test_layouts(main, count):
    assert column(framed(main), "title") == NAMES[:count]


@pytest.mark.parametrize(
    "page",
    [framed("<p>Nothing here.</p>"), detail(5).replace("</main>", f"<div>{CARDS}</div>"), ARTICLE],
    ids=["only a frame", "a product and others", "an article"],
)
def test_pages_with_no_list_of_their_own(page):
    assert column(page, "title") == []


def test_a_post_may_be_spread_over_elements_and_is_no_product():
    posts = "".join(
        f"<h2><a href=/{n}>The story of day {n}</a></h2><p>By Ann Lee · <b>{n} days ago</b>"
        for n in range(1, 5)
    )
    page = page_of(framed(f"<div>{posts}</div>"), fetched_at=datetime(2024, 3, 9, tzinfo=UTC))
    second = rows(page, each="auto", template="article")[1]
    assert (second["author"], second["published_on"]) == (["Ann Lee"], date(2024, 3, 7))
    assert column(page, "name", template="product") == []


def test_two_unmarked_prices_give_none():
    assert set(
        column(framed(CARDS.replace("del>", "span>").replace(" class=price", "")), "price")
    ) == {None}


def test_a_tables_cells_go_by_their_headings_through_spans():
    table = """<table><tr><th>Country<th>City<th>People (2020)
        <tr><td rowspan=2>France<td>Paris<td>2,100,000<tr class=odd><td>Lyon<td>520,000
        <tr><td>Peru<td>Lima<td>9,700,000<tfoot><tr><td>All<td><td>12,320,000</table>"""
    fields = {"country": {}, "city": {}, "people_2020": {"type": "integer"}}
    found = rows(framed(table), each="auto", fields=fields)
    assert [[row[name] for name in fields] for row in found] == [
        ["France", "Paris", 2_100_000],
        ["France", "Lyon", 520_000],
        ["Peru", "Lima", 9_700_000],
    ]


def test_json_is_a_source_in_a_page_or_by_itself():
    products = [
        {"name": name, "url": f"/{name[0]}", "price": {"amount": 1.299}} for name in NAMES[:3]
    ]
    menu = [{"title": f"Menu {n}", "url": f"/m{n}", "image": "/m.png"} for n in range(9)]
    state = json.dumps({"props": {"menu": menu, "results": products}})
    for page in (f"<div id=app></div><script>window.S = {state}</script>", {"data": products}):
        assert column(page_of(page), "name", template="product") == NAMES[:3]
        assert column(page_of(page), "price") == [Decimal("1.299")] * 3


def test_a_price_that_may_be_in_cents_is_left_out():
    products = [{"title": name, "price": 1999, "compare_at_price": 2999} for name in NAMES[:3]]
    assert column(page_of({"products": products}), "price") == [None] * 3


def test_rules_with_no_selector_follow_the_records_and_the_next_page():
    page = page_of(framed(f"{CARDS}<a rel=next href=/shop?page=2>Next</a>"), "/shop")
    reading = read(page, follow=[{"each": "auto"}, {"pagination": True}])
    assert followed(reading) == ["/p/0", "/p/1", "/p/2", "/p/3", "/shop?page=2"]


def test_every_section_of_like_records_is_read_in_the_pages_order():
    page = teasers("lead", [0, 1]) + teasers("story", range(2, 9)) + teasers("pick", [3, 9, 10])
    page += teasers("partner", [20, 21], folder="offers")
    assert column(framed(page), "title") == [f"Day {n} at the lock" for n in range(11)]


def test_a_count_of_views_is_a_value():
    page = teasers("story", range(5)).replace("</h3>", "</h3><p class=views>7</p>")
    assert column(framed(page), "views", fields={"views": {"type": "integer"}}) == [7] * 5


@pytest.mark.parametrize("as_elements", [False, True])
def test_data_that_next_js_streams_is_a_source(as_elements):
    products = [
        {"name": name, "price": f"$${n + 10}.50", "href": f"/p/{n}", "summary": "$undefined"}
        for n, name in enumerate(NAMES[:3])
    ]
    products[0]["summary"] = "$a"
    cards = [["$", "$L1", str(n), {"product": one}] for n, one in enumerate(products)]
    shown = {"children": [["$", "ul", None, {"children": cards}]]}
    row = json.dumps(["$", "main", None, shown if as_elements else {"products": products}])
    stream = f'1:I[7,[],""]\n:HL["/a.css"]\na:T9,Café\nlidb:["$b"]\n0:{row}\n'
    pieces = (json.dumps([1, stream[at : at + 70]]) for at in range(0, len(stream), 70))
    page = framed("".join(f"<script>self.__next_f.push({piece})</script>" for piece in pieces))
    found = rows(page, each="auto")
    assert [(one["title"], one["price"]) for one in found] == [
        (name, Decimal(f"{n + 10}.5")) for n, name in enumerate(NAMES[:3])
    ]
    assert [one["description"] and one["description"].split() for one in found] == [
        ["Café", "lid"], None, None,
    ]  # fmt: skip
