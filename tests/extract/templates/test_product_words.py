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


@pytest.mark.parametrize(
    ("attribute", "state"),
    [
        ("style='list-style: none'", "OutOfStock"),
        ("class='hidden md:block'", "OutOfStock"),
        ("style='display: none'", "InStock"),
        ("class=hide", "InStock"),
    ],
)
def test_a_remark_on_stock_counts_unless_it_is_hidden(attribute, state):
    assert product(f"<ul {attribute}><li>Out of stock</ul>")["availability"] == state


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


def price_of(html):
    head = "<html lang=en><title>Kettle</title><meta property=og:type content=product>"
    page = page_of(f"{head}<main><h1>Kettle</h1>{html}<p><button>Add to cart</button></main>")
    (row,) = rows(page, template="product")
    return row["price"]


@pytest.mark.parametrize(
    "other",
    [
        "<p>or 4 interest-free payments of <span class=price>$20.00</span></p>",
        "<p>Free shipping on orders $50+</p>",
        "<p>Join today and we will send you $15 for each friend</p>",
        "<p>Get a $25 gift card</p>",
        "<label><input type=checkbox> Add a lid <span class=price>$14.99</span></label>",
        "<div>Member price <span class=price>$70.00</span></div>",
        "<div class=price>$0.22/oz</div>",
        "<div class=price>Compare at $95.00</div>",
        "<div class=price>$160.00 value</div>",
        "<div class=price>Comp. value: $95.00</div>",
        "<div class=price>-$15.00</div>",
        "<div class=price>$1.20 / 100 g</div>",
        "<div class=price>7,95 € /mese</div>",
    ],
)
def test_an_amount_that_is_not_the_price(other):
    assert price_of(other) is None
    assert price_of(f"{other}<div>$80.00</div>") == 80


@pytest.mark.parametrize(
    "shown",
    [
        "<p>Regular price: <b>$80.00</b></p>",
        "<p class=price>Reg. $95.00</p><p>$80.00</p>",
        "<p>Retail price: $95.00</p><p>Our price: $80.00</p>",
        "<p><span>$100.00</span> <span>$80.00</span> <span>20% off</span></p>",
        "<p hidden><span class=price>$10.00</span></p><p>$80.00</p>",
        "<p class='hidden md:block price'>$80.00</p><p>$10.00</p>",
        "<button>Add to your bag now: $80.00</button>",
        "<p>$80.00 / 3 pack</p>",
        "<p>From $80 or $6.67/mo. for 12 mo. with our card</p>",
        "<a class=btn href=/checkout>Get it for $80.00</a>",
        "<div class=bundle><p class=price>$80.00</p></div>",
        "<div class=layout--withoutSidebar><p>$80.00</p></div>",
        "<div><a href=#more>Similar items</a><p>Boils a litre in a minute<p>$80.00</div>",
        "<div><h2>Other models</h2><p>It also comes in steel</div><p>$80.00</p>",
    ],
)
def test_the_price_that_a_buyer_pays(shown):
    assert price_of(shown) == 80


LID = "<p class=price>$15.00</p>"


@pytest.mark.parametrize(
    "other",
    [
        f"<a href=/lid>Lid {LID}</a>",
        f"<div><a href=/lid><img src=lid.jpg></a><a href=/lid>Lid</a>{LID}</div>",
        f"<div class=swiper><div><div>Lid {LID}</div></div></div>",
        f"<section><h2>Frequently bought together</h2><p>Kettle and lid</p>{LID}</section>",
        "".join(f"<div>Lid <p class=price>${n}.00</p></div>" for n in (15, 16, 17)),
    ],
)
def test_another_products_price_does_not_stand_in_for_a_missing_one(other):
    details = "<p>Boils fast</p>" * 15
    assert price_of(details + other) is None
    assert price_of(f"<p>$80.00</p>{details}{other}") == 80
    assert price_of(details + LID) == 15


@pytest.mark.parametrize(
    ("offers", "shown"),
    [
        ([{"price": 200000}], "<p>$2,000.00"),
        ([{"price": "2.000"}], "<p>$2,000.00"),
        ([{"price": 2500}], "<p><del>$2,500.00</del> $2,000.00"),
        ([{"price": 2500}], "<p><span class=old-price>$2,500.00</span> $2,000.00"),
        ([{"price": 2500}], "<p>Was $2,500.00, now $2,000.00"),
        ([{"price": 8000, "priceCurrency": "EUR"}], "<p>€2,000.00<p>8,000.00 AED"),
        ([{"price": 2000, "priceCurrency": "CAD"}], "<p>€1,300.00<p>$2,000.00"),
        ([{"price": "1666.67"}], "<p class=price>$2,000.00"),
        ([{"price": 900}], "<meta property=og:price:amount content=2000><p class=price>$2,000"),
        ([{"price": 2000}], "<meta property=og:price:amount content=900>"),
        ([{"price": 2000}], "<p class=price>$1,800.00"),
        ([{"lowPrice": 900, "highPrice": 2500}], "<p class=price>$2,000.00"),
        ([{"price": 900}, {"price": 2000}], "<p class=price>$2,000.00<p>Small: $900.00"),
        ([{"price": 900, "itemCondition": "UsedCondition"}, {"price": 2000}], ""),
        ([{"priceSpecification": [{"price": 9, "validForMemberTier": "A"}, {"price": 2000}]}], ""),
        ([{"price": 2500, "priceSpecification": {"price": 2000, "priceType": "SalePrice"}}], ""),
    ],
)
def test_markup_yields_only_where_the_page_shows_why(offers, shown):
    assert price_of(marked(*offers) + shown) == 2000
