"""What a conversion knows about the text's origin, and the steps that all conversions share."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import babel

    from crawl_assets.extract.page import Page

MAX_CHARACTERS = 1_000

_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?![a-z0-9])", re.I)
_NO_LANGUAGE = {"und", "zxx", "mul", "mis"}
_GENERIC_ENDINGS = {"io", "co", "tv", "me", "ai", "fm", "eu", "cc", "ly", "to", "nu", "ws"}
_COUNTRY_LANGUAGES = {
    "AT": "de", "CH": "de", "BR": "pt", "GB": "en", "IE": "en", "AU": "en", "NZ": "en", "IN": "en",
    "AR": "es", "CL": "es", "MX": "es", "SE": "sv", "DK": "da", "CZ": "cs", "JP": "ja", "KR": "ko",
    "CN": "zh", "TW": "zh", "UA": "uk", "GR": "el",
    **{code.upper(): code for code in ("de", "fr", "it", "es", "nl", "pl", "pt", "ru", "tr", "fi")},
}  # fmt: skip
_FOREIGN_DIGIT = re.compile(r"(?![0-9])\d")
_PLAIN = str.maketrans(
    "−‐‑，．：／＋－＄￥￡￦",
    "---,.:/+-$¥£₩",
    "\u200b\u200e\u200f\u061c\u202a\u202b\u202c\u2060\u2066\u2067\u2068\u2069\ufeff\xad",
)


class Unconvertible(ValueError):
    """The text holds no value of the type, or could be read in more than one way."""


@dataclass(frozen=True, slots=True)
class Locale:
    language: str | None = None  # a BCP 47 tag, such as de or de-CH
    date_order: str | None = None  # dmy, mdy or ymd
    timezone: str | None = None  # an IANA name, for times that state no zone
    machine: bool = False  # the value was written for programs, with a decimal point
    now: datetime | None = None  # when the page was fetched, from which relative dates count
    country: str | None = None  # whose clocks apply, if not the language's region

    @property
    def tongue(self) -> str | None:
        """The language without its region."""
        return _subtags(self.language)[0]

    @property
    def region(self) -> str | None:
        return _subtags(self.language)[2]


def page_language(page: "Page") -> str | None:
    """The language that the page declares, as a tag such as `de` or `pt-BR`."""
    root = page.tree.root
    attributes = root.attributes if root else {}
    if tag := language_tag(attributes.get("lang") or attributes.get("xml:lang")):
        return tag
    declared = [value for name, value in page.headers if name == "content-language"]
    for selector in ('meta[http-equiv="content-language" i]', 'meta[property="og:locale" i]'):
        if node := page.tree.css_first(selector):
            declared.append(node.attributes.get("content") or "")
    # A list of languages names the audience, and does not say how numbers are written.
    return next((tag for text in declared if "," not in text and (tag := language_tag(text))), None)


def site_locale(language: str | None, host: str) -> Locale:
    """A country's domain stands in for a region, or a language, that the page does not declare."""
    ending = host.rpartition(".")[2]
    if len(ending) != 2 or not ending.isalpha() or ending in _GENERIC_ENDINGS:
        return Locale(language)
    country = "GB" if ending == "uk" else ending.upper()
    declared = Locale(language)
    tongue = declared.tongue or _COUNTRY_LANGUAGES.get(country)
    # Themes ship as en-US, and many sites never change that.
    if not tongue or (declared.region and language not in ("en-US", "es-ES")):
        return declared
    return Locale(f"{tongue}-{country}")


def language_tag(text: str | None) -> str | None:
    return "-".join(filter(None, _subtags(text))) or None


@lru_cache(maxsize=512)
def _subtags(text: str | None) -> tuple[str | None, str | None, str | None]:
    match = _TAG.match((text or "").strip())
    if not match or match[1].lower() in _NO_LANGUAGE:
        return None, None, None
    return match[1].lower(), match[2] and match[2].title(), match[3] and match[3].upper()


@lru_cache(maxsize=512)
def cldr(language: str | None) -> "babel.Locale | None":
    """Unicode's data for the language in its region, or failing that for the language alone."""
    tongue, script, region = _subtags(language)
    if not tongue:
        return None
    import babel

    for subtags in ((tongue, script, region), (tongue, script), (tongue,)):
        try:
            return babel.Locale.parse("_".join(filter(None, subtags)))
        except (babel.UnknownLocaleError, ValueError):
            continue
    return None


def tidy(raw: str) -> str:
    """The text with ASCII digits and signs, single spaces and no invisible marks."""
    text = " ".join(raw.split())
    if len(text) > MAX_CHARACTERS:
        raise Unconvertible(f"longer than {MAX_CHARACTERS:,} characters")
    if not text.isascii():
        text = _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), text)
        text = unicodedata.normalize("NFC", text.translate(_PLAIN)).strip()
    if not text:
        raise Unconvertible("empty")
    return text
