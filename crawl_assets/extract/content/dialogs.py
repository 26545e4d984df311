"""What lies over a page. It is no part of it, unless a shop keeps a product's details there."""

import re
from collections import defaultdict
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

from crawl_assets.extract.content.folds import is_text
from crawl_assets.extract.content.hints import (
    AS_PLAIN,
    CHROME,
    LONGEST_NAMES,
    UNFOLDED,
    hint_of_names,
)
from crawl_assets.extract.text import lineage

_DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]"
_ACCEPT = re.compile(
    r"(?:i |yes,? |alle? |tout |ich )?(?:accept|agree|allow|got it|ok\b|akzept|zustimm|stimme zu"
    r"|einverstanden|j.accepte|acept|accett|aceit|akcept|akkoord|godkänn|принять|同意)",
    re.I,
)
_PRIVACY = re.compile(r"cookie|consent|partner|identifiers|tracking|einwillig|куки", re.I)
_DETAILS = re.compile(
    r"(?:produ[ck]t ?|full |technical )?(?:descri(?:ption|pción|zione|ção)|beschreibung"
    r"|specifications?|measurements|dimensions|ingredients|materials?(?: (?:&|and) care)?)"
    r"|produ[ck]t ?(?:details|information(?:en)?|features)",
    re.I,
)
_MOST_DETAILS = 10
_SHORTEST_DETAILS = 20  # characters. Less may be the label of a button that closes it
_REACH = 8  # elements between a dialog and its heading


def settle_dialogs(body: LexborNode) -> None:
    by_words = defaultdict(list)
    for heading in body.css("h2, h3, h4, h5")[:300]:
        words = heading.text().strip().lower()
        if _DETAILS.fullmatch(words) and (way := _way_to_dialog(heading)):
            by_words[words].append(way)
    for ways in islice(by_words.values(), _MOST_DETAILS):
        if len(ways) == 1:  # several are quick views of other products
            _open(*ways)
    asking = filter(None, map(_consent_box, body.css("button")[:300]))
    for node in [*body.css(_DIALOGS)[:100], *asking]:
        if node.parent is None or UNFOLDED in node.attrs or node.css_first("main, [role=main]"):
            continue
        if not node.css_first("h1") or len(body.text(strip=True)) > len(node.text(strip=True)) + 80:
            node.decompose(recursive=False)


def _is_dialog(node: LexborNode) -> bool:
    """Or a part of one, by its name."""
    names = (node.attrs.get("class") or "")[:LONGEST_NAMES]
    is_named = "modal" in names.lower() and hint_of_names(names) & CHROME
    return bool(is_named) or node.tag == "dialog" or node.attrs.get("role") == "dialog"


def _way_to_dialog(heading: LexborNode) -> list[LexborNode]:
    """From the heading out to the last element that is a dialog's, if any is."""
    way = list(takewhile(lambda node: node.tag != "body", islice(lineage(heading), _REACH)))
    while way and not _is_dialog(way[-1]):
        way.pop()
    return way


def _open(way: list[LexborNode]) -> None:
    """Only that way and the box with the text, since one wrapper may hold many dialogs."""
    least = len(way[0].text(strip=True)) + _SHORTEST_DETAILS
    box = next((node for node in way if len(node.text(strip=True)) > least), None)
    if box and not box.css_first("h1, main") and is_text(box):
        for node in [*way, *box.css("[class*=modal i], [class*=popup i], [class*=dialog i]")]:
            node.attrs[UNFOLDED] = AS_PLAIN


def _consent_box(button: LexborNode) -> LexborNode | None:
    if not _ACCEPT.match(button.text().strip()):
        return None
    for node in islice(lineage(button.parent), 4):
        if node.tag == "body" or node.css_first("h1, main, article, pre"):
            break
        if node.tag not in ("p", "span") and _PRIVACY.search(text := node.text()):
            return node if len(text) < 8000 else None
    return None
