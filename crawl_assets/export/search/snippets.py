"""The passage of a page that best shows why it was found."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from functools import cache

from crawl_assets.export.search.text import UNSPACED, WORD_START, indexed_terms

SNIPPET_CHARACTERS = 200
LEAD_CHARACTERS = 40
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]{{1,{LEAD_CHARACTERS * 2}}}")


def snippet(text: str, wanted: Iterable[str], query: str = "") -> str:
    """Plain text: the first passage with the most of the wanted terms, or else the opening."""
    # Without spaces, a word's characters are all over the page, and the word is in few places.
    found = text.find(query) if re.search(f"[{UNSPACED}]", query) else -1
    found = found if found >= 0 else _best_place(text, frozenset(wanted) - {WORD_START})
    start = max(found - LEAD_CHARACTERS, 0)
    if start and (space := text.find(" ", start, found)) >= 0:
        start = space + 1
    end = start + SNIPPET_CHARACTERS
    if end < len(text) and (space := text.rfind(" ", end - LEAD_CHARACTERS, end + 1)) >= 0:
        end = space
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _best_place(text: str, wanted: frozenset[str]) -> int:
    languages = {term.partition(":")[0] for term in wanted if ":" in term} or {""}

    @cache
    def matches(word: str) -> frozenset[str]:
        return wanted.intersection(term for one in languages for term in indexed_terms(word, one))

    reach = SNIPPET_CHARACTERS - 2 * LEAD_CHARACTERS
    window: deque[tuple[int, frozenset[str]]] = deque()
    held: Counter[str] = Counter()
    most = place = 0
    for word in _WORD.finditer(text):
        if found := matches(word[0]):
            window.append((word.start(), found))
            held.update(found)
            while window[0][0] < word.end() - reach:
                held -= Counter(window.popleft()[1])
            if len(held) > most:
                most, place = len(held), window[0][0]
                if most == len(wanted):
                    break
    return place
