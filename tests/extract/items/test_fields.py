import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from crawl_assets.extract.items import finding
from tests.support.reading import page_of, read, row_of, rows, value_of

JSON_LD = '<script type="application/ld+json">{"@type":"Product","name":"D","offers":{"price":"1.299"}}</script>'  # noqa: E501


@pytest.mark.parametrize(
    ("page", "value", "way"),
    [
        (f"{JSON_LD}name=C;<h2>B</h2><h1>A</h1>", "A", "css"),
        (f"{JSON_LD}name=C;<h2>B</h2><h1> </h1>", "B", "xpath"),
        (f"{JSON_LD}name=C &amp; c;;", "C & c", "regex"),
        (JSON_LD, "D", "json-ld"),
        ("<p>", "E", "default"),
    ],
)
def test_the_ways_are_tried_in_order_and_the_record_says_which_answered(page, value, way):
    field = {"css": "h1", "xpath": "//h2", "regex": "name=(C &amp; c|C);", "semantic": True}
    row = row_of(page, name=field | {"default": "E"})
    assert (row["name"], json.loads(row["_found_by"])) == (value, {"name": way})


def test_a_selector_alone_does_not_fall_back_to_semantics_but_a_bare_name_uses_them():
    assert row_of(JSON_LD, name="h1")["name"] is None
    assert row_of(JSON_LD, name=None)["name"] == "D"


def test_structured_data_has_a_decimal_point_on_any_page():
    page = f"<html lang=de>{JSON_LD}<p>1.299"
    assert value_of(page, semantic="Product.offers.price", type="decimal") == Decimal("1.299")
    assert value_of(page, css="p", type="decimal") == 1299
    assert value_of(page, css="p", type="decimal", locale="en") == Decimal("1.299")


@pytest.mark.parametrize(
    ("html", "field", "expected"),
    [
        ("<p>1,204 reviews", {"type": "integer"}, 1204),
        ("<p>yes", {"type": "boolean"}, True),
        ("<p hidden>", {"type": "boolean", "attr": "hidden"}, True),
        ('<time datetime="2023-01-02">Jan 2</time>', {"type": "date"}, date(2023, 1, 2)),
        ("<p>03/04/2024", {"type": "date", "date_order": "dmy"}, date(2024, 4, 3)),
        (
            "<p>2024-03-01 00:30",
            {"type": "datetime", "timezone": "Europe/Athens"},
            datetime(2024, 2, 29, 22, 30, tzinfo=UTC),
        ),
        ("<a href='../z#f'>text</a>", {"type": "url"}, "http://a.example/z#f"),
        ("<p>a<b>b</b></p>", {"html": True}, "<p>a<b>b</b></p>"),
        ("<p></p><p>a<p>b", {}, "a"),
        ("<p>a<p>b", {"join": "\n"}, "a\nb"),
        ("<p class=x>a<p>b", {"many": True}, ["a", "b"]),
        ("<b>", {"many": True}, []),
        ("<b>", {"type": "date", "default": date(2024, 1, 1)}, date(2024, 1, 1)),
    ],
)
def test_a_field_gives_a_value_of_its_type(html, field, expected):
    assert value_of(html, css="p, a, time, .x", **field) == expected


@pytest.mark.parametrize(
    ("raw", "kind"),
    [
        ("Call us", "money"),
        ("03/04/2024", "date"),
        ("9" * 19, "integer"),
        ("9" * 21, "decimal"),
        ("mailto:a@a.example", "url"),
    ],
)
def test_what_will_not_convert_is_null_with_its_text_and_cause(raw, kind):
    row = row_of(f"<p>{raw}", it={"css": "p", "type": kind})
    error = json.loads(row["_errors"])["it"]
    assert (row["it"], error["raw"], row["_found_by"]) == (None, raw, "{}")
    assert error["cause"]


def test_a_default_does_not_hide_a_value_that_will_not_convert():
    assert value_of("<p>Call us", css="p", type="money", default=0) is None


def test_money_gives_its_currency_or_else_the_fields():
    field = {"css": "p", "type": "money", "many": True, "currency": "chf"}
    row = row_of("<p>1.299,00 €<p>5<p>ask", price=field)
    assert (row["price"], row["price_currency"]) == ([1299, 5, None], ["EUR", "CHF", None])


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ("upper", ["SKU: A-1, B-2."]),
        ({"regex": r"\d"}, ["1"]),
        ({"regex": "absent"}, []),
        ([{"replace": ["Sku:", ""]}, {"strip": "."}, {"split": ","}], ["a-1", "b-2"]),
        ({"sub": [r".*(\w)-(\d)\.", r"\2\1"]}, ["2b"]),
        ([{"split": " "}, "lower", {"map": {"sku:": None, "a-1,": True}}], ["true", "b-2."]),
    ],
)
def test_transforms_run_in_order(transform, expected):
    assert value_of("<p>Sku: a-1, b-2.", css="p", many=True, transform=transform) == expected


