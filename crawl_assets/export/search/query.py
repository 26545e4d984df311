"""Answering a query: BM25 from the index, raised by link rank, with near-duplicates folded."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crawl_assets.errors import InputError
from crawl_assets.export.search.clauses import clauses_of, languages_in
from crawl_assets.export.search.index import Clause, Index, Match
from crawl_assets.export.search.place import open_index
from crawl_assets.export.search.snippets import snippet

MAX_MATCHES = 10_000
# The most that link rank adds to a score, as a share of it.
LINK_WEIGHT = 1.0
# Bits in which the simhashes of near-duplicates may differ, as in `documents.near_duplicate_of`.
NEAR_BITS = 4
# A page's standing is 0 at its crawl's mean rank, and this much more for each doubling.
STEPS_A_DOUBLING = 2
_ALL_BITS = 2**64 - 1


class Result(NamedTuple):
    url: str
    title: str
    snippet: str
    score: float
    job: str


def search(index: Index, query: str, *, job: str | None = None, limit: int = 10) -> list[Result]:
    """A query has no syntax, so any text is valid."""
    clauses = clauses_of(query, languages_in(index, job))
    words = {term for clause in clauses for term in clause.terms}
    best = best_matches(index, clauses, job, limit)
    pages = index.shown([match.entry for _, match in best]) if best else {}
    return [
        Result(
            page["url"],
            page["title"],
            snippet(page["text"], words, query.strip()),
            round(score, 6),
            page["job"],
        )
        for score, match in best
        if (page := pages.get(match.entry))
    ]


def search_home(home: Path, query: str, job: str | None, limit: int) -> list[Result]:
    """Refuses an index or a job that is not there, where `search` would just find nothing."""
    with open_index(home) as index:
        if not index.exists():
            raise InputError(
                "There is no search index. Crawl a job that has `search: true`, "
                "or, if you have, build the index again with `crawl reindex`."
            )
        if job is not None and job not in (jobs := index.jobs()):
            held = f"It has those of: {', '.join(jobs)}." if jobs else "It is empty."
            raise InputError(f"The search index has no pages of a job {job[:100]!r}. {held}")
        return search(index, query, job=job, limit=limit)


def best_matches(
    index: Index,
    clauses: Sequence[Clause],
    job: str | None,
    limit: int,
    link_weight: float = LINK_WEIGHT,
) -> list[tuple[float, Match]]:
    """Asks the index for more until no match that it held back could enter the list."""
    if not clauses:
        return []
    asked = 5 * limit
    while True:
        matches = index.matches(clauses, job, asked)
        scored = [(one.bm25 * (1 + link_weight * _repute(one.standing)), one) for one in matches]
        scored.sort(key=lambda pair: (-pair[0], pair[1].url_length, pair[1].page))
        best = _folded(scored, limit)
        if len(matches) < asked or asked == MAX_MATCHES:
            return best
        if len(best) == limit and best[-1][0] > matches[-1].bm25 * (1 + link_weight):
            return best
        asked = min(asked * 8, MAX_MATCHES)


def _repute(standing: int) -> float:
    """From 0 to 1, and a half for a page of mean rank."""
    return 1 / (1 + 2 ** (-standing / STEPS_A_DOUBLING))


def _folded(scored: list[tuple[float, Match]], limit: int) -> list[tuple[float, Match]]:
    """The best match stands for its near-duplicates, so a word that only one has still finds it."""
    kept: list[tuple[float, Match]] = []
    for score, match in scored:
        if not any(_is_alike(match, better) for _, better in kept):
            kept.append((score, match))
            if len(kept) == limit:
                break
    return kept


def _is_alike(one: Match, other: Match) -> bool:
    is_near = ((one.simhash ^ other.simhash) & _ALL_BITS).bit_count() <= NEAR_BITS
    return one.page == other.page or (is_near and one.simhash != 0)  # 0 is a text with no words
