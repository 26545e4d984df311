"""What each record of a list says, with the parts of all its records aligned."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from selectolax.lexbor import LexborNode

from crawl_assets.extract.convert import Locale, Unconvertible, to_date
from crawl_assets.extract.items.texts import Machine
from crawl_assets.extract.lists.boxes import HEADINGS, leads_away
from crawl_assets.extract.lists.entry import ROLE_OF, Entry
from crawl_assets.extract.lists.tables import name_for, named_cells
from crawl_assets.extract.templates.codes import labelled_code
from crawl_assets.extract.templates.nearby import Line, Run, ancestors, hints, lines
from crawl_assets.extract.templates.prices import Price, prices_in_line
from crawl_assets.extract.templates.stock_words import is_buy, state_in_words
from crawl_assets.extract.templates.titles import plain
from crawl_assets.extract.text import BLOCKS, UNSEEN, node_text
from crawl_assets.extract.training.selectors import is_generated, is_layout

MAX_RUNS = 200  # of one record
MAX_LINKS = 60

_TITLE = re.compile(r"\b(?:title|name|headline|heading)\b")
_OTHERS_NAME = re.compile(
    r"author|brand|vendor|company|user|categor|price|\bsub|badge|label|colou?r"
)
_UNSEEN_NAME = re.compile(r"sr only|visually ?hidden|screen reader|\bhidden\b(?! \w\w\b)")
_LABELLED = re.compile(r"([^\W\d_][^:：\d]{1,24}?) ?[:：] ?(?!//)(\S.{0,200})")
_BY = re.compile(r"(?:(?:posted|written) )?(?:by|von|par|por|door):? (?=(?-i:[^\W\d_a-z]))", re.I)
_DATE_WORDS = re.compile(
    r"\w\W+(?:19|20)\d\d|\d[-./]\d|\bago\b|\bvor \d|il y a|hace|yesterday|today"
)
_EMPTY_WORDS = frozenset(
    "card item product post entry listing result teaser tile job wp block field views link text "  # noqa: SIM905
    "content body wrap wrapper inner container value meta info details data list js c el".split()
)
_STYLING = re.compile(
    r"\d|btn|button|icon|badge|hidden|sr-only|screen-reader|colou?r-|space|size-|case$|leading"
    r"|tracking|truncate|cursor|position|clamp|muted|gr[ae]y|^(?:dark|light|primary|secondary)"
    r"|tooltip|trigger|toggle|action|caption|undefined|^\w\w?[-_]\w\w?\w?$"
)
_DECORATION = re.compile(r"icon|sprite|spacer|pixel|blank|placeholder|avatar|badge|\.svg", re.I)


class _Card:
    def __init__(self, nodes: list[LexborNode]) -> None:
        self.nodes = nodes
        self._roots = {node.mem_id for node in nodes}
        self.lines = list(lines(islice(_runs(nodes), MAX_RUNS)))
        anchors = self.css("a[href]")[:MAX_LINKS]
        self.links = [(a, h) for a in anchors if leads_away(h := a.attributes.get("href") or "")]

    def css(self, selector: str) -> list[LexborNode]:
        return [found for node in self.nodes for found in node.css(selector)]

    def branch(self, node: LexborNode) -> Iterator[LexborNode]:
        for around in ancestors(node):
            yield around
            if around.mem_id in self._roots:
                return


def _runs(nodes: list[LexborNode]) -> Iterator[Run]:
    stack: list[LexborNode | None] = [None, *(x for node in nodes[::-1] for x in (None, node))]
    opens_line = True
    while stack:
        if (node := stack.pop()) is None:
            opens_line = True
        elif node.tag == "-text":
            if (text := " ".join((node.text_content or "")[:2000].split())) and node.parent:
                yield Run(text, node.parent, opens_line)
                opens_line = False
        elif node.tag not in UNSEEN and node.tag not in ("svg", "select", "-comment"):
            get = node.attributes.get
            if "hidden" in node.attributes or re.search("display: ?none", get("style") or ""):
                continue
            edge = [None] if node.tag in BLOCKS or node.tag == "button" else []
            stack += [*edge, *reversed(list(node.iter(include_text=True))), *edge]


def read_cards(records: list[list[LexborNode]], locale: Locale) -> list[Entry]:
    cards = [_Card(nodes) for nodes in records]
    # What most records repeat, such as "Read more" or a link to the basket, tells none apart.
    most = max(len(cards) * 0.6, 1)
    texts = Counter(text for card in cards for text in {line.text for line in card.lines})
    hrefs = Counter(href for card in cards for href in {href for _, href in card.links})
    common = {text for text, count in (texts + hrefs).items() if count > most}
    entries = []
    for card, cells in zip(cards, named_cells([nodes[0] for nodes in records]), strict=True):
        entry = Entry(card.nodes[0])
        if cells:
            entry.named = {name: text for name, cell in cells.items() if (text := node_text(cell))}
        else:
            entry.named = _named(card)
        roles = _roles(card, entry.named, common, locale, is_row=bool(cells))
        entry.roles = {role: value for role, value in roles.items() if value}
        entries.append(entry)
    _drop_repeats_of_roles(entries)
    return entries


def _roles(
    card: _Card, named: dict[str, str], common: set[str], locale: Locale, *, is_row: bool
) -> dict[str, object]:
    given = {ROLE_OF[name]: text for name, text in reversed(named.items()) if name in ROLE_OF}
    title, link = _title_and_link(card, common, is_row)
    title = given.get("title", title) if is_row else title
    rest = [line for line in card.lines if line.text not in title]
    price = _price(card, rest, title, locale) if not is_row or "price" in given else None
    prose = [line.text for line in rest if len(line.text) > 50 and line.text not in common]
    prose = [text for text in prose if title not in text and not is_row]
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


def _title_and_link(card: _Card, common: set[str], is_row: bool) -> tuple[str, str | None]:
    links = [(node, href) for node, href in card.links if href not in common]
    uses = Counter(href for _, href in links)
    href_of = {node.mem_id: href for node, href in links}
    candidates = card.css(
        ":is(h1, h2, h3, h4, h5, h6, [itemprop=name], [class*=title i], [class*=name i])"
    )[:30]
    # The address and the picture often spell the title out.
    alts = (node.attributes.get("alt") or "" for node in card.css("img")[:3])
    echoes = plain(" ".join([*(href for href, _ in uses.most_common(1)), *alts]))
    best: tuple[float, str, str | None, LexborNode | None] = (0, "", None, None)
    for place, node in enumerate([*candidates, *(node for node, _ in links)]):
        text = _spaced(node)
        words = hints(node)
        if not 1 < len(text) < 300 or text in common or is_buy(text) or state_in_words(text):
            continue
        around = [*card.branch(node), *node.css("a[href]")[:1]]
        href = next((href_of[one.mem_id] for one in around if one.mem_id in href_of), None)
        is_named = bool(_TITLE.search(words)) and not _OTHERS_NAME.search(words)
        if not (href or is_named or node.tag in HEADINGS):
            continue
        score = 2 * (node.tag in HEADINGS) + 1.5 * is_named + min(len(text), 40) / 40 - place / 100
        score += (1.5 + 0.5 * (uses[href] > 1)) if href else 0
        score -= 2 * bool(_OTHERS_NAME.search(words)) + bool(_UNSEEN_NAME.search(words))
        score += 1.5 * (len(key := plain(text)) > 5 and key[:30] in echoes)
        own = [line.text for line in card.lines if line.text in text and line.text not in common]
        if len(own) > 1 and text not in own and node.tag not in HEADINGS:
            # A box around the title and more.
            score, text = score - 1, next((one for one in own if _is_wordy(one)), own[0])
        if score > best[0]:
            best = score, text, href, node
    _, title, link, holder = best
    wordy = (line.text for line in card.lines if line.text not in common and _is_wordy(line.text))
    if not title or is_row:
        title = next(wordy, title)
        link = next((href for node, href in links if node_text(node) == title), None)
    if not link and uses and not (is_row and len(uses) > 1):
        link = uses.most_common(1)[0][0]
    if holder and title.endswith(("...", "…")):
        start = title.rstrip(".… ")
        whole = (n.attributes.get(a) or "" for n in card.css("a, img") for a in ("title", "alt"))
        title = next((text for text in whole if text.startswith(start)), title)
    return title[:300], link


def _spaced(node: LexborNode) -> str:
    """Styles often set a maker above a name, where the markup has not even a space."""
    parts = [part for part in islice(node.iter(include_text=True), 9) if part.tag != "-comment"]
    if 1 < len(parts) < 5 and all(part.tag == "span" for part in parts):
        return " ".join(filter(None, map(node_text, parts)))
    return node_text(node)


def _is_wordy(text: str) -> bool:
    return sum(map(str.isalpha, text[:40])) > min(len(text), 40) / 2


def _price(card: _Card, rest: list[Line], title: str, locale: Locale) -> Price | None:
    prices: list[Price] = []
    previous = ""
    for line in rest:
        found = prices_in_line(line, previous, locale, card.branch)
        prices += (p for p in found if p.score >= 2 or (p.score >= 1 and p.raw not in title))
        previous = line.text
    prices = [price for price in prices if not re.search("salary|pay\\b", hints(price.node))]
    prices.sort(key=lambda price: -price.score)
    rivals = {price.amount for price in prices if price.score > prices[0].score - 0.5}
    return prices[0] if len(rivals) == 1 else None


def _date(card: _Card, rest: list[Line], locale: Locale) -> str | None:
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


def _author(card: _Card, rest: list[Line], given: dict[str, str]) -> str | None:
    marked = (node_text(node) for node in card.css("[rel~=author], [itemprop=author]")[:1])
    signed = (
        run.text if len(run.text) > by.end() else next(iter(line.runs[place + 1 :]), run).text
        for line in rest
        for place, run in enumerate(line.runs)
        if len(line.text) < 100 and (by := _BY.match(f"{run.text} A"))
    )
    for text in (*marked, given.get("author", ""), *signed):
        name = re.split(r" [|•·–-] | on ", _BY.sub("", text, 1))[0].strip(" ,|•·")
        if 2 < len(name) < 60 and not re.search(r"\d", name) and not name.islower():
            return name
    return None


def _availability(card: _Card, rest: list[Line]) -> str | None:
    states = {state_in_words(line.text) for line in rest if len(line.text) < 50} - {None}
    for node in card.css(":is(button, input[type=submit], a[class*=cart])")[:10]:
        is_off = "disabled" in node.attributes or "disabled" in hints(node)
        if not is_off and is_buy(node.attributes.get("value") or node_text(node)):
            states.add("InStock")
    return states.pop() if len(states) == 1 else None


def _image(card: _Card) -> str | None:
    for node in card.css("img")[:6]:
        get = node.attributes.get
        sources = (get(name) or "" for name in ("data-src", "data-lazy-src", "src", "srcset"))
        for source in (one.strip().partition(" ")[0].rstrip(",") for one in sources):
            if source and not source.startswith("data:") and not _DECORATION.search(source[-80:]):
                return source
    return None


def _named(card: _Card) -> dict[str, str]:
    """Values with a label before them, or in an element whose class says what it is."""
    named: dict[str, str] = {}
    label = ""
    for line in card.lines:
        if label:
            named.setdefault(label, line.text)
        is_term = any(node.tag == "dt" for node in ancestors(line.runs[0].parent, 2))
        is_label = len(line.text) < 26 and (is_term or line.text.endswith(":"))
        had_label, label = bool(label), name_for(line.text) if is_label else ""
        if is_label or had_label:
            continue
        if (match := _LABELLED.fullmatch(line.text)) and not _in_title(line, card.branch):
            named.setdefault(name_for(match[1]), match[2])
            continue
        for run in line.runs:
            for node in islice(card.branch(run.parent), 3):
                if node.mem_id != card.nodes[0].mem_id and (name := _class_name(node)):
                    if name not in named and (text := node_text(node, 30)):
                        named[name] = text[:2000]
                    break
    return named


def _in_title(line: Line, branch: Callable[[LexborNode], Iterator[LexborNode]]) -> bool:
    return any(
        node.tag in HEADINGS or node.tag == "a" for node in islice(branch(line.runs[0].parent), 2)
    )


def _class_name(node: LexborNode) -> str | None:
    get = node.attributes.get
    for name in (get("itemprop") or get("data-testid") or get("class") or "").split()[:4]:
        if re.fullmatch(r"[A-Za-z][\w-]{2,50}", name) and not is_generated(name):
            if is_layout(name) or _STYLING.search(name):
                continue
            words = name_for(name.partition("--")[0].rpartition("__")[2]).split("_")
            if kept := [word for word in words if word not in _EMPTY_WORDS]:
                return "_".join(kept)
    return None


def _drop_repeats_of_roles(entries: list[Entry]) -> None:
    """A class-named value that only says again what a role says is no further column."""
    for entry in entries:
        if entry.node is not None and entry.node.tag == "tr" and "title" not in entry.named:
            continue
        said = {value for value in entry.roles.values() if isinstance(value, str)}
        entry.named = {
            name: text
            for name, text in entry.named.items()
            if name in ROLE_OF or (text not in said and "price" not in name.split("_"))
        }
