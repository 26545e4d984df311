import json
from decimal import Decimal

import pytest

from crawl_assets.extract.templates.stock_words import state_in_words
from tests.support.listing import card, framed
from tests.support.reading import page_of, rows, value_of

SAID = {
    "OutOfStock": "0 in stock|No longer in stock|Pas en stock|Niet meer op voorraad|In stock: 0"
    "|In stock (0 available)|Not currently in stock|Nicht mehr auf Lager|0 Stück auf Lager|Stock: 0"
    "|Plus en stock|Нет в наличии|Není skladem|Ikke på lager|This item isn't available|0 left"
    "|No disponible|Out of stock. Email me when back in stock|In stock: No|Derzeit nicht lieferbar",
    "InStock": "10 in stock|In stock (20 available)|Only 3 left|Plus de 10 en stock|Available"
    "|No minimum order, in stock|Stock: 100|Auf Lager",
    "PreOrder": "Pre-order now|Available for pre-order",
    None: "Back in stock soon|Notify me when in stock|Almost sold out|Never out of stock"
    "|Available in 3 colours|Gift wrap not available|In stock / Out of stock|2 days left",
}


@pytest.mark.parametrize("state", SAID)
def test_what_words_say_of_stock(state):
    texts = SAID[state].split("|")
    assert {text: state_in_words(text) for text in texts} == dict.fromkeys(texts, state)


def product(more, url="/kettle", price="£5.00"):
    page = framed(f"<p class=price>{price}</p>{more}<button>Add to basket</button>", "Kettle")
    (row,) = rows(page_of(page, url), template="product")
    return row


@pytest.mark.parametrize(
    ("shown", "sku"),
    [
        ("<table><tr><th>UPC<td>a897fe39b1053632</table>", "a897fe39b1053632"),
        ("<p>ISBN-13: 978-0-14-032872-1", "978-0-14-032872-1"),
        ("<p>SKU: woo-cap</p>", "woo-cap"),
        ("<p>SKU: N/A</p>", None),
        ("<p>EAN 4006381333931<p>SKU: K-12", "K-12"),
        ("<dl><dt>SKU:<dd></dl><input type=hidden name=product_id value=266>", None),
    ],
)
def test_a_trade_code_serves_where_the_shop_shows_none_of_its_own(shown, sku):
    assert product(shown)["sku"] == sku


@pytest.mark.parametrize("price", ["<span>$</span>24<sup>95</sup>", "$24.<sup>95</sup>"])
def test_raised_cents(price):
    assert product("", price=price)["price"] == Decimal("24.95")
    assert value_of(f"<html lang=en-US><p>{price}", css="p", type="money") == Decimal("24.95")
    cards = "".join(card(n).replace(f"£{n + 10}.50", price) for n in range(3))
    assert rows(framed(cards), each="auto")[0]["price"] == Decimal("24.95")


def test_badges_that_a_theme_always_holds_say_nothing():
    badges = "<p><span class=badge>Sale</span> <span class=badge>Sold out</span></p>"
    assert product(badges)["availability"] == "InStock"


@pytest.mark.parametrize("query", ["?size=l&utm_source=x", "?variant=K-L"])
def test_the_address_selects_a_variant(query):
    variants = [
        {"@type": "Product", "name": f"Kettle, {size}", "sku": f"K-{size.upper()}"}
        | {"offers": {"url": f"/kettle?size={size}", "price": price, "availability": state}}
        for size, price, state in (("s", 5, "InStock"), ("l", 8, "OutOfStock"))
    ]
    group = json.dumps({"@type": "ProductGroup", "name": "Kettle", "hasVariant": variants})
    row = product(f"<script type=application/ld+json>{group}</script>", f"/kettle{query}")
    assert (row["sku"], row["price"], row["availability"]) == ("K-L", 8, "OutOfStock")


def test_a_pages_own_code_makes_no_product():
    assert rows(framed("<p>Webcode: 01040154</p>", "Closed season"), template="product") == []


def test_a_listing_of_one_is_no_product():
    assert rows(framed(card(0), "Kettles"), template="product") == []


def marked(*offers):
    product = {"@type": "Product", "name": "Kettle", "offers": list(offers)}
    return f"<script type=application/ld+json>{json.dumps(product)}</script>"


def test_the_variant_that_is_shown_gives_the_price_and_the_code():
    row = product(marked({"price": 8, "sku": "K-L"}, {"price": 5, "sku": "K-S"}))
    assert (row["price"], row["sku"]) == (5, "K-S")


def test_one_variant_in_stock_is_enough_in_a_table():
    table = "<table><tr><td>S<td>Out of stock<tr><td>L<td>In stock</table>"
    assert product(table)["availability"] == "InStock"
