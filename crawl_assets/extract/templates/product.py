"""The `product` template."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode

from crawl_assets.extract.lists.repeats import layout_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates import kinds
from crawl_assets.extract.templates.codes import read_sku, shown_code, trade_codes
from crawl_assets.extract.templates.offers import (
    MAX_PRODUCTS,
    PRICE_TAGS,
    offers_of,
    read_price,
    variants_by_offer,
)
from crawl_assets.extract.templates.prices import PRICE_LINES, shown_prices
from crawl_assets.extract.templates.stock import buy_control, read_availability, shown_availability
from crawl_assets.extract.templates.titles import plain
from crawl_assets.extract.templates.view import MAX_LINES, View, view_of
from crawl_assets.web.urls import join_url

_PRODUCT_CLASSES = {"single-product", "catalog-product-view", "template-product", "product-page"}
_BRAND = re.compile(
    r"(?:brand|manufacturer|marke|hersteller|marque|marca|merk|marka|značka|producent|бренд"
    r"|производитель|品牌|ブランド|브랜드)\s?[:：]\s?(\S.{0,39})$",
    re.I,
)


def read_product(page: Page) -> dict[str, Found] | None:
    """The fields that the page has, or None if it is not the page of one product."""
    if not kinds.is_readable(page):
        return None
    view = view_of(page)
    if not is_product(view):
        return None
    things = _own_products(view)
    offers, price = read_price(view, things)
    variant = variants_by_offer(view, things).get(id(offers[0]), []) if offers else []
    coded = variant if view.url.query and view.texts(variant, "sku") else things
    fields = {
        "name": next(iter(view.texts(things, "name")), view.title.found),
        **price,
        "sku": read_sku(view, coded, offers),
        "brand": next(_brands(view, things), None),
        "availability": read_availability(view, offers),
        "image": view.image(things),
    }
    return {name: found for name, found in fields.items() if found}


def is_product(view: View) -> bool:
    if kinds.is_utility(view):
        return False
    things = _own_products(view)
    offers, articles = offers_of(view, things), view.structured_data.things("Article")
    kind = view.meta("og:type").lower()
    is_declared = kind in ("product", "og:product", "product.item")
    is_declared = is_declared or bool(view.body_classes & _PRODUCT_CLASSES)
    is_written = bool(articles) or "single-post" in view.body_classes
    if offers and not view.texts(articles, "datePublished"):
        is_written = False
    if is_written and not is_declared:
        # A review describes a product, and may quote offers, but does not sell it.
        return bool(offers and buy_control(view))
    is_aside = kinds.is_at_home(view) or kinds.is_declared_listing(view)
    if things:
        is_range = bool(offers) and all("AggregateOffer" in offer["@type"] for offer in offers)
        if is_aside and (is_range or not offers):
            return False
        if offers and not is_range:
            return True
        is_named = view.texts(things, "sku", "gtin13", "mpn", "brand")
        if (offers or kind != "article") and (is_named or not _has_cards(view)):
            is_described = bool(offers or is_named or view.texts(things, "image"))
            return is_described or _looks_like_product(view, is_declared=True)
    if is_aside and not kinds.is_at_home(view):
        return False
    if is_declared and view.structured_data.meta(*PRICE_TAGS):
        return True
    if kind == "article" and view.meta("article:published_time") and not is_declared:
        return False
    return view.title.found is not None and _looks_like_product(view, is_declared=is_declared)


def _has_cards(view: View) -> bool:
    """Whether the page shows prices, but only those of other products."""
    return not shown_prices(view) and len(view.tree.css("[class*=price i]")) > 8


def _looks_like_product(view: View, *, is_declared: bool) -> bool:
    """Without markup, a product has a price of its own and some sign of being for sale."""
    can_buy = buy_control(view) is not None
    prices = shown_prices(view, PRICE_LINES if can_buy or is_declared else 30)
    best = prices[0].score if prices else -10
    if best < 1:
        if is_declared and can_buy:  # a script fills in its price
            return not _lists_prices(view)
        is_offered = can_buy or is_declared or bool(shown_availability(view, 25))
        code = shown_code(view, MAX_LINES if is_offered else 5)
        # Any page may have an advertisement's number, or a code for the site's search box.
        if not code or (not is_offered and code.raw.lower().startswith(("ad", "web"))):
            return False
        return not _lists_prices(view)
    if not is_declared and _lists_prices(view, prices[0].node):
        return False
    if kinds.is_at_home(view):
        return can_buy and best >= 3 and view.title.heading is not None
    if can_buy or is_declared:
        return True
    return best >= 1.5 and bool(
        shown_code(view) or shown_availability(view) or any(trade_codes(view))
    )


def _lists_prices(view: View, price: LexborNode | None = None) -> bool:
    """Whether the price is that of one record in a list, or the page little else than the list."""
    repeat = layout_of(view.tree).repeat
    if not repeat or not repeat.is_priced or repeat.is_table:
        return False
    if price is None:
        return repeat.share > 0.4
    around = {node.mem_id for node in view.branch(price)}
    # A product's variants have neither pages nor headings of their own.
    own = (
        "a[href*='/'], h2, h3, h4" if repeat.share > 0.4 and repeat.records[1:] else "a[href*='/']"
    )
    return any(nodes[0].mem_id in around and nodes[0].css_first(own) for nodes in repeat.records)


def _own_products(view: View) -> list[Thing]:
    """The nodes for the page's own product, and not for those that it lists or recommends."""
    products = view.structured_data.things("Product")[:MAX_PRODUCTS]
    if not products:
        others = view.structured_data.things("Book", "SoftwareApplication", "VideoGame", "Movie")
        products = [thing for thing in others[:MAX_PRODUCTS] if "offers" in thing]
    scores = [_likeness(view, thing) for thing in products]
    best = max(scores, default=0)
    if best >= 0.6:
        return [
            thing for thing, score in zip(products, scores, strict=True) if score >= best - 0.05
        ]
    names = {plain(found.value) for found in view.texts(products, "name")}
    is_listed = any(
        view.structured_data.values(thing, "itemListElement")
        for thing in view.structured_data.things("ItemList")
    )
    return products if (len(names) <= 1 or len(products) == 1) and not is_listed else []


def _likeness(view: View, thing: Thing) -> float:
    words = set(re.findall(r"\w+", view.title.text.casefold()))
    likeness = 0.0
    for found in view.structured_data.texts(thing, "name")[:3]:
        own = set(re.findall(r"\w+", found.value[:400].casefold()))
        shared = len(words & own)
        likeness = max(likeness, 2 * shared / (len(words) + len(own) or 1))
    for found in view.structured_data.texts(thing, "url")[:1]:
        if url := join_url(view.base_url, found.value):
            if urlsplit(url)[2:4] == view.url[2:4] and "#" not in found.value:
                return max(likeness, 0.6) + 0.04
            if urlsplit(url).path != view.url.path and likeness < 1:
                return likeness / 2  # it has a page of its own
    return likeness


def _brands(view: View, things: list[Thing]) -> Iterator[Found]:
    marked = view.texts(things, "brand", "manufacturer")
    marked += view.structured_data.meta("product:brand", "og:brand")
    yield from (found for found in marked if not found.value.startswith("http"))
    previous = ""
    for line in view.lines_after(150):
        if len(line.text) < 60:
            match = _BRAND.match(line.text) or _BRAND.match(
                f"{previous.rstrip(':： ')}: {line.text}"
            )
            if match:
                yield Found(match[1], "structure", match[0])
        previous = line.text[:30]
