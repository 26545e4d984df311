"""Dates such as `2 days ago` and `yesterday`, which count from when the page was fetched."""

import re
from calendar import monthrange
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from crawl_assets.extract.convert.locale import Locale, Unconvertible, cldr

_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
# Unicode's data, as Babel ships it, has the counted forms and not these.
_DAYS = {
    0: "today heute aujourd'hui aujourd’hui hoy oggi hoje vandaag idag dziś dzisiaj dnes bugün "
    "сегодня сьогодні 今日 今天 오늘",
    -1: "yesterday gestern hier ayer ieri ontem gisteren igår wczoraj včera dün вчера вчора "
    "昨日 昨天 어제",
    -2: "vorgestern avant-hier anteayer anteontem eergisteren позавчера 一昨日 前天",
    1: "tomorrow demain domani amanhã jutro завтра 明日 明天 내일",
}
_DAY_OF = {word: days for days, words in _DAYS.items() for word in words.split()}
_DAY_WORD = re.compile(rf"(?<![\w-])({'|'.join(_DAY_OF)})(?![^\W\d])", re.I)
_ONE = r"an?|one|eine[mr]|une?|un[ao]|uma?|een"
_ENGLISH = {
    "second": "s|secs?", "minute": "mins?", "hour": "h|hrs?", "day": "d", "week": "w|wks?",
    "month": "mos?", "year": "y|yrs?",
}  # fmt: skip
# What else may stand in the text. Other words may change its meaning: `over 2 years ago`.
_FILLER = re.compile(
    r"\b(?:posted|published|updated|added|listed|edited|last|about|on|at|um|à|a las?|alle|om|в"
    r"|veröffentlicht|aktualisiert|publié|publicado|pubblicato)\b|[\W_]",
    re.I,
)
_CLOCK = re.compile(r"\d\d?[:.h]\d\d(?::\d\d)? ?(?:[ap]\.? ?m\b|Uhr|uur)?|\d\d? ?[ap]m\b", re.I)


class Relative(NamedTuple):
    amount: int  # below 0 for the past
    unit: str
    clock: str = ""  # the time of day that follows a word such as yesterday

    @property
    def is_timed(self) -> bool:
        return self.unit in _UNITS[:3]

    def counted_from(self, now: datetime) -> datetime:
        try:
            if self.unit not in ("month", "year"):
                return now + timedelta(**{f"{self.unit}s": self.amount})
            months = (
                now.year * 12 + now.month - 1 + self.amount * (12 if self.unit == "year" else 1)
            )
            year, month = months // 12, months % 12 + 1
            return now.replace(year, month, min(now.day, monthrange(year, month)[1]))
        except (ValueError, OverflowError):
            raise Unconvertible("no such date") from None


def find_relative(text: str, locale: Locale) -> Relative | None:
    """Only where the text says nothing else."""
    if len(text) > 60:
        return None
    if text.lower() == "just now":
        return Relative(0, "second")
    if word := _DAY_WORD.search(text):
        rest = text[: word.start()] + " " + text[word.end() :]
        clock = _CLOCK.search(rest)
        is_alone = not _FILLER.sub("", _CLOCK.sub("", rest, 1))
        is_here = word[1].lower() == "hier" and locale.tongue in ("de", "nl")
        days = _DAY_OF.get(word[1].lower())
        if days is None or is_here or not is_alone:
            return None
        return Relative(days, "day", clock[0] if clock else "")
    for tongue in dict.fromkeys((locale.language or "en", "en")):
        for pattern, unit, sign in _patterns(tongue):
            if (match := pattern.search(text)) and not _FILLER.sub("", text.replace(match[0], "")):
                return Relative(sign * (int(match[1]) if match[1].isdecimal() else 1), unit)
    return None


@lru_cache(maxsize=64)
def _patterns(language: str) -> list[tuple[re.Pattern[str], str, int]]:
    fields = data._data["date_fields"] if (data := cldr(language)) else {}
    count = rf"(?<![\d.,])(\d{{1,4}}|\b(?:{_ONE})\b) ?"
    patterns = []
    for unit in _UNITS:
        for tense, sign in (("past", -1), ("future", 1)):
            forms = {
                re.escape(" ".join(form.split())).replace(r"\{0\}\ ", "@").replace(r"\{0\}", "@")
                for width in (unit, f"{unit}-short")
                for form in fields.get(width, {}).get(tense, {}).values()
                if "{0}" in form
            }
            if language == "en" and sign < 0:
                forms.add(f"@(?:{_ENGLISH[unit]}) ago")
            patterns += [(re.compile(f.replace("@", count), re.I), unit, sign) for f in forms]
    return patterns
