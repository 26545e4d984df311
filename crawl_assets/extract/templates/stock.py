"""Whether a product can be bought, in schema.org's words."""

import re

from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates.prices import is_in_card
from crawl_assets.extract.templates.titles import plain
from crawl_assets.extract.templates.view import View
from crawl_assets.extract.text import node_text

STOCK_LINES = 80
MAX_CONTROLS = 150

_STATES = (
    "InStock", "OutOfStock", "PreOrder", "PreSale", "BackOrder", "Discontinued",
    "InStoreOnly", "OnlineOnly", "LimitedAvailability", "MadeToOrder", "Reserved",
)  # fmt: skip
_BY_NAME = {state.lower(): state for state in _STATES}
_BY_NAME |= dict.fromkeys(["oos", "soldout"], "OutOfStock")
_BY_NAME |= {"availablefororder": "InStock", "available": "InStock"}
_OUT = re.compile(
    r"out of stock|sold out|not in stock|(?:currently|temporarily) (?:unavailable|not available)"
    r"|no longer available|^(?:unavailable|not available)|ausverkauft|vergriffen"
    r"|nicht (?:mehr )?(?:verfügbar|lieferbar|vorrätig|auf lager)"
    r"|rupture de stock|épuisé|indisponible"
    r"|agotado|sin stock|no disponible|esaurito|non disponibile|esgotado|indisponível|uitverkocht"
    r"|niet (?:op voorraad|leverbaar)|niedostępny|vyprodáno"
    r"|vypredané|nedostupn|slut i lager|udsolgt"
    r"|нет в наличии|немає в наявності|stokta yok|tükendi|在庫切れ|売り切れ|缺[货貨]|售完|품절",
    re.I,
)
_IN = re.compile(
    r"\bin stock|auf lager|sofort (?:lieferbar|verfügbar)|vorrätig|en stock|em estoque|op voorraad"
    r"|disponibilità immediata|skladem|skladom|[ip]å? lager"
    r"|в наличии|в наявності|在庫あり|有[货貨]",
    re.I,
)
_BUY = re.compile(
    r"add(?: item)? to (?:my |shopping )?(?:cart|basket|bag"
    r"|trolley)|^buy(?: it)?(?: now)?$|place bid"
    r"|in den (?:warenkorb|einkaufswagen)|zum warenkorb hinzu"
    r"|(?:jetzt|sofort).kaufen|ajouter au panier"
    r"|^acheter|(?:añadir|agregar) a(?:l| la) (?:carr|cesta|bolsa)|^comprar|aggiungi al carrello"
    r"|^acquista|adicionar (?:ao|à) (?:carrinho|sacola)|in (?:de )?winkel(?:wagen|mand)|do koszyka"
    r"|do košík|i (?:varukorg|kurv|handlekurv)|ostoskoriin|kosárba|în coș|sepete ekle|в корзину"
    r"|^купит[ьи]|カートに|加入購物車|加入购物车|立即[購购]|장바구니|구매하기|أضف إلى",
    re.I,
)
_BUY_HINT = re.compile(r"add[-_ ]?to[-_ ]?(?:cart|basket|bag)|buy[-_]?(?:now|button)", re.I)
_CONTROLS = ":is(button, input[type=submit], input[type=image], a[class*=b], a[class*=cart])"


def buy_control(view: View) -> Found | None:
    """The product's own button to buy it, as the state that it implies."""
    for node in view.tree.css(_CONTROLS)[:MAX_CONTROLS]:
        get = node.attributes.get
        text = get("value") or get("alt") or "" if node.tag == "input" else node.text().strip()
        text = " ".join(text[:200].split())
        is_buy = len(text) < 50 and _BUY.search(text)
        if not is_buy and not _BUY_HINT.search(f"{get('class')} {get('id')} {get('name')}"):
            continue
        if not view.is_aside(node) and not is_in_card(view, node):
            state = "OutOfStock" if _OUT.search(text) else "InStock"
            is_mute = "disabled" in node.attributes and state == "InStock"
            return Found(None if is_mute else state, "structure", text or node_text(node))
    return None


def read_availability(view: View, offers: list[Thing]) -> Found | None:
    marked = view.texts(offers, "availability")
    marked = marked or view.structured_data.meta("product:availability", "og:availability")
    states = [found._replace(value=state) for found in marked if (state := _state(found.value))]
    if states:  # a product can be had if any of its variants can
        return next((found for found in states if found.value == "InStock"), states[0])
    shown, control = shown_availability(view), buy_control(view)
    # Beside a working button, a longer remark is about a branch, a size or the terms of sale.
    if shown and not (control and control.value and len(shown.raw.encode()) > 28):
        return shown
    return control if control and control.value else None


def shown_availability(view: View, limit: int = STOCK_LINES) -> Found | None:
    for line in view.lines_after(limit):
        if len(line.text) < 60 and (state := _in_words(line.text)):
            node = line.runs[0].parent
            is_hidden = any(
                "hidden" in around.attributes or "none" in (around.attributes.get("style") or "")
                for around in view.branch(node)
            )
            if not is_hidden and not is_in_card(view, node):
                return Found(state, "structure", line.text)
    return None


def _state(text: str) -> str | None:
    return _BY_NAME.get(plain(text.rpartition("/")[2])) or _in_words(text)


def _in_words(text: str) -> str | None:
    if _OUT.search(text):
        return "OutOfStock"
    return (
        "InStock" if _IN.search(text) and not re.search(r"(?i)back in|when|wieder", text) else None
    )
