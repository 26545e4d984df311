"""A field's text as a value that its column can hold."""

from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from crawl_assets.extract import convert
from crawl_assets.extract.convert import Locale, Unconvertible
from crawl_assets.extract.items.finding import Shared
from crawl_assets.extract.text import Exact, Machine, storable
from crawl_assets.jobs.fields import ItemField, fit_decimal, fit_integer
from crawl_assets.web.urls import join_url


def typed(text: str, field: ItemField, shared: Shared, is_price: bool = False) -> Any:
    """Money is (amount, currency). Raises ValueError with the cause."""
    if field.type == "url":
        url = join_url(shared.base_url, shared.page.as_sent(text) if shared.is_html else text)
        if url is None:
            raise Unconvertible("not an http or https URL")
        shared.text_chars += len(shared.base_url)
        return url
    locale = Locale(
        field.locale or shared.language,
        field.date_order and field.date_order.lower(),
        field.timezone,
        isinstance(text, Exact if field.locale else Machine),
        shared.page.fetched_at,
        None if field.locale else shared.country,
    )
    if field.type == "money":
        amount, currency = convert.to_money(text, locale)
        return fit_decimal(amount), currency or field.currency
    if is_price and field.type == "decimal":
        return fit_decimal(convert.to_money(text, locale)[0])
    return fitted(getattr(convert, f"to_{field.type}")(text, locale))


def fitted(value: Any) -> Any:
    if isinstance(value, str):
        return storable(str(value))
    if isinstance(value, Decimal):
        return fit_decimal(value)
    if isinstance(value, datetime):
        try:
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        except OverflowError:
            raise Unconvertible("outside the years 1 to 9999") from None
    return value if isinstance(value, bool | date) else fit_integer(value)
