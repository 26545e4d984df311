"""Currency codes, signs and names, and what a shared sign means where."""

import re

from crawl_assets.extract.convert.locale import Locale

_ISO_4217 = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN
    BWP BYN BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP
    GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR
    KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN
    MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR
    SDG SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU
    UZS VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG"""
CODES = frozenset(_ISO_4217.split())
WITHOUT_CENTS = frozenset(["CLP", "COP", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "VND", "UGX"])

_SIGNS_BY_CODE = {
    "EUR": "€ eur euro euros евро", "USD": "us$ $us u$s usd", "GBP": "£ gbp", "JPY": "円 jp¥ yen",
    "CNY": "cn¥ rmb yuan", "INR": "₹", "RUB": "₽ руб рублей рубля рубль rub rur",
    "UAH": "₴ грн", "KRW": "₩ 원", "TRY": "₺ tl", "ILS": '₪ nis ש"ח', "VND": "₫ đ vnđ",
    "THB": "฿ บาท baht", "PHP": "₱", "NGN": "₦", "KZT": "₸ тг", "GEL": "₾", "AZN": "₼", "AMD": "֏",
    "BDT": "৳", "CRC": "₡", "PYG": "₲", "GHS": "₵", "PLN": "zł zl pln", "CZK": "kč czk",
    "RON": "lei", "BGN": "лв", "RSD": "дин рсд", "CHF": "chf sfr franken", "BRL": "r$ reais",
    "CAD": "c$ ca$ can$ cad$ cdn$ $ca", "AUD": "a$ au$ aud$", "NZD": "nz$", "HKD": "hk$",
    "SGD": "s$ sg$", "TWD": "nt$", "MXN": "mx$ mex$", "DOP": "rd$", "IDR": "rp", "MYR": "rm",
    "PEN": "s/", "EGP": "e£ ج.م", "AED": "د.إ", "SAR": "ر.س", "KWD": "د.ك", "KES": "ksh",
    "SEK": "sek", "NOK": "nok", "DKK": "dkk",
}  # fmt: skip
_SIGNS = {sign: code for code, signs in _SIGNS_BY_CODE.items() for sign in signs.split()}
_SIGNS["Ft"] = "HUF"  # in lower case it is a length

# Keyed by region, then language, then "" for everywhere else.
_DOLLAR: dict[str, str | None] = {
    "US": "USD", "CA": "CAD", "AU": "AUD", "NZ": "NZD", "SG": "SGD", "HK": "HKD", "TW": "TWD",
    "MX": "MXN", "AR": "ARS", "CL": "CLP", "CO": "COP", "UY": "UYU", "BR": "BRL", "EC": "USD",
    "es": None, "": "USD",
}  # fmt: skip
_CROWN: dict[str, str | None] = {
    "SE": "SEK", "NO": "NOK", "DK": "DKK", "IS": "ISK",
    "sv": "SEK", "no": "NOK", "nb": "NOK", "nn": "NOK", "da": "DKK", "is": "ISK",
}  # fmt: skip
_SHARED: dict[str, dict[str, str | None]] = {
    **dict.fromkeys(["$", "dollar", "dollars"], _DOLLAR),
    **dict.fromkeys(["kr", "kronor", "kroner"], _CROWN),
    "¥": {"CN": "CNY", "zh": "CNY", "": "JPY"},
    "元": {"TW": "TWD", "HK": "HKD", "": "CNY"},
    "rs": {"IN": "INR", "PK": "PKR", "LK": "LKR", "NP": "NPR", "hi": "INR"},
    "₨": {"IN": "INR", "PK": "PKR", "LK": "LKR", "NP": "NPR"},
    "fr": {"CH": "CHF", "LI": "CHF", "de": "CHF"},
    "р": {"BY": "BYN", "ru": "RUB"},
    "R": {"ZA": "ZAR", "af": "ZAR"},
}

_LETTER = "A-Za-zÀ-žЀ-ӿ"
_WORD = "|".join(map(re.escape, sorted([*_SIGNS, *_SHARED], key=len, reverse=True)))
# A sign of letters must be a whole word; one such as € may touch anything.
_SIGN = (
    rf"(?:(?<![{_LETTER}])|(?![{_LETTER}]))((?:US|AU|CA|NZ|CDN) \$|[A-Z]{{3}}(?!\$)|(?i:{_WORD}))"
    rf"(?:(?![{_LETTER}])|(?<![{_LETTER}]))"
)
SIGN_BEFORE = re.compile(rf"{_SIGN}\.? ?[-–]?$")
SIGN_AFTER = re.compile(rf"(?:[.,:] ?[-–—]{{1,2}})?\*? ?{_SIGN}")


def is_sign(sign: str) -> bool:
    key = _key(sign)
    return sign in CODES or key in _SIGNS or key in _SHARED


def currency_of(sign: str, locale: Locale) -> str | None:
    """The ISO 4217 code for a code, sign or name; None if the locale does not settle it."""
    key = _key(sign)
    if key in _SIGNS:
        return _SIGNS[key]
    if sign.upper() in CODES:
        return sign.upper()
    meanings = _SHARED.get(key, {})
    for place in (locale.region, locale.tongue, ""):
        if place in meanings:
            return meanings[place]
    return None


def _key(sign: str) -> str:
    return sign if sign in ("R", "Ft") else sign.lower().replace(" ", "")
