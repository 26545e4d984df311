"""Numbers as people write them: grouped, with either decimal mark, among other words."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

from crawl_assets.extract.convert.locale import Locale, Unconvertible, cldr, tidy

WHOLE_DIGITS = 20
PLACES = 10

# A leading mark counts (",89") unless it ends a word ("Nr.89"). A space groups only threes.
NUMBER = re.compile(
    r"(?:(?<![\w.,])[.,](?=\d)|\d{1,3}(?: \d{3}(?!\d))+|\d+)"
    r"(?:[.,'’‘´`٫٬]\d+|(?<=[.,])\d+)*(?:[eE][+-]?\d+)?"
)
_BARE = re.compile(r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")
_GROUP_MARKS = str.maketrans("'’‘´`٬", "      ")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([ .,])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")
_TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_MINUS = re.compile(r"(?:^|[\s(:=])[-–]$|^[-–] $")
_FRACTION = re.compile("[¼-¾⅐-⅞]|\\d[⁰¹²³⁴-⁹]")
_SCALE = re.compile(r" ?([万萬亿億千만억천]|[^\W\d_]+)")
_POWERS = {
    word: power
    for power, words in {
        3: "k thousand tsd tausend mil mille mila тыс тис tys 千 천",
        4: "万 萬 만",
        5: "lakh lakhs",
        6: "million millions mio mn mln millionen millón millones milhão milhões milione milioni "
        "miljoen miljoner millioner млн",
        7: "crore crores",
        8: "亿 億 억",
        9: "bn mrd mld milliarde milliarden milliard milliards miliardo miliardi miljard млрд",
    }.items()
    for word in words.split()
}
_ENGLISH_POWERS = {"billion": 9, "billions": 9, "trillion": 12, "billionen": 12}
_EXACT = Context(prec=2_000, rounding=ROUND_HALF_UP)


def to_decimal(raw: str, locale: Locale) -> Decimal:
    return fit(_only_number(raw, locale, whole=False))


def to_integer(raw: str, locale: Locale) -> int:
    number = _only_number(raw, locale, whole=True)
    if number != number.to_integral_value():
        raise Unconvertible("not a whole number")
    if not -(2**63) <= number < 2**63:
        raise Unconvertible("too large for a 64-bit integer")
    return int(number)


def _only_number(raw: str, locale: Locale, *, whole: bool) -> Decimal:
    text = tidy(raw)
    matches = list(NUMBER.finditer(text))
    if not matches:
        raise Unconvertible("no number")
    if len(matches) > 1:
        raise Unconvertible("more than one number")
    match = matches[0]
    power = power_after(text, match.end(), locale)
    is_grouped = whole and not power and not locale.tongue and not is_for_machines(text, locale)
    number = scaled(read_digits(text, match, locale, is_grouped=is_grouped), power)
    return signed(number, text[: match.start()])


def signed(number: Decimal, before: str) -> Decimal:
    return number.copy_negate() if number and _MINUS.search(before) else number


def is_for_machines(text: str, locale: Locale) -> bool:
    """Markup often holds text meant for people, such as `1.299 €`: only a bare number is exempt."""
    return locale.machine and bool(_BARE.fullmatch(text))


def read_digits(text: str, match: re.Match[str], locale: Locale, *, is_grouped: bool) -> Decimal:
    """The value of a match of NUMBER. `is_grouped` settles `1,299` without asking the locale."""
    if _FRACTION.search(text):
        raise Unconvertible("holds a fraction or a raised digit")
    digits, _, exponent = match[0].lower().translate(_GROUP_MARKS).partition("e")
    if len(exponent.lstrip("+-")) > 3:
        raise Unconvertible("the exponent is too large")
    mark = "." if is_for_machines(text, locale) else _decimal_mark(digits, locale, is_grouped)
    whole, _, fraction = digits.partition(mark) if mark else (digits, "", "")
    if (whole and not whole.isdigit() and not _GROUPED.fullmatch(whole)) or (
        fraction and not fraction.isdigit()
    ):
        raise Unconvertible(f"the digits of {match[0]} are not grouped as a number's are")
    return Decimal(f"{re.sub('[ .,]', '', whole) or 0}.{fraction}e{exponent or 0}")


def _decimal_mark(digits: str, locale: Locale, is_grouped: bool) -> str | None:
    marks = [character for character in digits if character in ".,٫"]
    if not marks or marks.count(marks[-1]) > 1:
        return None
    mark = marks[-1]
    if not _TWO_READINGS.fullmatch(digits):
        return mark
    if is_grouped:
        return None
    if data := cldr(locale.language):
        symbols = data.number_symbols["latn"]
        if mark == symbols["decimal"]:
            return mark
        if mark in (symbols["group"], "."):
            return None
    raise Unconvertible(
        f"ambiguous: the mark in {digits} may set off thousands or decimals, "
        "and no language settles it"
    )


def power_after(text: str, end: int, locale: Locale, *, is_money: bool = False) -> int:
    """The power of ten that a word such as `k` or `Mio.` after the number stands for."""
    match = _SCALE.match(text, end)
    if not match:
        return 0
    word, is_joined = match[1].lower(), match.start(1) == end
    if word in ("m", "b") and (is_money or (is_joined and match[1] == "M")):
        return 6 if word == "m" else 9
    if (word in ("m", "b") and is_joined) or (word == "k" and not is_joined and not is_money):
        raise Unconvertible(f"ambiguous: {match[1]} may be a unit or a multiplier")
    if word in _ENGLISH_POWERS:
        if locale.tongue not in (None, "en") and word != "billionen":
            raise Unconvertible(f"ambiguous: a {word} differs between languages")
        return _ENGLISH_POWERS[word]
    if word == "mil":
        if locale.tongue not in ("es", "pt", "ca", "gl"):
            raise Unconvertible("ambiguous: mil may be a thousand or a million")
        return 3 + power_after(text, match.end(), locale)  # mil millones
    return _POWERS.get(word, 0)


def scaled(number: Decimal, power: int) -> Decimal:
    return number.scaleb(power, _EXACT)


def fit(number: Decimal) -> Decimal:
    """The number as a DECIMAL(30,10) column holds it."""
    if number.adjusted() < WHOLE_DIGITS or not number:
        exponent = int(number.as_tuple().exponent)
        if not -PLACES <= exponent <= 0:
            number = number.quantize(
                Decimal(1).scaleb(-PLACES if exponent < 0 else 0), None, _EXACT
            )
    if number.adjusted() >= WHOLE_DIGITS:
        raise Unconvertible(f"more than {WHOLE_DIGITS} digits before the decimal point")
    return number
