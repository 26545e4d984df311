"""Links that switch a visitor's currency, language or view, and the cookies that remember it."""

import re
from urllib.parse import unquote

from crawl_assets.web.urls import target_of

_SETTING = (
    r"currenc|curr?(?![a-z])|ccy|lang|locale|lng|hl(?![a-z])|country|region|market|devise|moneda"
    r"|waehrung|valuta|sprache|idioma|units?(?![a-z])|store(?![a-z])"
)
_NAMES_A_SETTING = re.compile(_SETTING)
_PARAMETER = re.compile(
    rf"[?&]((?:[^=&]*[_-]|set|change|switch)?(?:{_SETTING})[a-z_]*=[^&]{{1,16}})(?=&|$)"
)
_SETTER = re.compile(rf"/(?:set|change|switch|select)[-_/]?(?:{_SETTING})")
_PATH = re.compile(rf"{_SETTER.pattern}|/currency/[a-z]{{3}}\b")
# Fewer than above: a region or a store is as often what the page is about.
_OF_AN_ACCOUNT = re.compile(
    r"(?:\w*[_-]|set|change|switch)?(?:"
    r"(?:currency|ccy|lang|language|locale|lng|hl)=(?:[a-z]{2,3}(?:[-_][a-z]{2,4})?|\d{1,3})"
    r"|(?:mode|view|layout|display|theme)"
    r"=(?:grid|list|tiles?|cards?|table|compact|excerpt|extended|dark|light))"
)
_WORD = re.compile(r"[a-z]{2,}")
_CODE = re.compile(r"[A-Z]{3}|[a-z]{2}[-_][A-Za-z]{2}")


def is_switch(url: str, linked_from: str) -> bool:
    """Whether it sets what the linking page's own address does not."""
    target = target_of(url).lower()
    if pairs := _PARAMETER.findall(target):
        return not set(pairs) <= set(_PARAMETER.findall(linked_from.lower()))
    return _PATH.search(target) is not None


def changes_account(url: str, linked_from: str) -> bool:
    """Whether it is the linking page with another setting, which a site may keep for its user."""
    (path, _, query), (own_path, _, own_query) = (
        target_of(each).lower().partition("?") for each in (url, linked_from)
    )
    if path != own_path:
        return _SETTER.search(path) is not None
    pairs, own = set(query.split("&")) - {""}, set(own_query.split("&")) - {""}
    return bool(pairs - own) and all(map(_OF_AN_ACCOUNT.fullmatch, pairs ^ own))


def without_preferences(set_cookies: list[str], url: str) -> list[str]:
    """Leaves out the cookies that repeat a currency or language from the address."""
    words = set(_WORD.findall(unquote(target_of(url)).lower()))

    def is_preference(header: str) -> bool:
        name, _, value = header.partition(";")[0].partition("=")
        value = unquote(value).strip(' "')
        if not (_NAMES_A_SETTING.search(name.lower()) or _CODE.fullmatch(value)):
            return False
        return not words.isdisjoint(_WORD.findall(value.lower())) and len(value) <= 40

    return [header for header in set_cookies if not is_preference(header)]
