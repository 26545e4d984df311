"""When an article was published."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import chain, islice, pairwise

from crawl_assets.extract.convert import Locale, Unconvertible, to_date, to_datetime
from crawl_assets.extract.convert.dates import find_dates
from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates.nearby import Line, hints
from crawl_assets.extract.templates.view import View
from crawl_assets.extract.text import node_text, stamp_of

DATELINE_LINES = 14
MAX_ELEMENTS = 25

_TAGS = (
    "article:published_time", "og:article:published_time", "og:published_time", "article:published",
    "article:published_date", "citation_publication_date", "citation_date", "citation_online_date",
    "parsely-pub-date", "sailthru.date", "datepublished", "pubdate", "publishdate", "publish-date",
    "publish_date", "published_time", "published_at", "published", "publication_date", "og:pubdate",
    "article.published", "originalpublicationdate", "dcterms.issued",
    "dc.date.issued", "dcterms.created", "dc.date.created", "article_date_original",
)  # fmt: skip
_PUBLISHING_TAG = re.compile(r"pub(?:lish(?:ed)?|lication)?[-_.:]?(?:date|time)|date[-_.:]?publi")
_DATE_TAG = re.compile(r"[-_.:]date$")
# Many systems write the time of the last edit, or of the request, into these.
_VAGUE_TAGS = ("date", "dc.date", "dcterms.date", "created", "search_date", "og:release_date")
_EDIT_TAGS = (
    "article:modified_time",
    "og:updated_time",
    "dcterms.modified",
    "dc.date.modified",
    "last-modified",
    "lastmod",
    "revised",
)
_NAMED = (
    ":is(time, abbr.published, [class*=date i], [class*=datum i], "
    "[class*=publish i], [id*=date i], "
    "[class*=posted i], [class$=-time],  [class*=fecha i], [class*=timestamp i], "
    "[class*=created i]):not(body, input)"
)
_EDITED = re.compile(
    r"updat|modifi|edited|aktualis|geändert|änderung|bearbeitet|mis à jour|actualiz|atualiz|aggiorn"
    r"|\bstand\b|обновл",
    re.I,
)
_EDIT_LABEL = re.compile(rf"\D{{0,12}}(?:{_EDITED.pattern})\D{{0,12}}", re.I)
_PUBLISHED = re.compile(
    r"publi|posted|veröffentlich|erstellt|erschienen|geschrieben|verfasst|gepostet|\bdatum|\bdate:"
    r"|(?:meldung|mitteilung|artikel|beitrag) vom|pubblicat|опубликов|发布|公開",
    re.I,
)
# Beside a post in a forum stand the dates of its writer.
_OF_A_MEMBER = re.compile(
    r"(?:joined|regist\w+|member since|founded|last (?:seen|active|visit|post)|dabei seit|beiträge"
    r"|mitglied seit|inscri\w+|join date|born)\W*(?:on |am |le )?(?:\w{2,9}\W+)?$",
    re.I,
)
_FIRST_PUBLISHED = re.compile(
    r"(?:originally|first) (?:published|posted)|erstmals veröffentl", re.I
)
_CLOCK = re.compile(r"today|current|\bnow\b|clock|heute")
_NOT_ITS_DATE = re.compile(rf"{_CLOCK.pattern}|calendar|event|termin|picker")
_IN_PATH = re.compile(r"[/_-]((?:19|20)\d\d)([/-]?)(\d\d)\2(\d\d)(?=[/_.-]|$)")
_IN_SCRIPT = re.compile(
    r"""(?:atePublished|ublishedAt|ublished_at|ublish_date|ublishDate|ublicationDate|ublishedDate)"""
    r"""\\?["']? ?: ?\\?["'](\d{4}-\d\d-\d\d[^"'\\]{0,25})"""
)
_HAS_YEAR = re.compile(r"(?:19|20)\d\d|\d[./]\d\d?[./]\d\d")


def read_published(
    view: View, things: list[Thing], language: str | None, *, guess: bool = True
) -> dict[str, Found]:
    """`published` and `published_on`, or neither. The date of an edit is the last resort."""
    locales = [view.locale]
    if language and language != view.locale.tongue:
        # A declared English is often only the theme's default.
        locales.insert(0 if view.locale.tongue in (None, "en") else 1, Locale(language))
    found = (_read_in(locale, view, things, guess) for locale in locales)
    return next(filter(None, found), {})


def _read_in(locale: Locale, view: View, things: list[Thing], guess: bool) -> dict[str, Found]:
    for found in chain(_candidates(view, things, locale), _guesses(view, locale) if guess else ()):
        own = replace(locale, machine=found.machine)
        try:
            day = to_date(found.value, own)
        except Unconvertible:
            continue
        if day == date(1970, 1, 1) or day > view.fetched_on + timedelta(days=2):
            continue
        if found.source != "structure" and (earlier := _earlier(view, day, locale)):
            found, day = earlier
            own = replace(locale, machine=found.machine)
        try:
            moment = to_datetime(found.value, own)
        except Unconvertible:
            return {"published_on": found._replace(value=day)}
        stated = _local_day(view, found, moment, locale) or found._replace(value=day)
        return {"published": found._replace(value=moment), "published_on": stated}
    return {}


def _earlier(view: View, declared: date, locale: Locale) -> tuple[Found, date] | None:
    """Some systems declare each new build as the publication, and still show readers the first."""
    first = islice(_datelines(view, locale, edited=False), 1)
    shown = (one for one in first if len(one.raw) < 50 and re.search(r"[^\W\d]{3}", one.value))
    for found in chain(shown, _tags_like(view, _PUBLISHING_TAG)):
        with suppress(Unconvertible):
            day = to_date(found.value, replace(locale, machine=found.machine))
            if date(1995, 1, 1) < day < declared - timedelta(days=1):
                return found, day
    return None


def _local_day(view: View, found: Found, moment: datetime, locale: Locale) -> Found | None:
    """A stamp in UTC may fall on the day before or after the one that readers are shown."""
    if not found.value.endswith(("Z", "+00:00", "+0000")):
        return None
    days = {(moment + timedelta(hours=hours)).date() for hours in (-10, 0, 13)}
    for shown in islice(_datelines(view, locale, edited=False), 1):
        with suppress(Unconvertible):
            if (day := to_date(shown.value, locale)) in days - {moment.date()}:
                return shown._replace(value=day)
    return None


def _candidates(view: View, things: list[Thing], locale: Locale) -> Iterator[Found]:
    yield from view.texts(things, "datePublished")
    yield from view.structured_data.meta(*_TAGS)
    yield from view.texts(things, "dateCreated", "uploadDate", "issued", "created", "date")
    posts = view.structured_data.things("Question", "DiscussionForumPosting")[:1]
    yield from view.texts(posts, "datePublished", "dateCreated")
    in_path = _IN_PATH.search(view.url.path) or _IN_PATH.search(view.meta("og:url"))
    if in_path and in_path[2]:
        day = f"{in_path[1]}-{in_path[3]}-{in_path[4]}"
        for found in _elements(view, locale, edited=False):
            if found.value.startswith(day):  # the same day, with its time
                yield found
        yield Found(day, "structure", in_path[0])
    yield from _labelled(view, locale, _FIRST_PUBLISHED, DATELINE_LINES)
    yield from _datelines(view, locale, edited=False)
    title = view.title.text
    yield from (f for f in _dates_in(title, locale, edited=False) if title.startswith(f.value))
    yield from _elements(view, locale, edited=False)
    yield from _tags_like(view, _PUBLISHING_TAG)
    yield from view.structured_data.meta(*_VAGUE_TAGS)
    for script in view.tree.css("script:not([src])")[:100]:
        if match := _IN_SCRIPT.search(script.text()):
            yield Found(match[1], "structure", match[1])
    yield from _datelines(view, locale, edited=True)
    yield from _labelled(view, locale, _PUBLISHED)
    if in_path:
        yield Found(f"{in_path[1]}-{in_path[3]}-{in_path[4]}", "structure", in_path[0])
    yield from _elements(view, locale, edited=True)
    yield from view.texts(things, "dateModified")
    yield from view.structured_data.meta(*_EDIT_TAGS)
    yield from _tags_like(view, _DATE_TAG)
    yield from _labelled(view, locale, _EDITED)
    if len(times := view.tree.css("time[datetime]")) == 1 and view.meta("og:type") == "article":
        yield Found(stamp := times[0].attributes["datetime"] or "", "structure", stamp)
    yield from view.texts(view.structured_data.things("VideoObject")[:1], "uploadDate")


def _tags_like(view: View, name: re.Pattern[str]) -> list[Found]:
    return view.structured_data.meta(*filter(name.search, view.structured_data.meta_tags))


def _guesses(view: View, locale: Locale) -> Iterator[Found]:
    for line in chain(view.lines_after(80), view.lines_before, view.lines_after(250)):
        for found in _dates_in(line.text[:50], locale, edited=False):
            stands_out = len(line.text) < 50 or line.text.find(found.value) < 20
            if stands_out and not view.is_off_subject(line):
                yield found


def _dates_in(text: str, locale: Locale, *, edited: bool) -> Iterator[Found]:
    """Each date with the time after it, if what leads up to it is of the wanted kind."""
    if not _HAS_YEAR.search(text):
        return
    dates = find_dates(text, locale, any_language=locale.tongue is None)
    start = 0
    for stated in dates:
        lead = text[max(start, stated.start - 30) : stated.start]
        if bool(_EDITED.search(lead)) == edited and not _OF_A_MEMBER.search(lead):
            clock = re.match(
                r"\D{1,9}\d\d?(?:[:h]\d\d(?::\d\d)?|\.\d\d Uhr)(?: ?(?i:[ap]\.?m\b\.?))?"
                r"(?: (?:GMT|UTC)[+-][\d:]+| [A-Z]{1,3}[TZC]\b)?",
                text[stated.end :],
            )
            yield Found(
                text[stated.start : stated.end] + (clock[0] if clock else ""), "structure", text
            )
        start = stated.end


def _datelines(view: View, locale: Locale, *, edited: bool) -> Iterator[Found]:
    """Dates in the short lines around the heading, and at the very start of a paragraph."""
    after = list(view.lines_after(DATELINE_LINES))
    # A label may stand on a line of its own.
    edits = {id(line) for label, line in pairwise(after) if _EDIT_LABEL.fullmatch(label.text)}
    members = {id(line) for label, line in pairwise(after) if _OF_A_MEMBER.fullmatch(label.text)}
    for line in [*after[:4], *view.lines_before[:4], *after[4:]]:
        if id(line) in members:
            continue
        if id(line) in edits:
            yield from _dates_in(line.text[:45], locale, edited=False) if edited else ()
            continue
        is_long = len(line.text) > 130
        text = line.text[:45] if is_long else line.text
        if not edited and (stamp := _stamp(line)) and not view.is_aside(line.parent):
            yield stamp
        for found in _dates_in(text, locale, edited=edited):
            lead = text[: text.find(found.value)]
            is_prose = re.search(
                r"\b(?:am|vom|ab|bis|zum|seit|on|from|until|since|of) (?:\w+[.,] )?$", lead, re.I
            )
            if (
                is_prose
                and len(line.text) > 60
                and (len(line.runs) < 3 or line.text.endswith("."))
                and not _PUBLISHED.search(lead)
            ):
                continue
            if not (view.is_off_subject(line) or _CLOCK.search(hints(line.parent))):
                yield found


def _stamp(line: Line) -> Found | None:
    for run in line.runs:
        if value := stamp_of(run.parent):
            lead = line.text[: line.text.find(run.text) + 12]
            is_edit = _EDITED.search(lead) or _is_edit(hints(run.parent))
            if not is_edit and not _OF_A_MEMBER.search(lead[:-12]) and _HAS_YEAR.search(value):
                return Found(value, "structure", value)
    return None


def _is_edit(words: str) -> bool:
    return bool(_EDITED.search(words)) and "publish" not in words


def _elements(view: View, locale: Locale, *, edited: bool) -> Iterator[Found]:
    """Dates in elements that are named for one, those closest to the heading first."""
    nodes = [node for node in view.tree.css(_NAMED)[:MAX_ELEMENTS] if not view.holds_heading(node)]
    for node in sorted(nodes, key=lambda node: -view.shared_depth(node)):
        words = hints(node)
        if _NOT_ITS_DATE.search(words) or (_is_edit(words) and not edited) or view.is_aside(node):
            continue
        get = node.attributes.get
        if value := get("datetime") or get("content") or (node.tag == "abbr" and get("title")):
            yield Found(value, "structure", value)
        if len(text := node_text(node)) < 150:
            yield from _dates_in(text, locale, edited=False)
            if edited:
                yield from _dates_in(text, locale, edited=True)


def _labelled(
    view: View, locale: Locale, label: re.Pattern[str], reach: int = 300
) -> Iterator[Found]:
    for line in view.lines_after(reach):
        text = line.text[:200]
        if len(line.text) < 400 and _HAS_YEAR.search(text) and (named := label.search(text)):
            close = text[max(named.start() - 45, 0) : named.end() + 60]
            if label is _EDITED:
                yield from _dates_in(close, locale, edited=True)
            yield from _dates_in(close, locale, edited=False)