def test_nested_fields_repeat_and_mix_css_with_xpath():
    page = "<table><tr><th>S<td>5<tr><th>M<td>ask<tr><td>7</table>"
    inner = {"size": {"css": "th", "required": True}, "stock": {"xpath": "td", "type": "integer"}}
    row = row_of(page, sizes={"css": "tr", "many": True, "fields": inner})
    assert row["sizes"] == [{"size": "S", "stock": 5}, {"size": "M", "stock": None}]
    assert list(json.loads(row["_errors"])) == ["sizes.stock", "sizes.size"]
    assert value_of(page, xpath="//tbody/tr[2]", fields={"size": "th"}) == {"size": "M"}


def test_xpath_reads_attributes_text_and_numbers_on_markup_that_xml_forbids():
    page = "<og:x @click=a a\x01=\x02 id=i>a\x0c<!--c-->b<b{>c</b{>d</og:x><p>1<p>2"
    assert value_of(page, xpath="//*[@id]/@id") == "i"
    assert value_of(page, xpath="//*[@id]/text()", many=True) == ["a b", "d"]
    assert value_of(page, xpath="count(//p)", type="integer") == 2
    assert value_of(page, xpath="//p[2]") == "2"


def test_a_runaway_regex_is_stopped_once_for_the_page_and_other_fields_are_read(monkeypatch):
    monkeypatch.setattr(finding, "REGEX_SECONDS", 0.05)
    fields = {"slow": {"regex": r"(a|aa)+$"}, "quick": "b"}
    reading = read(
        f"<p>{'a' * 60}!<b>ok</b></p>" * 500, items={"thing": {"each": "p", "fields": fields}}
    )
    assert reading.problem == "regex_timeout"
    assert {(row["slow"], row["quick"]) for _, row in reading.records} == {(None, "ok")}
    assert "ran out of time" in reading.records[-1][1]["_errors"]


def test_each_value_has_an_origin():
    fields = {"price": {"css": ".none", "xpath": "//p", "type": "money"}}
    reading = read("<p> 5 € </p>", items={"thing": {"fields": fields}})
    assert reading.origins == [{"price": ("xpath", "//p", "5 €")}]


def test_json_fields_keep_every_digit_and_default_to_the_member_of_their_name():
    body = (
        '{"data": [{"id": 1, "p": 12345678901234567.89, "tags": ["\\ud83d", null], "o": {"a": 1}}]}'
    )
    fields = {
        "id": {"type": "integer"},
        "price": {"json": "p", "type": "decimal"},
        "tags": {"many": True},
        "o": {"fields": {"a": None}},
        "raw": "$.o",
    }
    for content_type in ("application/json", "text/html"):
        (row,) = rows(page_of(body, content_type=content_type), each="$.data", fields=fields)
        expected = [1, Decimal("12345678901234567.89"), ["\ufffd"], {"a": "1"}, '{"a": 1}']
        assert [row[name] for name in fields] == expected


@pytest.mark.parametrize(
    ("html", "embedded"),
    [
        ('<script type="application/json">{"a": 1}</script>', None),
        ('<script>var x = {y: 2}; window.S = {"a": 1}; go()</script>', "script"),
        ('<script>S = JSON.parse("{\\"a\\": 1}")</script>', "script"),
        ('<script>R = {"a": 2}; S = {"a": 1}</script>', {"after": "S ="}),
        ('<div data-s="{&quot;a&quot;: 1}">', {"css": "div", "attr": "data-s"}),
    ],
)
def test_json_is_read_from_inside_a_page(html, embedded):
    assert value_of(html, json="a", embedded=embedded, type="integer") == 1


def test_a_named_list_is_opened_once():
    assert value_of({"a": [{"t": [1]}, {"t": [2]}]}, json="a[*].t", many=True) == ["1", "2"]
    for each in ("$.rows", "$.rows[*]"):
        assert [r["b"] for r in rows({"rows": [["a", "b"]]}, each=each, fields={"b": "$[1]"})] == [
            "b"
        ]


def test_json_paths_filter():
    data = {"o": [{"n": "ab", "p": 1.5}, {"n": "cd", "p": 3}]}
    assert value_of(data, json="$.o[?@.p > 2].n") == "cd"
    assert value_of(data, json="$.o[?match(@.n, 'a.')].p") == "1.5"


@pytest.mark.parametrize(
    ("body", "problem"),
    [("{broken", "bad_json"), ("[" * 500_000, "too_deep")],
    ids=["broken", "deep"],
)
def test_json_that_cannot_be_read_is_a_problem(body, problem):
    page = page_of(body, content_type="application/json")
    reading = read(page, items={"thing": {"fields": {"a": "$.a"}}})
    assert (reading.problem, reading.records) == (problem, [])
