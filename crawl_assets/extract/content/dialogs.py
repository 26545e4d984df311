"""What lies over a page. It is no part of it, unless a shop keeps a product's details there."""

import re
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

from crawl_assets.extract.content.folds import is_text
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
_REACH = 8  # elements between a dialog and its heading


def settle_dialogs(body: LexborNode) -> None:
    for heading in body.css("h2, h3, h4, h5")[:300]:
        if _DETAILS.fullmatch(heading.text().strip()) and (dialog := _dialog_of(heading)):
            _make_plain(dialog)
    asking = filter(None, map(_consent_box, body.css("button")[:300]))
    for node in [*body.css(_DIALOGS)[:100], *asking]:
        if node.parent is None or node.css_first("main, [role=main]"):
            continue
        if not node.css_first("h1") or len(body.text(strip=True)) > len(node.text(strip=True)) + 80:
            node.decompose(recursive=False)


def _dialog_of(heading: LexborNode) -> LexborNode | None:
    """The nearest that says it is one, else the outermost that is named so."""
    named = None
    for node in takewhile(lambda n: n.tag != "body", islice(lineage(heading.parent), _REACH)):
        if node.tag == "dialog" or node.attrs.get("role") == "dialog":
            named = node
            break
        if "modal" in (node.attrs.get("class") or "").lower():
            named = node
    return named if named and not named.css_first("h1, main") and is_text(named) else None


def _make_plain(dialog: LexborNode) -> None:
    """Each of its parts is named or hidden as a dialog's."""
    for node in [dialog, *dialog.css("*")]:
        for name in node.attributes.keys() & {"class", "id", "role", "aria-modal"}:
            del node.attrs[name]
    for node in dialog.css("aside, header"):
        node.unwrap()
    if dialog.parent:
        dialog.unwrap()


def _consent_box(button: LexborNode) -> LexborNode | None:
    if not _ACCEPT.match(button.text().strip()):
        return None
    for node in islice(lineage(button.parent), 4):
        if node.tag == "body" or node.css_first("h1, main, article, pre"):
            break
        if node.tag not in ("p", "span") and _PRIVACY.search(text := node.text()):
            return node if len(text) < 8000 else None
    return None
