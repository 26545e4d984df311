"""What each record of a list says, with the parts of all its records aligned."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from selectolax.lexbor import LexborNode

from crawl_assets.extract.convert import Locale, Unconvertible, to_date
from crawl_assets.extract.lists.card import Card, named_values
from crawl_assets.extract.lists.entry import ROLE_OF, Entry
from crawl_assets.extract.lists.tables import named_cells
from crawl_assets.extract.lists.titles import Title, aligned_titles, title_and_link
from crawl_assets.extract.templates.codes import labelled_code
from crawl_assets.extract.templates.nearby import Line, hints
from crawl_assets.extract.templates.prices import Price, current_prices, prices_in_line
from crawl_assets.extract.templates.stock_words import is_buy, state_in_words
from crawl_assets.extract.text import Machine, node_text, stamp_of

_BY = re.compile(r"(?:(?:posted|written) )?(?:by|von|par|por|door):? (?=(?-i:[^\W\d_a-z]))", re.I)
_DATE_WORDS = re.compile(
    r"\w\W+(?:19|20)\d\d|\d[-./]\d|\bago\b|\bvor \d|il y a|hace|yesterday|today"
)
_AGE = re.compile(r"[^\W\d]{2}|\d[smhdwy]\b")
_SIGNED_AMOUNT = re.compile(r"[$€£¥₹₩] ?\d|\d ?[$€£¥₹₩]")
_DECORATION = re.compile(r"icon|sprite|spacer|pixel|blank|placeholder|avatar|badge|\.svg", re.I)


def read_cards(records: list[list[LexborNode]], locale: Locale) -> list[Entry]:
    cards = [Card(nodes) for nodes in records]
    # What most records repeat, such as "Read more" or a link to the basket, tells none apart.
    most = max(len(cards) * 0.6, 1)
    texts = Counter(text for card in cards for text in {line.text for line in card.lines})
    hrefs = Counter(href for card in cards for href in {href for _, href in card.links})
    common = {text for text, count in (texts + hrefs).items() if count > most}
    entries = []
    rows = named_cells([nodes[0] for nodes in records])
    for card, cells, best in zip(cards, rows, aligned_titles(cards, common), strict=True):
        entry = Entry(card.nodes[0], is_row=bool(cells))
        if cells:
            entry.named = {name: text for name, cell in cells.items() if (text := _value(cell))}
        else:
            entry.named = named_values(card)
        roles = _roles(card, best, entry, common, locale)
        entry.roles = {role: value for role, value in roles.items() if value}
        if not cells:
            entry.named = {n: t for n, t in entry.named.items() if not _is_said(n, t, entry)}
        entries.append(entry)
    return entries


def _value(cell: LexborNode) -> str:
    """An age such as `3 min.` is another on each crawl, so the time behind it is taken."""
    text = node_text(cell)
    if len(text) < 30 and not re.search(r"\d{4}", text):
        for node in cell.css("time, [title]")[:3]:
            if (stamp := stamp_of(node)) and node_text(node) == text and _AGE.search(text):
                return stamp
    return text


def _roles(
    card: Card, best: Title | None, entry: Entry, common: set[str], locale: Locale
) -> dict[str, object]:
    named, is_row = entry.named, entry.is_row
    given = {ROLE_OF[name]: text for name, text in reversed(named.items()) if name in ROLE_OF}
    for name, text in named.items() if is_row else ():
        if "price" in name.split("_"):
            given.setdefault("price", text)
        elif code := labelled_code(f"{name.replace('_', ' ')}: {text[:50]}"):
            given.setdefault("sku", code.value)
    title, link = title_and_link(card, best, common, is_row)
    if not link and not is_row and len(title) > 50 and not card.css("h1, h2, h3, h4, h5, h6"):
        title = ""  # a quotation or a remark, which is its description
    title = given.get("title", title) if is_row else title.removeprefix("Title: ")
    rest = [line for line in card.lines if line.text not in title]
    price = _price(card, rest, title, locale) if not is_row or "price" in given else None
    prose = [_prose(line) for line in rest if len(line.text) > 50 and line.text not in common]
    others = [*filter(None, [title, price and price.raw.strip("$£€ ")])]
    prose = [text for text in prose if not is_row and not any(one in text for one in others)]
    codes = (labelled_code(line.text) for line in rest if len(line.text) < 100)
    return {
        "title": title,
        "link": link,
        "description": given.get("description") or max(prose, key=len, default=None),
        "date": _date(card, rest, locale) if not is_row or "date" in given else None,
        "author": _author(card, rest, given),
        "price": price and price.amount,
        "currency": price and price.currency,
        "availability": _availability(card, rest) if price or "availability" in given else None,
        "image": _image(card),
        "sku": next((found.value for found in codes if found), given.get("sku")),
        "brand": given.get("brand"),
        "section": given.get("section"),
    }


def _prose(line: Line) -> str:
    """Without what only follows it on its line, as a quotation's author may."""
    own = node_text(max(line.runs, key=lambda run: len(run.text)).parent, 50)
    return own if len(line.text) / 2 < len(own) < len(line.text) else line.text


