from datetime import UTC, date, datetime

import pytest
from babel.dates import format_date

from crawl_assets.extract.convert import Locale, Unconvertible, to_date, to_datetime

LANGUAGES = "en_US en_GB de de_AT fr es pt it nl pl cs hr ru uk tr fi sv da hu el ja ko zh ar he hi"


@pytest.mark.parametrize("language", [*LANGUAGES.split(), "th", "vi", "id", "ro", "ca", "lt"])
def test_every_month_is_read_as_its_language_writes_it(language):
    for month in range(1, 13):
        day = date(2024, month, 3)
        for width in ("long", "full"):
            assert to_date(format_date(day, width, language), Locale(language)) == day


@pytest.mark.parametrize(
    ("raw", "locale"),
    [
        ("2024-04-03T00:30:00+02:00", Locale(None)),
        ("20240403", Locale(None)),
        ("03/04/2024", Locale(None, "dmy")),
        ("04/03/2024", Locale("de", "mdy")),
        ("24/04/03", Locale(None, "ymd")),
        ("03/04/2024", Locale("en-GB")),
        ("04/03/2024", Locale("en-US")),
        ("Stand: 3.4.24, 10:15 Uhr", Locale("de")),
        ("Posted April 3rd, 2024 by Ann", Locale("de")),
        ("3 de abril de 2024", Locale(None)),
        ("03-Apr-24", Locale(None)),
        ("3 Nisan 2024", Locale("en")),
    ],
)
def test_a_date_is_the_day_that_the_text_states(raw, locale):
    assert to_date(raw, locale) == date(2024, 4, 3)


@pytest.mark.parametrize(
    ("raw", "language", "cause"),
    [
        ("03/04/2024", None, "ambiguous"),
        ("03/04/2024", "en", "ambiguous"),
        ("03.04.2024", "en-US", "ambiguous"),
        ("13/04/24", None, "ambiguous"),
        ("0000-00-00", None, "no such date"),
        ("0001-01-01T00:00:00", None, "no such date"),
        ("2023-02-29", None, "no such date"),
        ("Jan 2", "en", "no date"),
        ("March 2024", "en", "no date"),
        ("2 days ago", "en", "no date"),
        ("3 listopada 2024", None, "no date"),
        ("1–3 March 2024", "en", "more than one"),
        ("2024-03-01, updated 2024-03-05", "en", "more than one"),
        ("1403/01/15", "fa", "Gregorian"),
    ],
)
def test_a_date_with_no_single_reading_is_refused_with_the_cause(raw, language, cause):
    with pytest.raises(Unconvertible, match=cause):
        to_date(raw, Locale(language))


def test_a_day_past_twelve_settles_the_order():
    assert to_date("13/04/2024", Locale(None)) == to_date("04/13/2024", Locale("de"))


@pytest.mark.parametrize(
    ("raw", "locale"),
    [
        ("2024-03-01T00:30:00+02:00", Locale(None, timezone="Asia/Tokyo")),
        ("2024-02-29T17:30-05:00", Locale(None)),
        ("2024-02-29T22:30:00.000Z", Locale(None)),
        ("20240229T223000Z", Locale(None)),
        ("2024-02-29 22:30", Locale(None)),
        ("Thu, 29 Feb 2024 23:30:00 +0100", Locale(None)),
        ("Thu Feb 29 23:30:00 CET 2024", Locale(None)),
        ("Feb. 29, 2024 at 5:30 p.m. ET", Locale("en")),
        ("5:30 PM EST, February 29, 2024", Locale("en")),
        ("March 1, 2024 12:30 AM GMT+2", Locale("en")),
        ("29.02.2024, 23.30 Uhr", Locale("de", timezone="Europe/Berlin")),
        ("29 février 2024 à 23h30", Locale("fr", timezone="Europe/Paris")),
        ("2024年3月1日 午前7時30分", Locale("ja", timezone="Asia/Tokyo")),
        ("1 March 2024 04:00 IST", Locale("en-IN")),
        ("1709245800000", Locale(None, machine=True)),
    ],
)
def test_a_datetime_is_the_instant_in_utc(raw, locale):
    moment = to_datetime(raw, locale)
    assert (moment, moment.tzinfo) == (datetime(2024, 2, 29, 22, 30, tzinfo=UTC), UTC)


def test_no_time_zone_shifts_a_bare_date():
    moment = to_datetime("2024-03-01", Locale(None, timezone="Asia/Tokyo"))
    assert moment == datetime(2024, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("raw", "timezone", "cause"),
    [
        ("2024-03-01 10:00 CST", None, "no single time zone"),
        ("2024-03-01 25:00", None, "no such time"),
        ("2024-03-01 10:00-12:00", None, "more than one time"),
        ("2024-10-27 02:30", "Europe/Berlin", "clocks change"),
        ("2024-03-01 10:00", "Mars/Olympus", "unknown time zone"),
    ],
)
def test_a_time_with_no_single_reading_is_refused(raw, timezone, cause):
    with pytest.raises(Unconvertible, match=cause):
        to_datetime(raw, Locale(None, timezone=timezone))


FETCHED = datetime(2024, 3, 31, 20, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("raw", "language", "moment"),
    [
        ("2 days ago", None, "2024-03-29T00:00"),
        ("Posted an hour ago", "en-US", "2024-03-31T19:00"),
        ("3h ago", "en", "2024-03-31T17:00"),
        ("1 month ago", "en", "2024-02-29T00:00"),
        ("in 2 weeks", "en", "2024-04-14T00:00"),
        ("vor 3 Tagen", "de", "2024-03-28T00:00"),
        ("il y a 5 minutes", "fr", "2024-03-31T19:55"),
        ("3日前", "ja-JP", "2024-03-29T00:00"),  # it is April there
        ("Gestern, 14:30 Uhr", "de-DE", "2024-03-30T13:30"),
        ("2024-03-01 10:00", "ja-JP", "2024-03-01T01:00"),
        ("2024-07-01 10:00", "en-GB", "2024-07-01T09:00"),
        ("2024-03-01 10:00", "en", "2024-03-01T10:00"),
    ],
)
def test_times_count_from_the_fetch_and_follow_the_regions_clocks(raw, language, moment):
    expected = datetime.fromisoformat(moment + "Z")
    assert to_datetime(raw, Locale(language, now=FETCHED)) == expected


@pytest.mark.parametrize(
    "raw", ["2024-03-01 10:00", "over 2 years ago", "30+ days ago", "1-2 days ago", "Order today"]
)
def test_a_time_in_a_land_of_many_zones_or_a_vague_age_is_refused(raw):
    with pytest.raises(Unconvertible):
        to_datetime(raw, Locale("en-US", now=FETCHED))
