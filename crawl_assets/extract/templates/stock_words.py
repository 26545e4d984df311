"""What a shop's words say of whether a thing can be had, in schema.org's terms."""

import re

from crawl_assets.extract.templates.titles import plain

_STATES = (
    "InStock", "OutOfStock", "PreOrder", "PreSale", "BackOrder", "Discontinued",
    "InStoreOnly", "OnlineOnly", "LimitedAvailability", "MadeToOrder", "Reserved",
)  # fmt: skip
_BY_NAME = {state.lower(): state for state in _STATES}
_BY_NAME |= dict.fromkeys(["oos", "soldout", "outstock"], "OutOfStock")
_BY_NAME |= {"availablefororder": "InStock", "available": "InStock"}
_OUT = re.compile(
    r"out[ -]of[ -]stock|sold[ -]?out|\bno stock|(?:currently|temporarily) unavailable"
    r"|^\W*(?:availability\W+)?unavailable|ausverkauft|vergriffen|rupture de stock|épuisé"
    r"|en rupture|indisponible|agotado|sin (?:stock|existencias)|fuera de stock|esaurito"
    r"|esgotado|indisponível"
    r"|(?:sem|fora de) (?:estoque|stock)|uitverkocht|geen voorraad|niedostępny|brak (?:w|na) "
    r"(?:magazynie|stanie)|vyprodáno|vypredané|nedostupn|slut i lager|slutsåld|udsolgt|utsolgt"
    r"|stokta yok|tükendi|закончил|распродан|在庫切れ|在庫なし|売り切れ|品切れ|完売"
    r"|缺[货貨]|[无無][货貨]|售完|售罄|품절|재고 ?없음",
    re.I,
)
_IN = re.compile(
    r"\bin[ -]stock|auf lager|sofort (?:lieferbar|verfügbar)|vorrätig|en stock|em (?:estoque|stock)"
    r"|op voorraad|disponibilità immediata|in magazzino|w magazynie|na stanie|skladem|skladom"
    r"|\b(?:i|på) lager|varastossa|raktáron|în stoc|stokta|в наличии|в наявності|在庫あり|有[货貨]"
    r"|재고 ?있음|(?:low|limited) stock",
    re.I,
)
# These also describe delivery, colours and gift wrap, so they count only as a whole line.
_AVAILABLE = re.compile(
    r"\b(?:available|verfügbar|lieferbar|disponible|disponibile|disponível|leverbaar|beschikbaar"
    r"|dostępny)\b",
    re.I,
)
_AROUND_AVAILABLE = re.compile(
    r"\b(?:this|the|item|product|is|are|sorry|now|currently|temporarily|online|yet|longer|any ?more"
    r"|availability|status|only|left|dieser|artikel|produkt|ist|derzeit|zurzeit|leider|aktuell|mehr"
    r"|ce|produit|n['’]est|este|producto|ya|está|più|è|prodotto|meer|dit)\b|[\W\d]",
    re.I,
)
_NOT = re.compile(
    r"\b(?:no|not|none|never|nicht|kein\w*|pas|plus(?! de)|aucun\w*|niet|geen|non|não|nie|není"
    r"|ej|inte|ikke|ei|nincs|nu(?= este| mai)|не|нет|немає)\b|n['’]t\b|没|沒",
    re.I,
)
_NOT_NOW = re.compile(
    r"back in|\bwhen\b|\bif\b|\bsoon\b|notify|alert|e-?mail|expected|\bdue\b|will be|wieder|sobald"
    r"|\bbald\b|demnächst|bientôt|de retour|quand|cuando|próximamente|binnenkort|\bweer\b|\?"
    r"|\b(?:hide|show|include|exclude|usually|normally|almost|nearly|presque|bijna)\b"
    r"|\bfast $|stock only|before (?:it|they)",
    re.I,
)
_ZERO_BEFORE = re.compile(r"(?<![\d.,])(?:0|zero)(?: [^\W\d]+\.?){0,2} ?$", re.I)
_ZERO_AFTER = re.compile(r"\W{0,4}(?:0(?![.,]?\d)|(?:no|nein|non|nee|none)\W*$)", re.I)
_COUNTED = re.compile(
    r"(?:stock|bestand|lagerbestand|voorraad)(?: level)? ?: ?(\d+)\D{0,12}"
    r"|(?:only )?(\d+) (?:\w+ )?(?:left|remaining)\W*",
    re.I,
)
_LATER = (
    ("PreOrder", re.compile(r"\W*(?:available (?:for|to) )?(?:pre-? ?order|vorbestell)", re.I)),
    ("BackOrder", re.compile(r"\W*(?:available )?(?:on )?back-? ?order", re.I)),
)
_BUY = re.compile(
    r"add(?: item)? to (?:my |shopping )?(?:cart|basket|bag"
    r"|trolley)|^buy(?: it)?(?: now)?$|place bid"
    r"|in den (?:warenkorb|einkaufswagen)|zum warenkorb hinzu"
    r"|(?:jetzt|sofort).kaufen|ajouter au panier"
    r"|^acheter|(?:añadir|agregar) a(?:l| la) (?:carr|cesta|bolsa)|^comprar|aggiungi al carrello"
    r"|^acquista|adicionar (?:ao|à) (?:carrinho|sacola)|in (?:de )?winkel(?:wagen|mand)|do koszyka"
    r"|do košík|i (?:varukorg|kurv|handlekurv)|ostoskoriin|kosárba|în coș|sepete ekle|в корзину"
    r"|^купит[ьи]|カートに|[加放]入[購购]物[車车]|立即[購购]"
    r"|장바구니|구매하기|أضف إلى",
    re.I,
)


def is_buy(text: str) -> bool:
    return len(text) < 50 and bool(_BUY.search(text))


def state_of(text: str) -> str | None:
    """From a term of schema.org, or else from words."""
    return _BY_NAME.get(plain(text.rpartition("/")[2])) or state_in_words(text)


def state_in_words(text: str) -> str | None:
    """None for what speaks of another time, or says both."""
    if counted := _COUNTED.fullmatch(text):
        if re.search("day|hour|min|week", text, re.I):
            return None
        return "InStock" if int((counted[1] or counted[2])[:9]) else "OutOfStock"
    if out := _OUT.search(text):
        before = text[: out.start()]
        is_denied = _NOT.search(before[-16:]) or _ZERO_AFTER.match(text, out.end())
        is_both = any(not _is_denied(text, one) for one in _IN.finditer(_OUT.sub("", text)))
        is_doubtful = _NOT_NOW.search(before) or (is_both and not _NOT_NOW.search(text))
        return None if is_denied or is_doubtful else "OutOfStock"
    said = _IN.search(text)
    if not said and (said := _AVAILABLE.search(text)):
        rest = _NOT.sub("", text[: said.start()] + " " + text[said.end() :])
        said = None if _AROUND_AVAILABLE.sub("", rest) else said
    if said and _is_denied(text, said):
        return "OutOfStock"
    if said:
        return None if _NOT_NOW.search(text) else "InStock"
    return next((state for state, pattern in _LATER if pattern.match(text)), None)


def _is_denied(text: str, said: re.Match[str]) -> bool:
    clause = re.split(r"[.,;:!|–] | - ", text[: said.start()])[-1]
    return bool(
        _NOT.search(clause[-30:])
        or _ZERO_BEFORE.search(clause)
        or _ZERO_AFTER.match(text, said.end())
    )
