"""What makes two names, or two identifiers, the same. No rule here is fuzzy."""

import re
import unicodedata
from typing import NamedTuple
from urllib.parse import unquote

from crawl_assets.jobs.graph import PAGE_KIND

PERSON, ORGANIZATION, PLACE = "person", "organization", "place"
MAX_NAME_CHARS = 300
MAX_IDENTIFIER_CHARS = 2000
# A longer name is abbreviated in too many ways.
MAX_NAME_WORDS = 8
# Soft hyphens, zero-width spaces and marks of direction. Joiners stay, since they change words.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_AFTER_INITIAL = re.compile(r"(?<=\b\w\.)(?=\w)")
_WEB = re.compile(r"(?:https?:)?//(?:www\.)?([^/?#\s]+\.[^/?#\s]+)(.*)", re.IGNORECASE)
_URN = re.compile(r"(?:urn|doi|did|isni|tag):\S+", re.IGNORECASE)
# Themes leave these front pages in `sameAs` when nobody has filled in a profile.
_PROFILE_SITES = frozenset(
    f"{name}.com"
    for name in (
        "facebook",
        "twitter",
        "x",
        "instagram",
        "linkedin",
        "youtube",
        "pinterest",
        "tiktok",
        "github",
    )
)


class Name(NamedTuple):
    id: str
    kind: str
    text: str


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def folded(text: str) -> str:
    """Without differences of case, spacing or Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", _INVISIBLE.sub("", text))
        text = unicodedata.normalize("NFKC", text.casefold())
    return " ".join(text.lower().split())


def name_of(kind: str, text: str) -> Name | None:
    """None for what cannot be a name: a long text, or one with no letter or digit."""
    if len(text) > MAX_NAME_CHARS or not any(map(str.isalnum, text)):
        return None
    key = _AFTER_INITIAL.sub(" ", folded(text)) if kind == PERSON else folded(text)
    return Name(f"{kind}:{key}", kind, " ".join(text.split()))


def page_name(url: str, title: str | None = None) -> Name:
    """A page is known by its URL, since many share a title."""
    return Name(f"{PAGE_KIND}:{url}", PAGE_KIND, (title or "")[:MAX_NAME_CHARS] or url)


def _is_initial(word: str) -> bool:
    letter = word.removesuffix(".")
    return len(letter) == 1 and letter != letter.upper()


def short_forms(name: Name) -> tuple[bool, list[str]]:
    """Whether a person's name starts with initials, and then its one form, or else all that fit it.

    `A. Doe` has the form `a|doe`, and `Alex Bo Doe` fits `a|bo doe`, `a|doe` and `a b|doe`.
    """
    words = re.sub(r" \(\S+\)$", "", name.id).partition(":")[2].split()
    if name.kind != PERSON or not 1 < len(words) <= MAX_NAME_WORDS:
        return False, []

    def form(initials: int, rest: int) -> str:
        return " ".join(word[0] for word in words[:initials]) + "|" + " ".join(words[rest:])

    if _is_initial(words[0]):
        rest = next((at for at, word in enumerate(words) if not _is_initial(word)), len(words))
        return True, [form(rest, rest)]
    places = range(1, len(words))
    return False, [form(initials, rest) for rest in places for initials in range(1, rest + 1)]


def identifier_of(text: str) -> str | None:
    """A `sameAs` value without its scheme, www or last slash. None if it identifies nobody."""
    text = text.strip()
    if len(text) > MAX_IDENTIFIER_CHARS:
        return None
    if not (web := _WEB.fullmatch(text)):
        return text if _URN.fullmatch(text) else None
    identifier = web[1].lower() + unquote(web[2], errors="backslashreplace").rstrip("/#")
    return None if identifier in _PROFILE_SITES else identifier
