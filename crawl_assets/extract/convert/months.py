"""Month names, from Unicode's locale data."""

import unicodedata
from functools import cache, lru_cache

from crawl_assets.extract.convert.locale import Locale, cldr

_ENGLISH = "january february march april may june july august september october november december"
# Spellings in wide use that Unicode's data for the bare language lacks.
_VARIANTS = {
    "sept": 9, "jänner": 1, "jän": 1, "feber": 2, "maerz": 3, "mrz": 3, "setiembre": 9, "fév": 2,
}  # fmt: skip
_OTHER_LANGUAGES = "de fr es it pt nl pl cs hr sv da nb fi hu ro tr ru uk el id ar"


def month_number(word: str, locale: Locale, *, any_language: bool = True) -> int | None:
    """The month that a word names in the page's language, in English, or in one way elsewhere."""
    key = _fold(word)
    if locale.tongue not in (None, "en") and (number := _months_of(locale.language).get(key)):
        return number
    return _built_in().get(key) or (_elsewhere().get(key) if any_language else None)


@lru_cache(maxsize=2**16)
def is_month(word: str) -> bool:
    """In any of the languages that are known without being named."""
    return (key := _fold(word)) in _built_in() or key in _elsewhere()


def _fold(word: str) -> str:
    word = word.casefold().rstrip(".")
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not "\u0300" <= c <= "\u036f")


@cache
def _built_in() -> dict[str, int]:
    names = {name: number for number, name in enumerate(_ENGLISH.split(), 1)}
    names |= {name[:3]: number for name, number in names.items()}
    return names | {_fold(name): number for name, number in _VARIANTS.items()}


@lru_cache(maxsize=256)
def _months_of(language: str | None) -> dict[str, int]:
    data = cldr(language)
    if not data:
        return {}
    names = {
        _fold(name).removeprefix("de ").removeprefix("d’"): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in data.months[context][width].items()
    }
    if data.language == "he":  # "in March" is one word
        names |= {"ב" + name: number for name, number in names.items()}
    return _unanimous([(name[:3], number) for name, number in names.items()]) | names


@cache
def _elsewhere() -> dict[str, int]:
    # Names that disagree are dropped: listopad is November in Polish and October in Croatian.
    return _unanimous(
        [pair for language in _OTHER_LANGUAGES.split() for pair in _months_of(language).items()]
    )


def _unanimous(pairs: list[tuple[str, int]]) -> dict[str, int]:
    numbers = dict(pairs)
    disputed = {name for name, number in pairs if numbers[name] != number}
    return {name: number for name, number in numbers.items() if name not in disputed}
