"""The title of each record of a list, and the link to its own page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawl_assets.extract.lists.boxes import HEADINGS
from crawl_assets.extract.lists.card import Card
from crawl_assets.extract.templates.nearby import hints
from crawl_assets.extract.templates.stock_words import is_buy, state_in_words
from crawl_assets.extract.templates.titles import plain
from crawl_assets.extract.text import node_text

_MAY_BE_TITLE = ":is(h1, h2, h3, h4, h5, h6, [itemprop=name], [class*=title i], [class*=name i])"
_TITLE = re.compile(r"\b(?:title|name|headline|heading)\b")
_OTHERS_NAME = re.compile(
    r"author|brand|vendor|company|user|categor|price|\bsub|badge|label|colou?r"
)
_UNSEEN_NAME = re.compile(r"sr only|visually ?hidden|screen reader|\bhidden\b(?! \w\w\b)")


class Title(NamedTuple):
    """An element that may be a record's title."""

    score: float
    text: str
    href: str | None
    place: tuple[str | None, ...]  # which the same element has in the other records


def _titles(card: Card, common: set[str]) -> Iterator[Title]:
    links = [(node, href) for node, href in card.links if href not in common]
    uses = Counter(href for _, href in links)
    href_of = {node.mem_id: href for node, href in links}
    # The address and the picture often spell the title out.
    alts = (node.attributes.get("alt") or "" for node in card.css("img")[:3])
    echoes = plain(" ".join([*(href for href, _ in uses.most_common(1)), *alts]))
    inside = defaultdict(list)  # each element's lines
    for line in card.lines:
        for box in card.branch(line.parent):
            inside[box.mem_id].append(line.text)
    for order, node in enumerate([*card.css(_MAY_BE_TITLE)[:30], *(node for node, _ in links)]):
        text, words = _spaced(node), hints(node)
        if not 1 < len(text) < 300 or text in common or is_buy(text) or state_in_words(text):
            continue
        around = [*card.branch(node), *node.css("a[href]")[:1]]
        href = next((href_of[one.mem_id] for one in around if one.mem_id in href_of), None)
        words += " brand" * bool(node.parent and "brand" in hints(node.parent))
        is_named = bool(_TITLE.search(words)) and not _OTHERS_NAME.search(words)
        if not (href or is_named or node.tag in HEADINGS):
            continue
        score = 2 * (node.tag in HEADINGS) + 1.5 * is_named + min(len(text), 40) / 40 - order / 100
        score += (1.5 + 0.5 * (uses[href] > 1)) if href else 0
        score -= 2 * bool(_OTHERS_NAME.search(words)) + bool(_UNSEEN_NAME.search(words))
        score += 1.5 * (len(key := plain(text)) > 5 and key[:30] in echoes)
        own = [line for line in inside[node.mem_id] if line not in common]
        if own and len(inside[node.mem_id]) > 1 and node.tag not in HEADINGS:
            # A box around the title and more.
            score, text = score - 1, next((one for one in own if _is_wordy(one)), own[0])
        elif node.tag not in HEADINGS and (link := around[-1]).tag == "a":
            # The link, without a remark beside it.
            text = linked if len(text) > len(linked := _spaced(link)) > len(text) / 2 else text
        yield Title(score, text, href, (node.tag, words, node.parent.tag if node.parent else None))


def aligned_titles(cards: list[Card], common: set[str]) -> list[Title | None]:
    """A place that says the same in several records holds a maker, an employer or a section."""
    options = [list(_titles(card, common)) for card in cards]
    said = defaultdict(list)
    for titles in options:
        for place, title in {title.place: title for title in reversed(titles)}.items():
            said[place].append((title.text, title.href))
    variety = {place: len(set(texts)) / len(texts) for place, texts in said.items()}
    return [
        max(own, key=lambda t: t.score + 10 * variety[t.place], default=None) for own in options
    ]


def title_and_link(
    card: Card, best: Title | None, common: set[str], is_row: bool
) -> tuple[str, str | None]:
    links = [(node, href) for node, href in card.links if href not in common]
    uses = Counter(href for _, href in links)
    title, link = (best.text, best.href) if best else ("", None)
    if not title or is_row:
        wordy = (
            line.text for line in card.lines if line.text not in common and _is_wordy(line.text)
        )
        title = next(wordy, title)
        # Badges may follow the link in its cell.
        texts = ((node_text(node), href) for node, href in links)
        starts = (one for one in texts if title.startswith(one[0]) and len(one[0]) > len(title) / 3)
        link = max(starts, key=lambda one: len(one[0]), default=("", None))[1]
    if not link and uses and not (is_row and len(uses) > 1):
        link = uses.most_common(1)[0][0]
    if title.endswith(("...", "…")):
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
