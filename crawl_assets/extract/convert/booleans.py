"""Yes and no."""

from crawl_assets.extract.convert.locale import Locale, Unconvertible, tidy

_YES = """true yes y on 1 ✓ ✔ ☑ ✅ checked enabled ja wahr oui vrai sí si sì sim verdadero vero tak
    да так evet kyllä igen da ναι はい 是 예 네 نعم כן"""
_NO = """false no n off 0 ✗ ✘ ✕ ❌ ☐ unchecked disabled nein falsch non faux não falso nee nej nei
    nie ne нет ні не hayır ei nem nu όχι いいえ 否 아니요 لا לא"""
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_WORDS |= {"ano": True, "áno": True}
# Whether a thing can be had is the commonest yes or no that a page states in other words.
_WORDS |= dict.fromkeys(["in stock", "instock", "available"], True)
_WORDS |= dict.fromkeys(
    ["out of stock", "outofstock", "sold out", "soldout", "unavailable", "not available"], False
)


def to_boolean(raw: str, locale: Locale) -> bool:
    word = tidy(raw).lower().strip(".!\ufe0f ").rpartition("schema.org/")[2]
    if word not in _WORDS:
        raise Unconvertible("not a word for yes or no")
    return _WORDS[word]
