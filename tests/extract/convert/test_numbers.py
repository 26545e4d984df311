import subprocess
import sys
from decimal import Decimal

import pytest
from babel.numbers import format_currency, format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from crawl_assets.extract import convert
from crawl_assets.extract.convert import Locale, Unconvertible, page_language
from crawl_assets.extract.page import Page


@pytest.mark.parametrize(
    ("raw", "language", "amount", "currency"),
    [
        ("1.299,00 €", None, "1299.00", "EUR"),
        ("$1,299.00", None, "1299.00", "USD"),
        ("1\u202f299,00 €", None, "1299.00", "EUR"),
        ("CHF 1’299.00", None, "1299.00", "CHF"),
        (",89 €", None, "0.89", "EUR"),
        ("$.99", None, "0.99", "USD"),
        ("1.299 €", "de", "1299", "EUR"),
        ("1,799 €", "de", "1.799", "EUR"),
        ("$1,299", "es", "1299", None),
        ("$1.299", "es-CL", "1299", "CLP"),
        ("$5", "en-AU", "5", "AUD"),
        ("$5 CAD", "en-US", "5", "CAD"),
        ("US $5.50", "en-AU", "5.50", "USD"),
        ("R$ 1.299,90", "pt", "1299.90", "BRL"),
        ("Rp 15.000", "en", "15000", "IDR"),
        ("Rs. 1,29,999", "en-IN", "129999", "INR"),
        ("Rs.499", "en-IN", "499", "INR"),
        ("199 kr", "sv", "199", "SEK"),
        ("199 kr", "en", "199", None),
        ("19,- €", "de", "19", "EUR"),
        ("Fr. 19.–", "de-CH", "19", "CHF"),
        ("19€99", "fr", "19.99", "EUR"),
        ("$1,299⁹⁹", "en", "1299.99", "USD"),
        ("１，２８０円", "ja", "1280", "JPY"),
        ("1.5万円", "ja", "15000", "JPY"),
        ("2,5 Mio. €", "de", "2500000", "EUR"),
        ("£1.2m", "en", "1200000", "GBP"),
        ("-$5.00", "en", "-5.00", "USD"),
        ("12,50 € inkl. 19 % MwSt.", "de", "12.50", "EUR"),
        ("3 for $10", "en", "10", "USD"),
        ("1 299 руб.", "ru", "1299", "RUB"),
        ("12.50", "de", "12.50", None),
    ],
)
def test_money_is_read_in_the_locale(raw, language, amount, currency):
    value, code = convert.to_money(raw, Locale(language))
    assert (str(value), code) == (amount, currency)


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("Call us", "no amount"),
        ("Free", "no amount"),
        (" ", "empty"),
        ("1.299 €", "ambiguous"),
        ("$10 $8", "more than one"),
        ("$10 - $20", "range"),
        ("10–20 €", "range"),
        ("$19 99", "units and cents"),
        ("19 99 €", "units and cents"),
        ("20% off", "percentage"),
        ("99p", "cents"),
        ("($5.00)", "negative"),
        ("1.2.3 €", "not grouped"),
        ("9" * 21, "20 digits"),
        ("9" * 2000, "longer than"),
    ],
)
def test_money_with_no_single_reading_is_refused_with_the_cause(raw, cause):
    with pytest.raises(Unconvertible, match=cause):
        convert.to_money(raw, Locale(None))


def test_only_a_bare_machine_value_has_a_decimal_point():
    machine = Locale("de", machine=True)
    assert convert.to_money("1.299", machine) == (Decimal("1.299"), None)
    assert convert.to_money("1.299 €", machine) == (Decimal(1299), "EUR")
    assert convert.to_decimal("19,99", machine) == Decimal("19.99")
    assert convert.to_decimal("1.5e3", machine) == 1500


@pytest.mark.parametrize(
    ("raw", "language", "number"),
    [
        ("1,234 reviews", "en", 1234),
        ("1,234", None, 1234),
        ("1.234.567", None, 1234567),
        ("1'000'000", "de-CH", 1_000_000),
        ("1.2k", "en", 1200),
        ("3M views", "en", 3_000_000),
        ("45 m²", "de", 45),
        ("−7", None, -7),
        ("Item-7", None, 7),
        ("Nr.7", "de", 7),
        ("٤٢", "ar", 42),
        ("12.0", None, 12),
        (str(2**63 - 1), None, 2**63 - 1),
    ],
)
def test_integers_are_read_among_words(raw, language, number):
    assert convert.to_integer(raw, Locale(language)) == number


@pytest.mark.parametrize(
    "raw", ["1.5", "4 of 5", "1½", "5m", str(2**63), "1e99999", "NaN", "1,23,4", "2024-03-01"]
)
def test_an_integer_is_never_cut_or_picked_from_several(raw):
    with pytest.raises(Unconvertible):
        convert.to_integer(raw, Locale("en"))


def test_decimals_are_rounded_to_ten_places_and_refused_past_twenty_digits():
    assert str(convert.to_decimal("0.12345678905", Locale("en"))) == "0.1234567891"
    widest = "9" * 20 + "." + "9" * 10
    assert str(convert.to_decimal(widest, Locale("en"))) == widest
    with pytest.raises(Unconvertible, match="20 digits"):
        convert.to_decimal(widest + "9", Locale("en"))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.decimals(-(10**9), 10**9, places=2),
    st.sampled_from(["en_US", "en_IN", "de_DE", "fr_FR", "pt_BR", "sv_SE", "ru", "nl"]),
)
def test_what_a_locale_writes_is_read_back(number, language):
    assert convert.to_decimal(format_decimal(number, locale=language), Locale(language)) == number
    written = format_currency(number, "EUR", locale=language)
    assert convert.to_money(written, Locale(language)) == (number, "EUR")


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.lists(st.sampled_from([*"0129.,-:/ +'€$eTkZ٫²", "2024", "May", "12", "pm", "00"])),
    st.sampled_from([None, "en", "de", "ja", "xx-YY", "{{lang}}"]),
    st.booleans(),
)
def test_any_text_converts_or_is_refused(pieces, language, machine):
    for name in ("integer", "decimal", "money", "date", "datetime", "boolean"):
        try:
            value = getattr(convert, f"to_{name}")(
                "".join(pieces), Locale(language, machine=machine)
            )
        except Unconvertible as error:
            assert str(error)
        else:
            assert value is not None


def test_yes_and_no_are_known_in_many_languages_and_nothing_else_is():
    words = ["Yes", "ja", "https://schema.org/True", "Non", "0", "Out of stock"]
    assert [convert.to_boolean(word, Locale(None)) for word in words] == [True] * 3 + [False] * 3
    with pytest.raises(Unconvertible):
        convert.to_boolean("maybe", Locale(None))


@pytest.mark.parametrize(
    ("html", "header", "language"),
    [
        ('<html lang="DE_ch">', "fr", "de-CH"),
        ('<html lang="">', "fr", "fr"),
        ('<meta property="og:locale" content="pt_BR">', "de, en", "pt-BR"),
        ('<html lang="{{ lang }}">', "", None),
    ],
)
def test_the_language_comes_from_the_root_the_header_or_opengraph(html, header, language):
    page = Page("http://a.example/", html.encode(), headers=[("content-language", header)])
    assert page_language(page) == language


def test_importing_the_package_does_not_load_babel():
    code = "import sys, crawl_assets.extract.convert; sys.exit('babel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
