"""From Markdown to words, and from words to terms. Every index holds the same terms."""

import html
import re
import unicodedata
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# Scripts written without spaces give a term for each character.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
MAX_TERM_BYTES = 130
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
def _analyzer() -> TextAnalyzer:
    words = f"[[{_LETTER}]&&[{UNSPACED}]]|[[{_LETTER}]--[{UNSPACED}]]+"
    builder = TextAnalyzerBuilder(Tokenizer.regex(words))
    for step in (
        Filter.remove_long(MAX_TERM_BYTES),
        Filter.ascii_fold(),
        Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()


def terms(text: str) -> list[str]:
    if not text.isascii():
        # A lone surrogate has no UTF-8. A soft hyphen, or the dot of İ, is no part of a spelling.
        text = unicodedata.normalize("NFKC", text.encode(errors="replace").decode())
        text = text.casefold().replace("\xad", "").replace("\u0307", "")
    return _analyzer().analyze(text.lower())
