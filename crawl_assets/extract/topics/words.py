"""Text as the words that a topic's model counts."""

import re
import unicodedata
from collections import Counter
from urllib.parse import unquote_plus

# A page is judged by its beginning, which bounds the time and a label's size.
MAX_TEXT_CHARS = 100_000
MAX_PAGE_WORDS = 500
TITLE_WEIGHT = 5
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_INDIC = "\u0900-\u0963\u0970-\u0dff"  # their vowel signs are no letters to `re`
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W\d_{_UNSPACED}](?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_PAGE_SUFFIX = re.compile(r"\.(?:s?html?|php|aspx?|jsp)(?=$|\?)")


def words_in(text: str) -> list[str]:
    """Without case or a plural's s. A script that has no spaces gives its pairs of characters."""
    found: list[str] = []
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text[:MAX_TEXT_CHARS]).casefold()):
        if run:
            found += (run[at : at + 2] for at in range(max(len(run) - 1, 1)))
        elif len(word) <= 40:
            is_plural = len(word) > 3 and word[-1] == "s" and word[-2] not in "isu"
            found.append(word[:-1] if is_plural else word)
    return found


def url_words(url: str) -> list[str]:
    """Of its path and query."""
    return words_in(unquote_plus(_PAGE_SUFFIX.sub("", url.split("/", 3)[-1])))


def page_words(title: str, text: str) -> dict[str, int]:
    counts = Counter(words_in(text))
    counts.update(words_in(title) * TITLE_WEIGHT)
    return dict(counts.most_common(MAX_PAGE_WORDS))
