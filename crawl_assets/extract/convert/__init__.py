"""Text to typed values, in the page's locale. What has two readings is refused, with the cause."""

from crawl_assets.extract.convert.booleans import to_boolean
from crawl_assets.extract.convert.dates import to_date, to_datetime
from crawl_assets.extract.convert.locale import Locale, Unconvertible, page_language
from crawl_assets.extract.convert.money import to_money
from crawl_assets.extract.convert.numbers import to_decimal, to_integer

__all__ = [
    "Locale",
    "Unconvertible",
    "page_language",
    "to_boolean",
    "to_date",
    "to_datetime",
    "to_decimal",
    "to_integer",
    "to_money",
]
