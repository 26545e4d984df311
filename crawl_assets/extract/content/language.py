"""A page's language: what it declares, checked against its text."""

import re
from functools import cache
from typing import Any

from crawl_assets.extract.content.main import main_content
from crawl_assets.extract.page import Page

SAMPLE_CHARACTERS = 2000
# The detector names a language for any text, however short.
MIN_LETTER_BYTES = 40
# Any other declaration is believed, since the detector may know only a close relative.
_OFTEN_LEFT_OVER = ("de", "fr", "es", "it", "pt", "nl", "pl", "ru", "tr", "ja", "zh")
_ALIASES = {
    "nb": "no", "nn": "no", "iw": "he", "in": "id", "jp": "ja", "cn": "zh", "eng": "en",
    "deu": "de", "ger": "de", "fra": "fr", "fre": "fr", "spa": "es",
}  # fmt: skip
_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_][\w-]*)?\s*", re.I)


@cache
def _detector() -> Any:
    from gcld3 import NNetLanguageIdentifier

    return NNetLanguageIdentifier(min_num_bytes=MIN_LETTER_BYTES, max_num_bytes=1000)


def language_of(page: Page, text: str | None = None) -> str | None:
    """A primary language code such as `en`, or None if neither page nor text tells."""
    return detect_language(main_content(page).text if text is None else text, _declared(page))


def detect_language(text: str, declared: str | None) -> str | None:
    sample = text[:SAMPLE_CHARACTERS]
    found = _detector().FindLanguage(sample)
    code = _ALIASES.get(found.language, found.language)
    if not found.is_reliable or code == "und" or "-" in code:  # "-": in a foreign script
        return declared
    if declared == "en":  # which templates leave on pages in any language
        return code if found.probability > 0.97 or sample.count(" ") > 200 else declared
    is_contradicted = declared in _OFTEN_LEFT_OVER and found.probability > 0.9999
    return code if declared is None or is_contradicted else declared


def _declared(page: Page) -> str | None:
    root = page.tree.root
    values = [root.attributes.get(name) for name in ("lang", "xml:lang")] if root else []
    if not any(values):
        query = 'meta[http-equiv="content-language" i], meta[property="og:locale"]'
        values = [meta.attributes.get("content") for meta in page.tree.css(query)]
    values += [value for name, value in page.headers if name == "content-language"]
    for value in values:
        if (match := _TAG.fullmatch(value or "")) and match[1].lower() not in ("und", "zxx", "mul"):
            return _ALIASES.get(match[1].lower(), match[1].lower())
    return None
