"""The price that a page shows for its product, among old prices, savings and shipping costs."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawl_assets.extract.convert import Locale, Unconvertible, to_money
from crawl_assets.extract.convert.money import find_amounts, prepare, read_amount
from crawl_assets.extract.templates.nearby import Line, Run, hints
from crawl_assets.extract.templates.view import View, is_teaser
from crawl_assets.extract.text import element_beside

PRICE_LINES = 120

_PRICE_HINT = re.compile(r"price|preis|prix|precio|prezzo|preco|prijs|\bpris|cena|\bcost\b|fiyat")
_CURRENT_HINT = re.compile(
    r"\b(?:sale|special|final|current|now|our|new|offer|deal|actual|main|our\w+)\b"
)
_OTHER_HINT = re.compile(
    r"\b(?:old\w*|was|strike\w*|crossed|line through|before|previous|original|compare|rrp|uvp|msrp"
    r"|list ?price|non ?sale|sav(?:e|ings?)|(?<!price and )(?:shipping|delivery)|versand\w*"
    r"|install?ments?|monthly|per unit|ppu|ex ?(?:tax|vat)"
    r"|grundpreis|streich\w*|barre|ancien|financ\w*|coupon|warranty|filter|subtotal|excl\w*)\b"
)
_OTHER_BEFORE = re.compile(
    r"(?:\b(?:was|rrp|uvp|msrp|(?:list|old|previous|members?'?|club) price|save"
    r"|compare(?: at| to)?(?: price)?|(?:pay|install?)ments? of|spend|up to|orders(?: of)?|worth"
    r"|gift wrap\w*|(?:protection|care) plan|warranty"
    r"|saving|statt|vorher|bisher|spar\w+|over"
    r"|(?:ex(?:cl\w*)?\.?|without) (?:tax|vat|gst)"
    r"|above|über|shipping|delivery|postage|versand\w*|livraison"
    r"|économi\w+|au lieu de|antes|ahorr\w+"
    r"|envío|spedizione|risparmi\w*|consigliato|conseillé|доставка|скидка|экономия|\d+ ?x(?: de)?)"
    r"|(?<!\d)\+|\(|原價|原价|定価|市價)\W{0,4}$",
    re.I,
)
_OTHER_AFTER = re.compile(
    r"\W{0,2}(?:/ ?(?:mo|\d|kg|(?:l|g|ml|(?:fl\.? ?)?oz)\b|мес)|(?:per|a|pro|par|al) (?:month"
    r"|monat|mois|mes)|mtl|off\b|rabatt"
    r"|value\b|gift card|voucher|or more|cash ?back"
    r"|shipping|delivery|versand|discount|coupon|gutschein|de réduction|bez dph|ex(?:cl)?\.? vat)"
    r"(?! ?: ?\D{0,3}\d)",  # which would be the label of the next amount
    re.I,
)
# The price, unless a lower one is beside it.
_USUAL_BEFORE = re.compile(
    r"\b(?:(?:regular|retail|original|normal|standard) price|reg|orig(?:inally)?"
    r"|m\.?r\.?p)\W{0,4}$",
    re.I,
)
_PERCENT = re.compile(r"(\d\d?) ?%")
_WORD = re.compile(r"[^\W\d_]+")
_LABEL = re.compile(
    r"(?:price|preis|prix|precio|prezzo|preço|prijs|cena|цена|[價价]格?|가격|판매가)\W*$", re.I
)
_ON_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-]")
_DIGIT = re.compile(r"\d")


class Price(NamedTuple):
    amount: Decimal
    currency: str | None
    raw: str
    score: float
    node: LexborNode
    is_usual: bool = False


def shown_prices(view: View, limit: int = PRICE_LINES) -> list[Price]:
    """The amounts near the heading that may be the product's price, likeliest first."""
    prices: list[Price] = []
    previous = ""
    for position, line in enumerate(view.lines_after(limit)):
        prices += _in_line(view, line, previous, position / 25)
        previous = line.text
        if prices and max(price.score for price in prices) > 6 - position / 25:
            break  # nothing further down can do better
    for position, line in enumerate(view.lines_before[:6]):
        prices += _in_line(view, line, "", 1.5 + position / 4)
    return current_prices(prices)


def current_prices(prices: list[Price]) -> list[Price]:
    """Likeliest first, and without a usual price that has been lowered."""
    lowest = min((p.amount for p in prices if not p.is_usual and p.score >= 1.5), default=None)
    current = (
        p for p in prices if not (p.is_usual and lowest and p.amount / 10 < lowest < p.amount)
    )
    return sorted(current, key=lambda price: -price.score)


def struck_amounts(view: View) -> set[Decimal]:
    """Those just below the heading."""
    struck = set()
    for line in view.lines_after(20):
        runs = [run for run in line.runs if _is_struck(list(islice(view.branch(run.parent), 4)))]
        with suppress(Unconvertible):
            struck.add(to_money(" ".join(run.text for run in runs), view.locale)[0])
    return struck


def _in_line(view: View, line: Line, previous: str, distance: float) -> Iterator[Price]:
    for price in prices_in_line(line, previous, view.locale, view.branch):
        branch = list(islice(view.branch(price.node), 4))
        if is_in_card(view, price.node) or any(map(_is_extra, branch)):
            continue
        # An amount in a sentence is most often a condition or a reward.
        is_told = price.score <= 2 and len(_WORD.findall(line.text)) > 4
        is_told = is_told and all(node.tag != "button" for node in branch)
        doubt = 1.5 * is_told + 3 * any(map(_is_hidden, branch))
        yield price._replace(score=price.score - distance - doubt)


