"""The price that a page shows for its product, among old prices, savings and shipping costs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawl_assets.extract.convert import Locale, Unconvertible, to_money
from crawl_assets.extract.convert.money import find_amounts, prepare, read_amount
from crawl_assets.extract.templates.nearby import Line, Run, ancestors, hints, is_hidden
from crawl_assets.extract.templates.others import is_in_card, shelf_under, signs_of_another
from crawl_assets.extract.templates.view import View

PRICE_LINES = 120
NEAR_LINES = 15
MAX_LINE_CHARACTERS = 160

_PRICE_HINT = re.compile(r"price|preis|prix|precio|prezzo|preco|prijs|\bpris|cena|\bcost\b|fiyat")
_CURRENT_HINT = re.compile(
    r"\b(?:sale|special|final|current|now|our|new|offer|deal|actual|main|our\w+)\b"
)
_OLD_HINT = re.compile(
    r"\b(?:old\w*|was|strike\w*|crossed|line through|before|previous|original|compare|rrp|uvp|msrp"
    r"|list ?price|non ?sale|streich\w*|barre|ancien)\b"
)
_OTHER_HINT = re.compile(
    rf"{_OLD_HINT.pattern}|\b(?:sav(?:e|ings?)|(?<!price and )(?:shipping|delivery)|versand\w*"
    r"|livraison|spedizione|envio|install?ments?|monthly|per unit|ppu|ex ?(?:tax|vat)"
    r"|grundpreis|financ\w*|coupon|warranty|filter|subtotal|excl\w*)\b"
)
_OLD_BEFORE = re.compile(
    r"(?:\b(?:was|rrp|uvp|msrp|(?:list|old|previous) price|compare(?: at| to)?(?: price)?"
    r"|(?:comp\w*\.?|retail|total) value|statt|vorher|bisher|au lieu de|antes|consigliato"
    r"|conseillé)|原價|原价|定価|市價)\W{0,4}$",
    re.I,
)
_OTHER_BEFORE = re.compile(
    rf"{_OLD_BEFORE.pattern}|(?:\b(?:(?:members?'?|club) price|save|saving|spar\w+|estimate"
    r"|(?:pay|install?)ments? of|spend|up to|orders(?: of)?|worth|over|above|über"
    r"|gift wrap\w*|(?:protection|care) plan|warranty"
    r"|(?:ex(?:cl\w*)?\.?|without) (?:tax|vat|gst)"
    r"|shipping|delivery|postage|versand\w*|livraison|économi\w+|ahorr\w+"
    r"|envío|spedizione|risparmi\w*|доставка|скидка|экономия|\d+ ?x(?: de)?)"
    r"|(?<!\d)\+|\(|每期)\W{0,4}$",
    re.I,
)
_OTHER_AFTER = re.compile(
    r"\W{0,2}(?:/ ?(?:mo|m[eê]s|kg|(?:l|g|ml|(?:fl\.? ?)?oz)\b|мес"
    r"|\d++(?! ?-?(?:pack|pk|pcs|pieces?)\b))"
    r"|(?:per|a|pro|par|al) (?:month|monat|mois|mes)|mtl|off\b|rabatt"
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
    r"(?:price|preis|prix|precio|prezzo|preço|prijs|cena|цена|[價价]格?|가격|판매가"
    r"|^(?:(?:starting )?from|start(?:s|ing) at|ab|à partir de|desde|vanaf))\W*$",
    re.I,
)
_DIGIT = re.compile(r"\d")


class Price(NamedTuple):
    amount: Decimal
    currency: str | None
    raw: str
    score: float
    node: LexborNode
    is_usual: bool = False
    is_labelled: bool = False


def shown_prices(view: View, limit: int = PRICE_LINES) -> list[Price]:
    """The amounts near the heading that may be the product's price, likeliest first."""
    near: list[Price] = []
    far: list[Price] = []
    shelves: set[int] = set()
    previous = ""
    for position, line in enumerate(view.lines_after(limit)):
        if shelf := shelf_under(line):
            shelves.add(shelf.mem_id)
        prices = near if position < NEAR_LINES else far
        prices += _in_line(view, line, previous, position / 25, shelves)
        previous = line.text
        if any(price.score > 6 - position / 25 for price in near + far):
            break  # nothing further down can do better
    for position, line in enumerate(view.lines_before):
        far += _in_line(view, line, "", 1.5 + position / 4, set())
    return current_prices([*near, *_doubting_rows(far)])


