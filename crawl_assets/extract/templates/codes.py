"""The code by which a shop knows a product."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from urllib.parse import unquote

from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates.nearby import Line, hints
from crawl_assets.extract.templates.view import MAX_LINES, View
from crawl_assets.extract.text import node_text

NEAR_LINES = 150

_CODE = r"(?=[A-Za-z._/-]{0,20}\d)[A-Za-z\d][A-Za-z\d._/-]{1,38}[A-Za-z\d]"
_SHOP_LABEL = (
    r"sku(?: ?(?:id|code|number|no))?|asin|style(?=:)|(?:item|product|article"
    r"|art|stock|catalog(?:ue)?|cat|style"
    r"|order|web|ad|listing|lot)[. -]{0,2}(?:number|no|nr|code|id|ref\w*|(?=#))"
    r"|(?:artikel|bestell|produkt|art|best|anzeigen|vare"
    r"|tuote)[. -]{0,2}(?:nummer|numero|nr|code|id)"
    r"|anzeige|annonce|r[ée]f(?:[ée]rence|erencia|erência)?(?: produit"
    r"| article)?|code (?:produit|article)"
    r"|numéro (?:de l['’]\w+|d['’]article)(?: \w+)?|n[uú]mero (?:de artículo|oggetto)(?: \w+){0,2}"
    r"|c[oó]d(?:igo|ice)?(?: d[eo]l?)?(?: produc?to| prodotto| articolo| artículo)?"
    r"|k[oó]d(?: produktu| zboží| tovaru| towaru)?|ürün kodu|stok kodu|cikkszám|indeks"
    r"|артикул|арт|код(?: товара| товару)?|商品(?:編號|编号"
    r"|番号|コード|貨號)|品番|货号|상품 ?(?:번호|코드)"
)
_LABELLED = re.compile(
    rf"(?<![^\W\d])(?:{_SHOP_LABEL})[\s.:：#№\u200e\u200f-]+({_CODE})(?!\w)", re.I
)
# The trade's codes name the product too, where the shop shows none of its own.
_TRADE_CODE = re.compile(
    r"(?<![^\W\d])(?:upc(?:-a)?|ean|gtin|isbn|jan|barcode|штрих-?код)(?:[- ]?(?:8|1[0-4])(?!\w))?"
    rf"(?:[ -]?(?:code|number|nr|no|コード))?[\s.:：#\u200e\u200f]+({_CODE})(?!\w)",
    re.I,
)
# A line that holds only the label and its value needs no digit, and may have a space.
_WHOLE_LINE = re.compile(r"(?:sku|product code) ?: ?(\w+(?:[._/-]\w+)+|\w+ \d+)", re.I)
_EMPTY_LABEL = re.compile(r"sku ?:(?: ?n/a)?", re.I)
_NOT_THE_SHOPS = re.compile(
    r"manufacturer|hersteller|fabrica|supplier|model|promo|coupon"
    r"|voucher|discount|postal|use |with ",
    re.I,
)
_CODE_HINT = re.compile(r"\bsku\b|(?:product|item|article|prd) +(?:ref\w*|code|number|nr|no|id)\b")
_ONE_CODE = re.compile(_CODE)
_IN_QUERY = re.compile(
    rf"(?:^|&)(?:sku|pid|(?:products?|item|article|goods)_?(?:id|no))=({_CODE})", re.I
)
_IN_PATH = re.compile(r"(?<![A-Za-z\d])(?:p|id)?(\d{5,}|(?=[A-Z]*\d)[A-Z\d]{8,})(?:\.\w{3,4}|/)?$")
_ID_INPUTS = ":is(input[name=sku i], input[name=product_id i], input[name=productid i])"


def read_sku(view: View, things: list[Thing], offers: list[Thing]) -> Found | None:
    """A code that the page labels for buyers wins over one in markup that buyers never see."""
    marked = [
        found._replace(value=found.value.removeprefix("sku:"))
        for found in view.texts(things, "sku") + view.texts(offers[:1], "sku")
    ]
    if marked and _is_seen(view, marked[0]):
        return _trimmed(marked[0])
    if shown := shown_code(view, NEAR_LINES if marked else MAX_LINES):
        return shown
    marked += view.texts(things, "productID", "productGroupID")
    marked += view.structured_data.meta("product:retailer_item_id", "product:sku", "og:sku")
    trade = view.texts(
        [*things, *offers[:1]], "gtin13", "gtin", "gtin12", "gtin14", "gtin8", "isbn"
    )
    ways = (map(_trimmed, marked), _worded(view), trade_codes(view), _unlabelled(view), trade)
    return next(chain(*ways, view.texts(things, "mpn")), None)


def _worded(view: View) -> Iterator[Found]:
    for line in view.lines_after(NEAR_LINES):
        match = len(line.text) < 60 and _WHOLE_LINE.fullmatch(line.text)
        if match and not _EMPTY_LABEL.fullmatch(line.text):
            yield Found(match[1], "structure", line.text)


def trade_codes(view: View) -> Iterator[Found]:
    for before, line in pairwise(chain([Line("", [])], view.lines_after())):
        text = f"{before.text} {line.text}" if len(before.text) < 30 else line.text
        found = len(text) <= 200 and labelled_code(text, _TRADE_CODE)
        if found and not view.is_aside(line.parent):
            yield found


def _trimmed(found: Found) -> Found:
    if labelled := _LABELLED.match(found.value) if " " in found.value else None:
        return found._replace(value=labelled[1])
    first = found.value.partition(" ")[0]
    is_with_name = re.search(r" [^\W\d][a-zà-ÿ]{3}", found.value) and _ONE_CODE.fullmatch(first)
    return found._replace(value=first) if is_with_name else found


def _is_seen(view: View, found: Found) -> bool:
    return not found.machine or any(found.value in line.text for line in _lines(view, NEAR_LINES))


def _lines(view: View, limit: int) -> Iterator[Line]:
    return chain(view.lines_after(10), reversed(view.lines_before), view.lines_after(limit))


def shown_code(view: View, limit: int = MAX_LINES) -> Found | None:
    """The first labelled code; one that the address also holds is surely this product's."""
    address = unquote(view.url.path + "?" + view.url.query)
    heading = node_text(view.title.heading) if view.title.heading else ""
    first = None
    previous = ""
    for line in chain([Line(heading, [])], _lines(view, limit)):
        # A table or a list of terms puts the label in the cell before.
        text = f"{previous} {line.text}" if len(previous) < 30 else line.text
        previous = line.text
        if len(text) > 200 or not _ONE_CODE.search(line.text):
            continue
        found = labelled_code(text) or _named(line)
        if found is None or (line.runs and view.is_aside(line.parent)):
            continue
        if found.value in address:
            return found
        first = first or found
        if not _IN_PATH.search(view.url.path):
            break
    return first


def labelled_code(text: str, labelled: re.Pattern[str] = _LABELLED) -> Found | None:
    for match in labelled.finditer(text):
        is_others = _NOT_THE_SHOPS.search(text[max(match.start() - 14, 0) : match.start(1)])
        if not is_others:
            return Found(match[1], "structure", match[0])
    return None


def _named(line: Line) -> Found | None:
    for run in line.runs:
        if _ONE_CODE.fullmatch(run.text) and _CODE_HINT.search(hints(run.parent)):
            return Found(run.text, "structure", run.text)
    return None


def _unlabelled(view: View) -> Iterator[Found]:
    if match := _IN_QUERY.search(view.url.query) or _IN_PATH.search(view.url.path):
        yield Found(match[1], "structure", match[0])
    if any(_EMPTY_LABEL.fullmatch(line.text) for line in view.lines_after(NEAR_LINES)):
        return  # the shop says that it has none, so its form holds only a row's number
    for node in view.tree.css(_ID_INPUTS)[:1]:
        if (value := node.attributes.get("value")) and not view.is_aside(node):
            yield Found(value, "structure", value)