def _price(card: Card, rest: list[Line], title: str, locale: Locale) -> Price | None:
    prices: list[Price] = []
    previous = ""
    for line in rest:
        found = prices_in_line(line, previous, locale, card.branch)
        prices += (p for p in found if p.score >= 2 or (p.score >= 1 and p.raw not in title))
        previous = line.text
    prices = current_prices([p for p in prices if not re.search("salary|pay\\b", hints(p.node))])
    rivals = {price.amount for price in prices if price.score > prices[0].score - 0.5}
    return prices[0] if len(rivals) == 1 else None


def _date(card: Card, rest: list[Line], locale: Locale) -> str | None:
    stated = (Machine(node.attributes.get("datetime") or "") for node in card.css("time")[:3])
    shown = (
        text
        for line in rest
        for text in (*(run.text for run in line.runs), line.text)
        if len(text) < 60 and _DATE_WORDS.search(text.lower())
    )
    for text in (*stated, *islice(shown, 8)):
        with suppress(Unconvertible):
            to_date(text, replace(locale, machine=isinstance(text, Machine)))
            return text
    return None


def _author(card: Card, rest: list[Line], given: dict[str, str]) -> str | None:
    marked = (node_text(node) for node in card.css("[rel~=author], [itemprop=author]")[:1])
    signed = (
        run.text if len(run.text) > by.end() else next(iter(line.runs[place + 1 :]), run).text
        for line in rest
        for place, run in enumerate(line.runs)
        if len(line.text) < 100 and (by := _BY.match(f"{run.text} A"))
    )
    for text in (*marked, given.get("author", ""), *signed):
        name = re.split(r" [|•·–»-] | on(?: |$)", _BY.sub("", text, 1))[0].strip(" ,|•·")
        if 2 < len(name) < 60 and not re.search(r"\d", name) and not name.islower():
            return name
    return None


def _availability(card: Card, rest: list[Line]) -> str | None:
    states = {state_in_words(line.text) for line in rest if len(line.text) < 50} - {None}
    for node in card.css(":is(button, input[type=submit], a[class*=cart])")[:10]:
        is_off = "disabled" in node.attributes or "disabled" in hints(node)
        if not is_off and is_buy(node.attributes.get("value") or node_text(node)):
            states.add("InStock")
    return states.pop() if len(states) == 1 else None


def _image(card: Card) -> str | None:
    for node in card.css("img")[:6]:
        get = node.attributes.get
        sources = (get(name) or "" for name in ("data-src", "data-lazy-src", "src", "srcset"))
        for source in (one.strip().partition(" ")[0].rstrip(",") for one in sources):
            if source and not source.startswith("data:") and not _DECORATION.search(source[-80:]):
                return source
    return None


def _is_said(name: str, text: str, entry: Entry) -> bool:
    """A value that only says again what a role says is no further column."""
    roles = entry.roles
    if ROLE_OF.get(name) == "price":
        # An amount that was passed over is an old price or one of a range. `POA` is worth telling.
        return "price" not in roles and bool(_SIGNED_AMOUNT.search(text))
    says_price = not {"price", "amount"}.isdisjoint(name.split("_")) or "price" in text.lower()
    is_price = "price" in roles and says_price
    is_stock = "availability" in roles and bool(state_in_words(text[:60]))
    is_byline = "author" in roles and roles["author"] in text and bool(_BY.search(text))
    return name not in ROLE_OF and (is_price or is_stock or is_byline or text in roles.values())
