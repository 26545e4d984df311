"""The time of day and its zone."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from crawl_assets.extract.convert.locale import Locale, Unconvertible

_HALF = r"(?i:[ap]\.? ?m\b\.?)"
_TIME = re.compile(
    r"(?P<early>午前|午後|上午|下午|晚上|오전|오후)? ?(?<![\d:.])(?<!\d[+-])(?P<hour>\d{1,2})"
    rf"(?:(?: ?[h時时点시] ?|:|\.(?=\d\d ?(?:Uhr|uur|h\b|{_HALF}|$)))(?P<minute>\d\d)(?!\d)[分분]?"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"|(?= ?(?:Uhr|uur|h\b|[時时点시]|{_HALF})))"
    rf"(?: ?(?P<half>{_HALF})| ?(?:Uhr|uur|hrs?\b|h\b))?"
    r"[ ,(]*(?:(?:UTC|GMT|Z)? ?(?P<offset>[+-](?:\d{4}|\d\d?(?::\d\d)?))(?![\d:])"
    r"|\[?(?P<place>[A-Z][a-z]+/[A-Za-z_/]+)|(?P<name>[A-Z]{1,5}\b|(?i:z|utc|gmt|[ecmp][sd]t)\b))?"
)
_COMPACT = re.compile(r"^ ?T(\d\d)(\d\d)(\d\d)")
_OFFSET_HOURS = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1,
    "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "WAT": 1, "EAT": 3, "PKT": 5,
    "WIB": 7, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "ACDT": 10.5,
    "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EST": -5, "EDT": -4, "CDT": -5,
    "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}  # fmt: skip
_SHARED_NAMES: dict[str, dict[str, float]] = {
    "CST": {"US": -6, "CA": -6, "MX": -6, "CN": 8, "TW": 8, "zh": 8},
    "IST": {"IN": 5.5, "hi": 5.5, "IE": 1, "IL": 2, "he": 2},
}
_PLACES = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}
# Countries whose other zones are those of outlying parts.
_MAIN_ZONES = {
    "ES": "Europe/Madrid", "PT": "Europe/Lisbon", "NZ": "Pacific/Auckland", "CN": "Asia/Shanghai",
    "CL": "America/Santiago", "EC": "America/Guayaquil", "UA": "Europe/Kyiv",
}  # fmt: skip


def moment_on(day: date, rest: str, locale: Locale) -> datetime:
    """The UTC instant of the time in `rest` on that day. With no time, no zone shifts the day."""
    matches = list(_TIME.finditer(_COMPACT.sub(r"\1:\2:\3", rest)))
    if not matches:
        if re.search(r"\d:\d|^ ?T\d", rest):
            raise Unconvertible("the time of day cannot be read")
        return datetime.combine(day, time(), UTC)
    match = matches[0]
    if len(matches) > 1 or _is_span(match):
        raise Unconvertible("more than one time of day")
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if half := (match["half"] or match["early"] or "").lower():
        is_late = half[0] == "p" or half in ("午後", "下午", "晚上", "오후")
        hour = hour % 12 + 12 * is_late if hour <= 12 else hour
    if hour > 24 or minute > 59 or second > 60 or (hour == 24 and minute + second):
        raise Unconvertible("no such time of day")
    microseconds = int((match["fraction"] or "").ljust(6, "0")[:6])
    zone = _zone(match, locale, day)
    try:
        local = datetime.combine(day, time(), zone) + timedelta(
            hours=hour, minutes=minute, seconds=second, microseconds=microseconds
        )
        moment = local.astimezone(UTC)
    except OverflowError:
        raise Unconvertible("no such date") from None
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise Unconvertible(f"ambiguous: the clocks change at that time in {zone}")
    return moment


def _is_span(match: re.Match[str]) -> bool:
    """Whether what looks like an offset ends a span of hours, as in `10:00-12:00`."""
    offset = match["offset"] or ""
    is_marked = match["second"] or re.search("UTC|GMT", match[0]) or match.string.lstrip()[0] == "T"
    return offset.startswith("-") and ":" in offset and not is_marked


def _zone(match: re.Match[str], locale: Locale, day: date) -> tzinfo:
    if offset := match["offset"]:
        digits = offset[1:].replace(":", "")
        hours, minutes = (int(digits), 0) if len(digits) < 3 else divmod(int(digits), 100)
        if hours > 14 or minutes > 59:
            raise Unconvertible(f"no such offset from UTC: {offset}")
        return timezone(timedelta(hours=hours, minutes=minutes) * (-1 if offset[0] == "-" else 1))
    name = (match["name"] or "").upper()
    if name in _OFFSET_HOURS:
        return timezone(timedelta(hours=_OFFSET_HOURS[name]))
    if place := match["place"] or _PLACES.get(name):
        return _named_zone(place)
    for where in (locale.region, locale.tongue):
        if where in _SHARED_NAMES.get(name, {}):
            return timezone(timedelta(hours=_SHARED_NAMES[name][where]))
    if locale.timezone:
        return _named_zone(locale.timezone)
    if len(name) > 2 and name.endswith("T"):
        raise Unconvertible(f"ambiguous: {name} names no single time zone; set a timezone")
    zones = zones_of(locale)
    noon = datetime.combine(day, time(12))
    if len({zone.utcoffset(noon) for zone in zones}) > 1:
        country = locale.country or locale.region
        raise Unconvertible(f"ambiguous: {country} has several time zones; set a timezone")
    return zones[0]


def zones_of(locale: Locale) -> list[tzinfo]:
    """Those that a time with no zone may be in. UTC stands in where no region is known."""
    if locale.timezone:
        return [_named_zone(locale.timezone)]
    if not (country := locale.country or locale.region):
        return [UTC]
    from babel.core import get_global

    names = [_MAIN_ZONES[country]] if country in _MAIN_ZONES else None
    return list(map(_named_zone, names or get_global("territory_zones").get(country, ()))) or [UTC]


def _named_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Unconvertible(f"unknown time zone {name}") from None
