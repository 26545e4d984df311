"""What a query asks of the index, in each script and in each language that the index holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from crawl_assets.export.search.index import Clause, Index
from crawl_assets.export.search.text import (
    HANGUL,
    STEMMERS,
    UNSPACED,
    WORD_START,
    language_mark,
    stems,
    syllables,
    terms,
)

# The rest of a longer query is passed over.
MAX_QUERY_CHARACTERS = 10_000
MAX_QUERY_TERMS = 64
MAX_CLAUSES = 500  # OpenSearch takes 1,024, and each is asked of two fields
# Two neighbours of the query that are neighbours in the page count again, by this much.
PAIR_WEIGHT = 0.5
# A stem counts for less than the word as typed, which a page has as well.
STEM_WEIGHT = 0.7

_UNSPACED = re.compile(f"[{UNSPACED}]")
_SCRIPTS = re.compile(
    "(?P<han>[\u3400-\u9fff]+)|(?P<kana>[\u3040-\u309f]+)|[^\u3040-\u309f\u3400-\u9fff]+"
)
_PARTICLE = re.compile(
    "(?<=.)(?:에서|에게|으로|부터|까지|처럼|보다|한테|이나|이란|[에로와과])?[은는이가을를의도만]?$"
)


def languages_in(index: Index, job: str | None) -> list[str]:
    """Those with a stemmer, other than English."""

    def has(*codes: str) -> bool:
        return bool(index.matches([Clause((language_mark(code),), 1.0) for code in codes], job, 1))

    return [code for code in STEMMERS if has(code)] if has(*STEMMERS) else []


def clauses_of(query: str, languages: Sequence[str] = ()) -> list[Clause]:
    query = query[:MAX_QUERY_CHARACTERS]
    phrases: list[tuple[str, ...]] = []
    found: list[Clause] = []
    room = MAX_QUERY_TERMS
    for part in query.split():
        words = terms(part)[:room]
        room -= len(words)
        for is_unspaced, group in groupby(words, lambda word: bool(_UNSPACED.match(word))):
            if is_unspaced:
                phrases.append(run := tuple(group))
                found += _parts_of("".join(run))
            else:
                for word in group:
                    phrases.append((word,))
                    found += _korean(word) if HANGUL.search(word) else [Clause((word,), 1.0)]
    for language in languages:
        found += (Clause((stem,), STEM_WEIGHT) for stem in stems(query, language)[:MAX_QUERY_TERMS])
    found += (Clause(one + other, PAIR_WEIGHT) for one, other in pairwise(phrases))
    return list(dict.fromkeys(found))[:MAX_CLAUSES]


def _parts_of(run: str) -> Iterator[Clause]:
    """Text without spaces: the whole of it counts most, and then what may be its words."""
    yield Clause(tuple(run), 2.0)
    for found in _SCRIPTS.finditer(run):
        word = found[0]
        if found["kana"] and (len(word) < 3 or word == run):  # endings and particles
            continue
        if word != run:
            yield Clause(tuple(word), 1.0)
        # Most Chinese words have two characters. Other scripts spell sounds, and need more.
        size = 2 if found["han"] else 4
        if len(word) >= 2 * size:
            starts = range(len(word) - size + 1)
            yield from (Clause(tuple(word[at : at + size]), 0.5) for at in starts)


def _korean(word: str) -> Iterator[Clause]:
    """Particles are joined to a noun, in the page and in the query."""
    yield Clause((word,), 1.0)
    bare = _PARTICLE.sub("", word, count=1)
    if len(bare) == 1 and word[-1] not in "은는을를":  # more likely a word of two syllables
        bare = word
    for run in HANGUL.findall(bare):
        yield Clause((WORD_START, *syllables(run)), 1.0)
        if len(run) > 1:  # the end of a compound
            yield Clause(syllables(run), 0.5)
