import json
from datetime import UTC, date, datetime
from decimal import Decimal

from tests.support.reading import ARTICLE, PRODUCT, read, rows


def product(page=PRODUCT, **fields):
    (row,) = rows(page, template="product", fields=fields)
    return row


def test_a_template_gives_typed_values_and_says_how_it_found_them():
    row = product()
    assert (row["name"], row["price"], row["currency"]) == ("Kettle", Decimal("19.9"), "EUR")
    assert json.loads(row["_found_by"])["price"] == "json-ld"
    (row,) = rows(ARTICLE, template="article")
    assert (row["published_on"], type(row["author"])) == (date(2024, 3, 1), list)


def test_a_page_of_another_kind_gives_neither_record_nor_reject():
    item = {"template": "product", "fields": {"name": {"required": True}, "heading": "h1"}}
    reading = read(ARTICLE, items={"thing": item})
    assert (reading.records, reading.rejects) == ([], [])


def test_a_selector_overrides_a_template_field_and_falls_back_on_it_unless_told_not_to():
    assert product(PRODUCT + "<s>2 for €25.00</s>", price="s")["price"] == 25
    assert product(price={"css": "s", "semantic": False})["price"] is None
    assert product(price="s")["price"] == Decimal("19.9")


def test_a_template_field_can_be_transformed_or_retyped():
    assert product(sku={"transform": "lower"})["sku"] == "k-1"
    row = product(price={"type": "money"})
    assert (row["price"], row["price_currency"]) == (Decimal("19.9"), "EUR")


def test_the_job_can_name_the_zone_of_a_templates_time():
    (row,) = rows(ARTICLE, template="article", fields={"published": {"timezone": "Europe/Athens"}})
    assert row["published"] == datetime(2024, 2, 29, 22, 30, tzinfo=UTC)
