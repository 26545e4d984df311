"""An amount and its currency."""

import re
from decimal import Decimal
from typing import NamedTuple

from crawl_assets.extract.convert import currencies
from crawl_assets.extract.convert.locale import Locale, Unconvertible, tidy
from crawl_assets.extract.convert.numbers import (
    NUMBER,
    fit,
    power_after,
    read_digits,
    scaled,
    signed,
)

_SIGN_AS_MARK = re.compile(r"(?<=\d)€(\d\d)(?![\d.,%])")  # 19€99
_RAISED_CENTS = re.compile(r"(?<=\d)[.,]?([⁰¹²³⁴-⁹]{2})")
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_SCALE_WORD = re.compile(r" ?(?:[万萬亿億千만억천]|[^\W\d_]+\.?)(?: d[e'’])?")
_RANGE_AFTER = re.compile(r" ?(?:[-–—~]|to|bis|à|a|tot|до) ?\d")
_RANGE_BEFORE = re.compile(r"\d ?(?:[-–—~]|to|bis|à|a|tot|до) ?$")
_CENTS = re.compile(r" ?(?:¢|(?:p|c|ct|cents?|pence)\b)", re.I)
_COMMA_GROUPS = ("$", "£", "¥", "₹")


class Amount(NamedTuple):
    digits: re.Match[str]
    signs: list[str]
    start: int  # of the whole amount, with its signs
    end: int
    power: int


def to_money(raw: str, locale: Locale) -> tuple[Decimal, str | None]:
    text = prepare(raw)
    amounts = find_amounts(text, locale)
    if not amounts:
        raise Unconvertible("no amount")
    priced = [amount for amount in amounts if amount.signs]
    if not priced and len(amounts) > 1:
        raise Unconvertible("more than one number, and none has a currency")
    values = {read_amount(text, amount, locale) for amount in priced or amounts}
    if len(values) > 1:
        raise Unconvertible("more than one amount")
    return values.pop()


def prepare(raw: str) -> str:
    text = _RAISED_CENTS.sub(lambda cents: _with_cents(cents, cents[1].translate(_LOWERED)), raw)
    return _SIGN_AS_MARK.sub(lambda cents: _with_cents(cents, cents[1]) + " €", tidy(text))


def _with_cents(match: re.Match[str], cents: str) -> str:
    is_comma_taken = "," in match.string[max(match.start() - 4, 0) : match.start()]
    return ("." if is_comma_taken else ",") + cents


def find_amounts(text: str, locale: Locale) -> list[Amount]:
    """Each number in prepared text, with the currency signs that touch it."""
    amounts: list[Amount] = []
    for digits in NUMBER.finditer(text):
        start, end = digits.span()
        signs, power = [], 0
        taken = amounts[-1].end if amounts else 0
        before = currencies.SIGN_BEFORE.search(text, max(start - 10, taken), start)
        if before and currencies.is_sign(before[1]):
            signs.append(before[1])
            start = before.start(1)
        if word := _SCALE_WORD.match(text, end):
            following = currencies.SIGN_AFTER.match(text, word.end())
            is_money = bool(signs or (following and currencies.is_sign(following[1])))
            power = power_after(text, end, locale, is_money=is_money)
            end = word.end() if power else end
        after = currencies.SIGN_AFTER.match(text, end)
        if after and currencies.is_sign(after[1]) and after[1] != "R":
            # In "2 $5" and "$5 $6" the sign opens the next amount.
            following_text = text[after.end() : after.end() + 2]
            opens_next = following_text[:1].isdigit() or (signs and following_text[1:].isdigit())
            if not opens_next:
                signs.append(after[1])
                end = after.end()
        amounts.append(Amount(digits, signs, start, end, power))
    return amounts


def read_amount(text: str, amount: Amount, locale: Locale) -> tuple[Decimal, str | None]:
    before, after = text[: amount.start], text[amount.end :]
    if _RANGE_AFTER.match(after) or _RANGE_BEFORE.search(before[-8:]):
        raise Unconvertible("a range of amounts")
    if not amount.signs and after.lstrip().startswith("%"):
        raise Unconvertible("a percentage")
    if not amount.signs and _CENTS.match(after):
        raise Unconvertible("an amount in cents of an unnamed currency")
    if re.match(r" \d\d(?: ?$| ?[€$£])", text[amount.digits.end() :]) or (
        re.fullmatch(r"\d\d", amount.digits[0]) and re.search(r"\d[.,]? $", before[-3:])
    ):
        raise Unconvertible("ambiguous: two numbers side by side may be units and cents")
    named = [sign for sign in amount.signs if sign in currencies.CODES] or amount.signs
    currency = currencies.currency_of(named[0], locale) if named else None
    # Nobody writes a decimal comma after these signs, and some currencies have no cents.
    is_grouped = not amount.power and (
        currency in currencies.WITHOUT_CENTS
        or (text[amount.start] in _COMMA_GROUPS and "," in amount.digits[0])
    )
    number = scaled(read_digits(text, amount.digits, locale, is_grouped=is_grouped), amount.power)
    if text[amount.start : amount.digits.start()].endswith(("-", "–")):
        before = "-"
    elif before == "(" and after == ")":
        raise Unconvertible("ambiguous: brackets may mark a negative amount")
    return fit(signed(number, before)), currency
