"""The offers in a product's markup, and the price that a buyer would pay."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from urllib.parse import parse_qsl

from crawl_assets.extract.convert import Unconvertible, to_money
from crawl_assets.extract.convert.currencies import currency_of
from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates.prices import Price, old_amounts, shown_prices
from crawl_assets.extract.templates.view import View

MAX_PRODUCTS = 200

PRICE_TAGS = ("product:sale_price:amount", "product:price:amount", "og:price:amount")
_CURRENCY_PATHS = ("priceCurrency", "priceSpecification.priceCurrency", "currency")
_CURRENCY_TAGS = ("product:price:currency", "og:price:currency", "product:sale_price:currency")


def read_price(view: View, things: list[Thing]) -> tuple[list[Thing], dict[str, Found | None]]:
    """The offers, with the one that the page is about first, and the price with its currency."""
    offers = offers_of(view, things)
    count = len(_every_offer(view, things))
    # A page may show its first variant until a script reads the address.
    if 1 < len(offers) == count:
        shown = [price.amount for price in shown_prices(view) if price.score >= 1]

        def rank(offer: Thing) -> tuple[int, bool]:
            amounts = {found.value for found, _ in _amounts(view, _marked(view, [offer]))}
            place = next((at for at, amount in enumerate(shown) if amount in amounts), len(shown))
            return place, bool(re.search("Used|Refurb|Damaged", str(offer.get("itemCondition"))))

        offers.sort(key=rank)
    return offers, _price(view, offers, count == 1)


def _every_offer(view: View, things: list[Thing]) -> list[Thing]:
    offers = [
        offer
        for thing in things
        for path in ("offers", "offers.offers", "offerDetails", "hasVariant.offers")
        for offer in view.structured_data.values(thing, path)
        if isinstance(offer, dict)
    ]
    offers += [thing for thing in things if "price" in thing]
    offers = list({id(offer): offer for offer in offers}.values())  # variants may share one
    if things and not offers and len(loose := view.structured_data.things("Offer")) == 1:
        return loose
    return offers[:MAX_PRODUCTS]


def offers_of(view: View, things: list[Thing]) -> list[Thing]:
    """Those for the variant that the address selects, or else all."""
    offers = _every_offer(view, things)
    if not (asked := set(parse_qsl(view.url.query))):
        return offers
    owners = variants_by_offer(view, things)

    def is_selected(offer: Thing) -> bool:
        about = [offer, *owners.get(id(offer), ())]
        queries = (parse_qsl(f.value.partition("?")[2]) for f in view.texts(about, "url", "@id"))
        codes = {found.value for found in view.texts(about, "sku")}
        return any(query and asked.issuperset(query) for query in queries) or any(
            value in codes for _, value in asked
        )

    return list(filter(is_selected, offers)) or offers


def variants_by_offer(view: View, things: list[Thing]) -> dict[int, list[Thing]]:
    values = view.structured_data.values
    variants = [*things, *(one for thing in things for one in values(thing, "hasVariant"))]
    return {
        id(offer): [variant]
        for variant in variants[:MAX_PRODUCTS]
        if isinstance(variant, dict)
        for offer in values(variant, "offers")
    }


def _price(view: View, offers: list[Thing], is_single: bool) -> dict[str, Found | None]:
    stated = view.texts(offers, *_CURRENCY_PATHS)
    stated += view.structured_data.meta(*_CURRENCY_TAGS)
    codes = (found._replace(value=currency_of(found.value, view.locale)) for found in stated)
    currency = next((found for found in codes if found.value), None)
    for found, code in _prices(view, offers, is_single):
        # What stands beside a shown amount is its currency, unless that is a sign that many share.
        if code and (currency is None or (not found.machine and not re.search(r"[$¥]", found.raw))):
            currency = (
                currency if currency and currency.value == code else found._replace(value=code)
            )
        return {"price": found, "currency": currency}
    return {}


def _prices(view: View, offers: list[Thing], is_single: bool) -> Iterator[tuple[Found, str | None]]:
    shown = shown_prices(view)
    stated = list(_amounts(view, _marked(view, offers)))
    # Tags for advertisers often hold the price before tax, which the page never shows.
    is_plain = bool(shown) and shown[0].score >= 4
    tagged = [
        (found, code)
        for found, code in _amounts(view, view.structured_data.meta(*PRICE_TAGS))
        if not is_plain or any(price.amount == found.value for price in shown)
    ]
    # Two witnesses against one. Among variants, each may speak of another.
    if is_plain and is_single and tagged and tagged[0][0].value == shown[0].amount:
        stated = [one for one in stated if one[0].value == shown[0].amount]
    stated += tagged
    if stated and shown and _corrects(view, shown, stated[0][0].value, offers, is_single):
        yield Found(shown[0].amount, "structure", shown[0].raw), shown[0].currency
    yield from stated
    # Where the markup's offer names no price, one far down the page is another product's.
    for price in shown:
        if price.score >= (2.5 if offers else 1):
            yield Found(price.amount, "structure", price.raw), price.currency


def _corrects(
    view: View, shown: list[Price], stated: Decimal, offers: list[Thing], is_single: bool
) -> bool:
    """Whether the page shows why its markup has another amount than a buyer pays."""
    best = shown[0]
    if best.score < 1.5:
        return False
    if currencies := {price.currency for price in shown if price.amount == stated}:
        # A currency switcher may convert the markup's code, and leave its amount.
        codes = {found.value for found in view.texts(offers, *_CURRENCY_PATHS)}
        return codes == {best.currency} and currencies.isdisjoint({best.currency, None})
    if stated == best.amount * 100 or stated * 1000 == best.amount:  # cents, or 2.449 for 2449
        return True
    if stated > best.amount:
        return stated in old_amounts(view)
    if is_single and best.score >= 4 and _adds_tax(stated, best.amount):
        return True
    highest = (found.value for found, _ in _amounts(view, view.texts(offers[:1], "highPrice")))
    return best.score >= 4 and best.amount <= next(highest, 0)  # one variant of a range


def _adds_tax(net: Decimal, gross: Decimal) -> bool:
    """Whether they differ, to the cent, by a whole percentage that is a usual rate of VAT."""
    return any(abs(net * (100 + rate) - gross * 100) < 1 for rate in range(5, 28))


def _marked(view: View, offers: list[Thing]) -> list[Found]:
    marked: list[Found] = []
    for offer in offers:
        current = [
            part
            for part in view.structured_data.values(offer, "priceSpecification")
            if isinstance(part, dict)
            and not re.search("List|Strike|MSRP", str(part.get("priceType")))
            and part.keys().isdisjoint(("validForMemberTier", "priceComponentType"))
        ]
        sales = [part for part in current if "SalePrice" in str(part.get("priceType"))]
        marked += view.texts([*sales, offer, *current], "price") + view.texts([offer], "lowPrice")
    return marked[:MAX_PRODUCTS]


def _amounts(view: View, marked: list[Found]) -> Iterator[tuple[Found, str | None]]:
    """Shops write 0 for "ask us"."""
    for found in marked:
        with suppress(Unconvertible):
            amount, code = to_money(found.value, replace(view.locale, machine=found.machine))
            if amount > 0:
                yield found._replace(value=amount), code
