"""From Markdown to words, and from words to terms. Every index holds the same terms."""

import html
import re
import unicodedata
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# Scripts written without spaces give a term for each character.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
HANGUL = re.compile("[\uac00-\ud7a3]+")
WORD_START = "^"  # stands before the syllables of each Korean word
STEMMERS = {
    "ar": "arabic", "da": "danish", "de": "german", "el": "greek", "es": "spanish",
    "fi": "finnish", "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish",
    "ta": "tamil", "tr": "turkish",
}  # fmt: skip
MAX_TERM_BYTES = 130
_RAISED = re.compile("[⁰¹²³⁴-⁹]+")
_LETTER = r"\p{L}\p{N}\p{M}"
_MARKUP = re.compile(
    r"""^[ >]*(?P<fence>`{3,})[^`\n]*\n(?P<block>(?s:.*?))(?:^[ >]*(?P=fence)$|\Z)
    | \\(?P<escaped>[!-/:-@\[-`{-~])
    | (?P<ticks>`++)(?P<code>[^\n]{1,2000}?)(?P=ticks)
    | (?P<entity>&(?:lt|amp|\#124);)
    | (?P<gap>^[ >]*+(?:\#{1,6}|-)[ ] | ^[ >]++ | ^\|[-:| ]++$ | \| | <br>)
    | \]\([^\s()]*+\) | !?\[ | \*+ | ~~""",
    re.MULTILINE | re.VERBOSE,
)


def _unmarked(match: re.Match[str]) -> str:
    if match["entity"]:
        return html.unescape(match["entity"])
    return match["block"] or match["escaped"] or match["code"] or (" " if match["gap"] else "")


def plain_text(markdown: str) -> str:
    """Of the Markdown that extraction writes: one line, without marks or links' addresses."""
    return " ".join(_MARKUP.sub(_unmarked, markdown).split())


@cache
def _analyzer(stemmer: str) -> TextAnalyzer:
    words = f"[[{_LETTER}]&&[{UNSPACED}]]|[[{_LETTER}]--[{UNSPACED}]]+"
    builder = TextAnalyzerBuilder(Tokenizer.regex(words))
    steps = [Filter.ascii_fold(), Filter.stemmer(stemmer)]
    # The other stemmers know endings by their accents.
    for step in (
        Filter.remove_long(MAX_TERM_BYTES),
        *(steps if stemmer == "english" else steps[::-1]),
    ):
        builder = builder.filter(step)
    return builder.build()


def _folded(text: str) -> str:
    if not text.isascii():
        # A lone surrogate has no UTF-8. A soft hyphen, or the dot of İ, is no part of a spelling.
        text = _RAISED.sub(r" \g<0> ", text.encode(errors="replace").decode())  # 10⁶ is not 106
        text = unicodedata.normalize("NFKC", text)
        text = text.casefold().replace("\xad", "").replace("\u0307", "")
    return text.lower()


def terms(text: str) -> list[str]:
    """What every page has, whatever its language."""
    return _analyzer("english").analyze(_folded(text))


def stems(text: str, language: str) -> list[str]:
    """Each names its language, so that a query's German stem finds no English word."""
    return [f"{language}:{stem}" for stem in _analyzer(STEMMERS[language]).analyze(_folded(text))]


def syllables(word: str) -> tuple[str, ...]:
    """Marked, so that none is taken for a word of one syllable."""
    return tuple(f"-{syllable}" for syllable in word)


def language_mark(language: str) -> str:
    return f"{language}:"


def indexed_terms(text: str, language: str | None) -> list[str]:
    """Its terms, then its stems, then the syllables of its Korean words."""
    found = terms(text)
    if language in STEMMERS:
        found += [language_mark(language), *stems(text, language)]
    for word in () if text.isascii() else HANGUL.findall(_folded(text)):
        found += [WORD_START, *syllables(word)]
    return found
