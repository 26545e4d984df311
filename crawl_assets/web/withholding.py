"""Taking credentials out of what is kept: by their fields' names, and by their values."""

import html
import json
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote, quote_plus, unquote_plus

WITHHELD = "[withheld]"
MAX_LEARNED = 64
MAX_PLACES = 10_000
# What stands before a value in an address: its parameter's name, its folder, or a mere separator.
_PLACE = rb"(?:(?<![\w.~-])([\w.~-]{0,60}+[=/])|[?&;])"

# Narrower than for headers, since a body also has an author, a keyword and a next page's token.
_SURE = (
    r"(?:access|refresh|id|auth|session|bearer|api|private|oauth|user|login)[_-]?token"
    r"|pass(?:word|wd|phrase)|secret|jwt|authorization|credentials?"
)
_SURE_NAME = re.compile(rf"(?:{_SURE})\]?$|^(?:pass|pwd)$", re.IGNORECASE)
_LIKELY_NAME = re.compile(
    r"(?:token|api[_-]?key|sess(?:ion)?[_-]?(?:id|key)?|signature|assertion|code_verifier|otp)\]?$"
    r"|^(?:auth|sid)$",
    re.IGNORECASE,
)
_CURSOR = re.compile(r"page|next|prev|continu|cursor|scroll|sync", re.IGNORECASE)
_QUERY_FIELD = re.compile(r"(?:^|(?<=[?&]))([^?&=\s\"{]{1,100})=([^&#\s]+)")
_JSON_FIELD = re.compile(r'"([\w.-]{1,100})"\s*:\s*"((?:[^"\\]|\\.)++)"')
_PART = re.compile(r'(?<=; name=")([^"\r\n]{1,100})"\r\n(?:[^\r\n]++\r\n)*+\r\n([^\r\n]++)')
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.")


def names_credential(field: str) -> bool:
    is_likely = _LIKELY_NAME.search(field) and not _CURSOR.search(field)
    return bool(is_likely or _SURE_NAME.search(field))


def _is_surely_one(field: str, value: str) -> bool:
    return bool(_SURE_NAME.search(field) or (names_credential(field) and _JWT.match(value)))


def _without(
    text: str, fields: Iterable[re.Pattern[str]], is_secret: Callable[[str, str], bool]
) -> tuple[str, list[str]]:
    """The text without the values of its secret fields, and those values."""
    found: list[str] = []

    def replace(match: re.Match[str]) -> str:
        if not is_secret(unquote_plus(match[1]), match[2]):
            return match[0]
        found.append(unquote_plus(match[2]) if match.re is _QUERY_FIELD else match[2])
        start, end = match.span(2)
        return text[match.start() : start] + WITHHELD + text[end : match.end()]

    for field in fields:
        text = field.sub(replace, text)
    return text, found


class Withholder:
    """It learns the values that it meets under a credential's name, to know them elsewhere too."""

    def __init__(self) -> None:
        self._given: list[bytes] = []
        self._learned: dict[str, list[bytes]] = {}
        self._places: dict[tuple[str, bytes | None], bytes] = {}  # by origin and place

    def add(self, value: str) -> None:
        self._given += _spellings(value)

    def learn(self, values: Iterable[str]) -> None:
        # A new dict each time, since a thread may be reading the old one.
        learned = self._learned | {v: s for v in values if (s := _spellings(v))}
        self._learned = dict(list(learned.items())[-MAX_LEARNED:])

    def from_bytes(self, data: bytes, origin: str | None = None) -> bytes:
        """With the origin that sent them, it notes where that puts a secret into its addresses."""
        learned = (spelling for each in self._learned.values() for spelling in each)
        for secret in sorted({*self._given, *learned}, key=len, reverse=True):
            if origin and secret in data and len(self._places) < MAX_PLACES:
                for found in re.finditer(_PLACE + re.escape(secret), data):
                    self._places[origin, found[1]] = secret
            data = data.replace(secret, WITHHELD.encode())
        return data

    def from_text(self, text: str, origin: str | None = None) -> str:
        return self.from_bytes(text.encode("latin-1", "replace"), origin).decode("latin-1")

    def restored(self, url: str, origin: str) -> str:
        """An origin gets a secret back only in a place where it has itself written it."""

        def restore(found: re.Match[bytes]) -> bytes:
            marker = WITHHELD.encode()
            return found[0].replace(marker, self._places.get((origin, found[1]), marker))

        return re.sub(_PLACE + re.escape(WITHHELD.encode()), restore, url.encode()).decode()

    def from_url(self, url: str) -> str:
        """A plain `token` stays, since an image's signed address is no login."""
        path, mark, query = url.partition("?")
        return path + mark + _without(query, [_QUERY_FIELD], _is_surely_one)[0]

    def from_request(self, body: bytes, learns: bool) -> bytes:
        """Of a form, plain or multipart, or of JSON."""
        text = body.decode("latin-1")
        is_form = not text.lstrip().startswith(("{", "[", "--"))
        fields = [_QUERY_FIELD] if is_form else [_JSON_FIELD, _PART]
        text, found = _without(text, fields, lambda name, _: names_credential(name))
        self.learn(found if learns else ())
        return self.from_bytes(text.encode("latin-1"))

    def from_json_answer(self, body: bytes) -> bytes:
        """A translation has a `password` too, so the value must look like a key."""
        text, found = _without(
            body.decode("latin-1"),
            [_JSON_FIELD],
            lambda name, value: _is_surely_one(name, value) and _is_distinct(value),
        )
        self.learn(found)
        return text.encode("latin-1")


def _is_distinct(value: str) -> bool:
    """Whether it cannot be a word or a number of the page's own, which must stay."""
    is_plain = value.isalpha() or value.isdigit() or not re.search(r"[^A-Za-z ]", value)
    return len(value) >= (20 if is_plain else 8) and not (is_plain and " " in value)


def _spellings(value: str) -> list[bytes]:
    if not _is_distinct(value):
        return []
    escaped = json.dumps(value)[1:-1]
    ways = {value, html.escape(value), escaped, escaped.replace("/", "\\/")}
    ways |= {quote(value, safe="", errors="replace"), quote_plus(value, errors="replace")}
    return [way.encode(errors="replace") for way in ways]
