"""Finding known names in text: whole words, longest first, in time that follows the text."""

from collections.abc import Iterable
from functools import lru_cache

import regex

from crawl_assets.export.entities.names import PERSON, Name, Span, folded, short_forms

# In scripts that put no space between words, each character is one.
_TOKEN = regex.compile(
    r"[[\w\xad]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\S\p{M}*|[\n\t]", regex.VERSION1
)
_STRAIGHT = str.maketrans("’‘", "''")


@lru_cache(2**16)
def _word(token: str) -> str:
    return folded(token).translate(_STRAIGHT)


class Gazetteer:
    def __init__(self, names: Iterable[Name]) -> None:
        # By its words: a name, or None if it is of several kinds, or that of namesakes.
        self._names: dict[str, Name | None] = {}
        self._starts: set[str] = set()
        self._in_lower_case: set[str] = set()
        for name in sorted(set(names)):
            self._add(name)

    def _add(self, name: Name) -> None:
        words = [_word(token) for token in _TOKEN.findall(name.text)]
        key = " ".join(words)
        if len(key) < 2 or not any(map(str.isalpha, key)):
            return
        earlier = self._names.setdefault(key, name)
        if earlier and (earlier.kind != name.kind or name.id.startswith(f"{earlier.id} (")):
            self._names[key] = None
        self._starts.update(" ".join(words[:count]) for count in range(1, len(words) + 1))
        if name.text.islower():
            self._in_lower_case.add(key)
        is_short, forms = short_forms(name)
        if forms and not is_short and name.text[0].isupper():
            # As a name of its own, so that the rule for initials decides whose it is.
            text = f"{name.text[0]}. {name.text.split()[-1]}"
            if short_forms(short := Name(f"{PERSON}:{folded(text)}", PERSON, text))[0]:
                self._add(short)

    def find(self, text: str) -> dict[Span, Name]:
        tokens = list(_TOKEN.finditer(text)) if self._names else []
        words = [_word(token[0]) for token in tokens]
        found, free = {}, 0
        for first, key in enumerate(words):
            if first < free or key not in self._starts:
                continue
            start, longest, last = tokens[first].start(), None, first
            while key in self._starts:
                # `apple` is not Apple.
                if key in self._names and (
                    key in self._in_lower_case or not text[start : tokens[last].end()].islower()
                ):
                    longest, free = self._names[key], last + 1
                last += 1
                key += " " + (words[last] if last < len(words) else "")
            if longest:
                found[Span(start, tokens[free - 1].end(), longest.kind)] = longest
        return found
