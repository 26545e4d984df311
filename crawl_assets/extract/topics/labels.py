"""A topic's labels: proposed from a few terms, and corrected by a person."""

import hashlib
import heapq
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from crawl_assets.errors import InputError
from crawl_assets.extract.topics.words import page_words, url_words, words_in
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.topics import Label

MAX_LABELS = 10_000
MAX_TERMS = 100
MAX_TITLE_CHARS = 200
# A page is proposed as on the topic from this share of the best page's match, and as off it up to
# the lower one. Those between are skipped until a person decides.
YES_SHARE, NO_SHARE = 0.3, 0.1
# Terms count for half of what they can when they are this share of a page's words.
HALF_DENSITY = 0.01
# Added to each page's length, so that one word does not make a stub the best match.
PADDING_WORDS = 200


class PageText(NamedTuple):
    url: str
    title: str
    text: str


def page_id(url: str) -> str:
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:32]


def _label(page: PageText, answer: str, source: str, match: float | None = None) -> Label:
    words = json.dumps(page_words(page.title, page.text), separators=(",", ":"))
    title = page.title[:MAX_TITLE_CHARS].replace("\0", "")
    return Label(page_id(page.url), page.url, title, answer, source, match, words)


def require_topic(ledger: Ledger, topic: str) -> None:
    known = {*ledger.topics.label_counts(), *(one.topic for one in ledger.topics.versions())}
    if topic not in known:
        hint = suggest(topic, sorted(known)) if known else "`crawl topic propose` starts one"
        raise InputError(f"There is no topic named {brief(topic)}; {hint}")


def _spaced(words: Iterable[str]) -> str:
    """Two spaces, so that counting finds a word twice in a row."""
    return f" {'  '.join(words)} "


class Terms:
    def __init__(self, terms: Sequence[str]) -> None:
        terms = [part for term in terms for part in term.split(",") if part.strip()]
        if not 0 < len(terms) <= MAX_TERMS:
            raise InputError(f"Give from 1 to {MAX_TERMS} terms.")
        if wordless := [term for term in terms if not words_in(term)]:
            raise InputError(f"The term {brief(wordless[0])} has no word of two letters or more.")
        self._phrases = sorted({_spaced(words_in(term)) for term in terms})

    def match(self, page: PageText) -> float:
        """From 0 to 1: how dense the terms are in its text, and whether they name the page."""
        words = words_in(page.text)
        text, name = _spaced(words), _spaced([*words_in(page.title), "|", *url_words(page.url)])
        density = sum(map(text.count, self._phrases)) / (len(words) + PADDING_WORDS)
        is_named = any(phrase in name for phrase in self._phrases)
        return round(0.75 * density / (density + HALF_DENSITY) + 0.25 * is_named, 4)


def propose(
    ledger: Ledger, topic: str, terms: Terms, pages: Iterable[PageText], count: int
) -> list[Label]:
    """Replaces earlier proposals, and leaves a person's labels alone. Gives the new ones.

    Up to half are the best matches. The rest are a sample of the pages that hardly match.
    """
    decided = {one.page for one in ledger.topics.labels(topic) if one.source == "person"}
    best: list[tuple[float, str, Label]] = []
    sample: list[tuple[str, Label]] = []
    top = 0.0
    for page in pages:
        match = terms.match(page)
        top = max(top, match)
        if page_id(page.url) not in decided:
            label = _label(page, "skip", "proposed", match)
            _keep(best, (match, label.page, label), count // 2)
            _keep(sample, (label.page, label), 2 * count)
    if not top:
        raise InputError("No archived page has any of these terms, so nothing was proposed.")
    labels = [
        replace(label, label="yes") if match >= YES_SHARE * top else label
        for match, _, label in sorted(best, reverse=True)
        if match > NO_SHARE * top
    ]
    off = [label for _, label in sorted(sample) if (label.match or 0) <= NO_SHARE * top]
    labels += [replace(label, label="no") for label in off[: count - len(labels)]]
    with ledger.write():
        ledger.topics.drop_proposals(topic)
        decided = {one.page for one in ledger.topics.labels(topic)}
        labels = [label for label in labels if label.page not in decided]
        _put(ledger, topic, labels)
    return labels


def _keep(heap: list, entry: tuple, size: int) -> None:
    (heapq.heappush if len(heap) < size else heapq.heappushpop)(heap, entry)


def _put(ledger: Ledger, topic: str, labels: Sequence[Label]) -> None:
    with ledger.write():
        ledger.topics.put_labels(topic, labels)
        if ledger.topics.label_counts().get(topic, 0) > MAX_LABELS:
            raise InputError(f"A topic has at most {MAX_LABELS:,} labels, so nothing was changed.")


def correct(
    ledger: Ledger,
    topic: str,
    answers: Mapping[str, str],
    archived: Callable[[Collection[str]], Iterable[PageText]],
) -> tuple[int, int]:
    """Record a person's answer for each URL, or none of them. Gives how many changed and are new.

    Only a page that has no label yet needs to be in the archive.
    """
    known = {label.url: label for label in ledger.topics.labels(topic)}
    wanted = answers.keys() - known.keys()
    new = [_label(page, answers[page.url], "person") for page in archived(wanted)] if wanted else []
    if lacking := sorted(wanted - {label.url for label in new}):
        more = f" or {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
        raise InputError(
            f"The archive has no HTML page for {lacking[0]}{more}, so no label was changed. "
            "Crawl a page before you label it, and name it by where it redirects to."
        )
    old = [known[url] for url in answers if url in known]
    _put(ledger, topic, [*new, *(replace(o, label=answers[o.url], source="person") for o in old)])
    return sum(label.label != answers[label.url] for label in old), len(new)