def _is_extra(node: LexborNode) -> bool:
    return node.tag == "label" and node.css_first("input[type=checkbox]") is not None


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    names = attributes.get("class") or ""
    is_named = not {"hidden", "d-none"}.isdisjoint(names.split()) and not _ON_WIDE.search(names)
    style = (attributes.get("style") or "").replace(" ", "")
    return is_named or "hidden" in attributes or "display:none" in style


def prices_in_line(
    line: Line,
    previous: str,
    locale: Locale,
    branch_of: Callable[[LexborNode], Iterator[LexborNode]],
) -> Iterator[Price]:
    """`branch_of` gives the elements around a node that may say what kind of amount it holds."""
    if len(line.text) > 160 or not _DIGIT.search(line.text):
        return
    try:
        pieces = [(prepare(text), run) for text, run in _with_cents_joined(line.runs)]
        text = " ".join(piece for piece, _ in pieces)
        amounts = find_amounts(text, locale)
    except Unconvertible:
        return
    prices = []
    for amount in amounts:
        node = _node_at(pieces, amount.digits.start())
        branch = list(islice(branch_of(node), 4))
        words = " ".join(map(hints, branch))
        before = text[: amount.start] or (previous[-30:] if len(previous) < 30 else "")
        is_named, is_labelled = bool(_PRICE_HINT.search(words)), bool(_LABEL.search(before))
        is_alone = amount.end - amount.start >= len(text) - 2
        if not amount.signs and not (is_alone and _PRICE_HINT.search(hints(node))):
            continue
        if _OTHER_BEFORE.search(before) or _OTHER_AFTER.match(text, amount.end):
            continue
        if _is_struck(branch) or _OTHER_HINT.search(" ".join(map(hints, branch[:2]))):
            continue
        try:
            own = text[amount.start : amount.end]
            value, currency = read_amount(own, find_amounts(own, locale)[0], locale)
        except Unconvertible:
            continue
        score = 2.5 * is_named + is_labelled + (len(text) < 30) + bool(amount.signs)
        score += 0.7 * bool(_CURRENT_HINT.search(words)) - 2 * bool(_OTHER_HINT.search(words))
        score -= 0.6 * ("regular" in hints(node))  # the old price, if another is beside it
        if value > 0:
            is_usual = bool(_USUAL_BEFORE.search(before))
            prices.append(Price(value, currency, own, score, node, is_usual))
    if len(prices) == 2 and (percent := _PERCENT.search(text)):
        low, high = sorted(prices, key=lambda price: price.amount)
        if abs(100 - 100 * low.amount / high.amount - int(percent[1])) < 1:
            prices = [low]
    yield from prices


def _with_cents_joined(runs: list[Run]) -> list[tuple[str, Run]]:
    """Shops set the cents in an element of their own, often with no mark before them."""
    pieces: list[tuple[str, Run]] = []
    for run in runs:
        last = pieces[-1][0] if pieces else ""
        if last[-1:].isdigit() and re.match(r"[.,](?:\d\d|[-–]|$)", run.text):
            pieces[-1] = (last + run.text, pieces[-1][1])
        elif re.search(r"\d[.,]?$", last) and re.match(r"€?\d\d(?![\d.,%])", run.text):
            is_marked = not last[-1].isdigit() or run.text[0] == "€"
            if is_marked or not re.search(r"[.,]\d\d$", last):
                mark = "" if is_marked else "," if "." in last[-4:] else "."
                pieces[-1] = (last + mark + run.text, pieces[-1][1])
            else:
                pieces.append((run.text, run))
        else:
            pieces.append((run.text, run))
    return pieces


def _node_at(pieces: list[tuple[str, Run]], offset: int) -> LexborNode:
    for text, run in pieces:
        offset -= len(text) + 1
        if offset < 0:
            return run.parent
    return pieces[-1][1].parent


def _is_struck(branch: list[LexborNode]) -> bool:
    return any(
        node.tag in ("del", "s", "strike") or "line-through" in (node.attributes.get("style") or "")
        for node in branch
    )


def is_in_card(view: View, node: LexborNode) -> bool:
    """Whether the node is in one of a row of like boxes, each of which links to a product."""
    for around in islice(view.branch(node), 8):
        link = _card_link(around)
        if link is None:
            continue
        if is_teaser(around):  # which may be the only one
            return True
        kind = (around.tag, hints(around).split()[:1])
        for neighbour in (element_beside(around, "next"), element_beside(around, "prev")):
            if neighbour is None or (neighbour.tag, hints(neighbour).split()[:1]) != kind:
                continue
            is_like = _outline(neighbour) == _outline(around) and _DIGIT.search(neighbour.text())
            if is_like and _card_link(neighbour) not in (None, link):
                return True
    return False


def _card_link(node: LexborNode) -> str | None:
    link = node if node.tag == "a" else node.css_first("a[href]")
    href = (link.attributes.get("href") or "") if link else ""
    return href if href and not href.startswith(("#", "javascript:")) else None


def _outline(node: LexborNode) -> list[str | None]:
    return [child.tag for child in islice(node.iter(), 2)]
