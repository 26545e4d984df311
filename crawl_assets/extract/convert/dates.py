"""Calendar dates, in figures or with the month's name."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import NamedTuple

from crawl_assets.extract.convert.locale import Locale, Unconvertible, cldr, tidy
from crawl_assets.extract.convert.months import month_number
from crawl_assets.extract.convert.relative import Relative, find_relative
from crawl_assets.extract.convert.times import moment_on, zones_of

_WORD = r"(?:[^\W\d_]|[\u0900-\u0dff\u0e31-\u0e4e]){2,14}"
_ORDINAL = r"(?:st|nd|rd|th|er|\.?[º°ª]|-?го)?"
_FORMS = [
    re.compile(r"(?<![\d.])" + pattern + r"(?!\d)", re.I)
    for pattern in (
        r"(?P<y>\d{4})(?P<mark>[-/.]) ?(?P<m>\d\d?)(?P=mark) ?(?P<d>\d\d?)",
        r"(?P<y>\d{4}) ?[年년] ?(?P<m>\d\d?) ?[月월] ?(?P<d>\d\d?) ?[日일号]",
        r"(?P<a>\d\d?) ?(?P<mark>[-/.]) ?(?P<b>\d\d?) ?(?P=mark) ?(?P<c>\d{4}|\d\d(?![:.]\d))",
        r"(?P<d>\d\d?) tháng (?P<m>\d\d?),? (?:năm )?(?P<y>\d{4})",
        rf"(?P<d>\d\d?){_ORDINAL}[-./ ]{{0,2}}(?:de |of |d['’])?(?P<name>{_WORD})"
        r"[-.,/، ]{0,3}(?:del? |[คพ]\.ศ\. )?(?P<y>\d{4})",
        rf"(?<!\w)(?P<name>{_WORD})[-.,/ ]{{1,2}}(?:the )?(?P<d>\d\d?){_ORDINAL}"
        r"[-.,/، ]{1,3}(?:del? )?(?P<y>\d{4})",
        rf"(?P<y>\d{{4}})[-.,/ ]{{1,2}}(?:m\. |gada )?(?P<name>{_WORD})"
        r"[-./ ]{1,2}(?P<d>\d\d?)(?!:)",
        rf"(?P<d>\d\d?)(?:-|\.? )(?P<name>{_WORD})(?:-|\.? ['’]?)(?P<y>\d\d)(?![:.,]\d|, \d{{4}})",
    )
]
_COMPACT = re.compile(r"^(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)(?=T\d|$)")
_YEAR_LAST = re.compile(r"([A-Za-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: [A-Z]+| [+-]\d{4})?) (\d{4})")
_EPOCH = re.compile(r"(\d{9,10})(\d{3})?")
_RANGE_START = re.compile(r"(?<![\d:.])\d\d?\.? ?(?:[-–—]|to|bis|au|al|and|und) ?$")
_TWO_NUMBERS = re.compile(r"\d\D{1,25}\d\d|\d{4}\D{1,25}\d")


class Stated(NamedTuple):
    day: date
    start: int
    end: int


def to_date(raw: str, locale: Locale) -> date:
    """The day as the text states it, whatever time and zone follow."""
    text = _prepare(raw)
    if moment := _from_epoch(text, locale):
        return moment.date()
    if counted := _from_relative(text, locale):
        return counted[1].date()
    return _only_date(text, locale).day


def to_datetime(raw: str, locale: Locale) -> datetime:
    """The instant in UTC. A time with no zone is in the locale's, its region's, or else UTC."""
    text = _prepare(raw)
    if moment := _from_epoch(text, locale):
        return moment
    if counted := _from_relative(text, locale):
        relative, moment = counted
        if relative.is_timed:
            return moment.astimezone(UTC)
        return moment_on(moment.date(), relative.clock, locale)
    stated = _only_date(text, locale)
    return moment_on(stated.day, f"{text[: stated.start]} {text[stated.end :]}", locale)


def find_dates(text: str, locale: Locale, *, any_language: bool = True) -> list[Stated]:
    """The dates in tidy text that have one reading, in order."""
    return sorted(
        (found for found in _readings(text, locale, any_language) if isinstance(found, Stated)),
        key=lambda stated: stated.start,
    )


def _prepare(raw: str) -> str:
    return _YEAR_LAST.sub(r"\1 \3 \2", tidy(raw))


def _from_epoch(text: str, locale: Locale) -> datetime | None:
    match = _EPOCH.fullmatch(text) if locale.machine else None
    if not match or len(text) == 12:  # twelve digits are more often YYYYMMDDhhmm
        return None
    moment = datetime.fromtimestamp(int(match[1]), UTC)
    return moment.replace(microsecond=int(match[2] or 0) * 1000)


def _from_relative(text: str, locale: Locale) -> tuple[Relative, datetime] | None:
    """With the moment that it names, on the clocks of the middle of the page's region."""
    if not locale.now or not (relative := find_relative(text, locale)):
        return None
    now = locale.now
    clocks = sorted(map(now.astimezone, zones_of(locale)), key=lambda at: at.replace(tzinfo=None))
    clock = clocks[len(clocks) // 2]
    if relative.is_timed:  # hours pass at one pace, whatever the clocks do
        return relative, relative.counted_from(now).astimezone(clock.tzinfo)
    return relative, relative.counted_from(clock)


def _only_date(text: str, locale: Locale) -> Stated:
    dates = []
    for reading in _readings(text, locale, any_language=True):
        if isinstance(reading, Unconvertible):
            raise reading
        dates.append(reading)
    if not dates:
        raise Unconvertible("no date with a day, a month and a year")
    if len({stated.day for stated in dates}) > 1 or _RANGE_START.search(text[: dates[0].start]):
        raise Unconvertible("more than one date")
    return dates[0]


def _readings(text: str, locale: Locale, any_language: bool) -> Iterator[Stated | Unconvertible]:
    forms = [_COMPACT] if _COMPACT.match(text) else _FORMS if _TWO_NUMBERS.search(text) else []
    taken: list[tuple[int, int]] = []
    for match in (match for form in forms for match in form.finditer(text)):
        if any(start < match.end() and match.start() < end for start, end in taken):
            continue
        try:
            if not (day := _read(match.groupdict(), locale, any_language)):
                continue
            yield Stated(day, *match.span())
        except Unconvertible as error:
            yield error
        taken.append(match.span())


def _read(parts: dict[str, str], locale: Locale, any_language: bool) -> date | None:
    if "a" in parts:
        return _from_figures(parts, locale)
    if "m" in parts:
        return _date(parts["y"], int(parts["m"]), int(parts["d"]), locale)
    month = month_number(parts["name"], locale, any_language=any_language)
    return _date(parts["y"], month, int(parts["d"]), locale) if month else None


def _from_figures(parts: dict[str, str], locale: Locale) -> date:
    first, second, last = int(parts["a"]), int(parts["b"]), parts["c"]
    is_plain = max(first, second) > 12 or first == second
    order = (locale.date_order or "").lower()
    if len(last) == 2:
        order = order or _usual_order(locale, parts["mark"])
        if order == "ymd":
            return _date(parts["a"].zfill(2), second, int(last), locale)
    elif order not in ("dmy", "mdy"):
        order = "" if is_plain else _usual_order(locale, parts["mark"])
    if order not in ("dmy", "mdy"):
        if not is_plain or (len(last) == 2 and locale.tongue != "en" and int(last) <= 31):
            raise Unconvertible("ambiguous: the order of day and month is unknown; set date_order")
        order = "dmy" if first > 12 else "mdy"
    day, month = (first, second) if order == "dmy" else (second, first)
    return _date(last, month, day, locale)


def _usual_order(locale: Locale, mark: str) -> str:
    # English has no one order, and nor has Canada or the Philippines.
    if (locale.tongue == "en" and locale.region in (None, "CA", "PH", "ZA")) or not (
        data := cldr(locale.language)
    ):
        return ""
    if locale.tongue == "en" and locale.region != "US" and data.territory in (None, "US"):
        return ""
    pattern = data.date_formats["short"].pattern.lower()
    order = "".join(sorted("dmy", key=pattern.find))
    if order == "mdy" and mark == ".":  # dots suggest a European site under a default language
        return ""
    return order


def _date(year_digits: str, month: int, day: int, locale: Locale) -> date:
    year = int(year_digits)
    if len(year_digits) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    elif locale.tongue == "th" and year > 2400:
        year -= 543  # the Buddhist era
    elif locale.tongue in ("fa", "ar", "ps") and year < 1600:
        raise Unconvertible("not a date of the Gregorian calendar")
    try:
        if year >= 1000:  # 0001-01-01 is how databases say "none"
            return date(year, month, day)
    except ValueError:
        pass
    raise Unconvertible("no such date")