def _doubting_rows(prices: list[Price]) -> Iterator[Price]:
    """Away from the heading, several amounts in like elements are a list of something else."""
    shapes = [tuple((n.tag, hints(n)) for n in ancestors(price.node, 3)) for price in prices]
    amounts = defaultdict(set)
    for shape, price in zip(shapes, prices, strict=True):
        amounts[shape].add(price.amount)
    for shape, price in zip(shapes, prices, strict=True):
        yield price._replace(score=price.score - 3 * (len(amounts[shape]) > 2))


def current_prices(prices: list[Price]) -> list[Price]:
    """Likeliest first, and without a usual price that has been lowered."""
    lowest = min((p.amount for p in prices if not p.is_usual and p.score >= 1.5), default=None)
    current = (
        p for p in prices if not (p.is_usual and lowest and p.amount / 10 < lowest < p.amount)
    )
    return sorted(current, key=lambda price: -price.score)


def old_amounts(view: View) -> set[Decimal]:
    """Those just below the heading that are crossed out, or called a former price."""
    texts = []
    for line in view.lines_after(20):
        branches = ((run, list(islice(view.branch(run.parent), 4))) for run in line.runs)
        texts.append(" ".join(run.text for run, branch in branches if _is_old(branch)))
        with suppress(Unconvertible):
            text = prepare(line.text[:MAX_LINE_CHARACTERS])
            for amount in find_amounts(text, view.locale):
                before = text[: amount.start]
                if _OLD_BEFORE.search(before) or _USUAL_BEFORE.search(before):
                    texts.append(text[amount.start : amount.end])
    amounts = set()
    for text in texts:
        with suppress(Unconvertible):
            amounts.add(to_money(text, view.locale)[0])
    return amounts


def _is_old(branch: list[LexborNode]) -> bool:
    return _is_struck(branch) or any(_OLD_HINT.search(hints(node)) for node in branch[:2])


def _in_line(
    view: View, line: Line, previous: str, distance: float, shelves: set[int]
) -> Iterator[Price]:
    for price in prices_in_line(line, previous, view.locale, view.branch):
        branch = list(islice(view.branch(price.node), 4))
        if is_in_card(view, price.node) or any(map(_is_extra, branch)):
            continue
        # An amount in a sentence is most often a condition or a reward.
        is_told = price.score <= 2 and not price.is_labelled and len(_WORD.findall(line.text)) > 4
        is_told = is_told and all(node.tag != "button" for node in branch)
        doubt = 1.5 * is_told + 3 * any(map(is_hidden, branch))
        doubt += (3 + distance) * signs_of_another(view, price.node, shelves)
        yield price._replace(score=price.score - distance - doubt)


def _is_extra(node: LexborNode) -> bool:
    return node.tag == "label" and node.css_first("input[type=checkbox]") is not None


def prices_in_line(
    line: Line,
    previous: str,
    locale: Locale,
    branch_of: Callable[[LexborNode], Iterator[LexborNode]],
) -> Iterator[Price]:
    """`branch_of` gives the elements around a node that may say what kind of amount it holds."""
    if len(line.text) > MAX_LINE_CHARACTERS or not _DIGIT.search(line.text):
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
        if text[: amount.start] in ("-", "−"):  # a discount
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
            prices.append(Price(value, currency, own, score, node, is_usual, is_labelled))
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
        is_cents = re.search(r"\d[.,]?$", last) and re.match(r"€?\d\d(?![\d.,%])", run.text)
        has_mark = last[-1:].isdigit() and re.match(r"[.,](?:\d\d|[-–]|$)", run.text)
        if has_mark or (is_cents and (not last[-1].isdigit() or run.text[0] == "€")):
            pieces[-1] = (last + run.text, pieces[-1][1])
        elif is_cents and not re.search(r"[.,]\d\d$", last):
            pieces[-1] = (last + ("," if "." in last[-4:] else ".") + run.text, pieces[-1][1])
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
