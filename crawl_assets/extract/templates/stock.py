"""Whether a page's product can be bought. What is unsure gives no answer."""

import re

from selectolax.lexbor import LexborNode

from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates.nearby import Line, ancestors, hints, is_hidden
from crawl_assets.extract.templates.others import is_in_card
from crawl_assets.extract.templates.stock_words import is_buy, state_in_words, state_of
from crawl_assets.extract.templates.view import View
from crawl_assets.extract.text import node_text

STOCK_LINES = 80
MAX_CONTROLS = 300
MAX_LINE_BYTES = 90
MAX_VARIANTS = 50

_BUY_HINT = re.compile(r"add[-_ ]?to[-_ ]?(?:cart|basket|bag)|buy[-_]?(?:now|button)", re.I)
_STOCK_LABEL = re.compile(
    r"(?:(?:in |en )?stock|available|auf lager|(?:lager)?bestand|(?:op )?voorraad) ?[:：?]?", re.I
)
_CONTROLS = (
    ":is(button, input[type=submit], input[type=image], input[type=button], a[class*=b],"
    " a[class*=cart], [role=button], img[id*=cart i], img[onclick], a > img[alt*=cart i])"
)


def buy_control(view: View) -> Found | None:
    """The product's own button to buy it, as the state that it implies."""
    for node in view.tree.css(_CONTROLS)[:MAX_CONTROLS]:
        get = node.attributes.get
        is_bare = node.tag in ("input", "img")
        text = get("value") or get("alt") or "" if is_bare else node.text().strip()
        text = " ".join(text[:200].split())
        if not is_buy(text) and not _BUY_HINT.search(f"{get('class')} {get('id')} {get('name')}"):
            continue
        if not view.is_aside(node) and not is_in_card(view, node):
            state = state_in_words(text) or "InStock"
            is_off = "disabled" in node.attributes or get("aria-disabled") == "true"
            is_off = is_off or "disabled" in (get("class") or "").split()
            # A button may hold both of its labels, and show one.
            is_mute = is_off if state == "InStock" else is_buy(text) and not is_off
            return Found(None if is_mute else state, "structure", text or node_text(node))
    return None


def read_availability(view: View, offers: list[Thing]) -> Found | None:
    marked = view.texts(offers, "availability")
    marked = marked or view.structured_data.meta("product:availability", "og:availability")
    states = [found._replace(value=state) for found in marked if (state := state_of(found.value))]
    if states:  # a product can be had if any of its variants can
        return next((found for found in states if found.value == "InStock"), states[0])
    shown, control = shown_availability(view), buy_control(view)
    if not control or not control.value:
        return shown
    if not shown or shown.value == control.value:
        return shown or control
    # Beside a working button, a longer remark is about a branch, a size or the terms of sale.
    return control if len(shown.raw.encode()) > 28 or control.value != "InStock" else shown


def _is_label(line: Line) -> bool:
    if not _STOCK_LABEL.fullmatch(line.text):
        return False
    cell = next((n for n in ancestors(line.parent, 3) if n.tag in ("th", "td", "dt")), None)
    if cell is None or cell.tag == "dt":
        return cell is not None
    cells = list(cell.parent.iter()) if cell.parent else []
    return len(cells) == 2 and cells[0].mem_id == cell.mem_id


def shown_availability(view: View, limit: int = STOCK_LINES) -> Found | None:
    label = ""
    for line in view.lines_after(limit):
        # A table or a list of terms puts the label in the cell before: `In stock`, then `No`.
        label, text = "", f"{label}: {line.text}" if label else line.text
        if _is_label(line):
            label = line.text.rstrip(":：? ")
            continue
        if len(line.text) >= 60 or len(line.text.encode()) > MAX_LINE_BYTES:
            continue
        if state := state_in_words(line.text) or (text != line.text and state_in_words(text)):
            node = line.parent
            # Themes hold every badge at once and show one, and mark single sizes as sold out.
            is_choice = len(line.runs) > 1 and all("badge" in hints(r.parent) for r in line.runs)
            is_unseen = any(is_hidden(one) or one.tag == "label" for one in view.branch(node))
            if not is_choice and not is_unseen and not is_in_card(view, node):
                other = _in_other_rows(node) if state == "OutOfStock" else None
                return other or Found(state, "structure", text)
    return None


def _in_other_rows(node: LexborNode) -> Found | None:
    """In a table of variants, one that is in stock is enough."""
    cell = next((one for one in ancestors(node, 3) if one.tag == "td"), None)
    section = cell.parent.parent if cell and cell.parent else None
    if cell is None or cell.parent is None or section is None:
        return None
    place = [one.mem_id for one in cell.parent.iter()].index(cell.mem_id)
    for other in section.css(f"tr > td:nth-child({place + 1})")[:MAX_VARIANTS] if place else ():
        if len(text := node_text(other)) < 60 and state_in_words(text) == "InStock":
            return Found("InStock", "structure", text)
    return None
