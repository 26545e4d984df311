import pytest

from crawl_assets.extract.census import take_census
from crawl_assets.web.html_limits import MAX_ATTRIBUTES, MAX_ELEMENTS, html_problem

BOLDS = "".join(f"<b a={n}>" for n in range(1000))
HOSTILE = {
    "end tags that match nothing": "<span>" * 1400 + "</x>" * 500_000,
    "formatting between rows": "<table>" + BOLDS + "<tr>x</tr>x" * 1000,
    "formatting between cells": "<table>" + BOLDS + "<td></td>x" * 1000,
    "formatting in a paragraph that a block ends": "<div><p>" + BOLDS + "<div>x</div>" * 1000,
    "open": "<div>" * 200_000,
    "balanced": "<div>" * 30_000 + "</div>" * 30_000,
    "stray end tags": "<div></x>" * 30_000,
    "shielded end tags": "<span><div></span>" * 30_000,
    "lists": "<ul><li>" * 30_000,
    "tables": "<table><tr><td>" * 30_000,
    "closed only in XML": "<div/>" * 30_000,
    "many tags far down": "<div>" * 10_000 + "<p>x</p>" * 50_000,
    "reopened formatting": "<p>" + "".join(f"<b a={n}>" for n in range(1500)) + "<p>x" * 1500,
    "end tags under few start tags": "".join(f"<b a={n}>" for n in range(1400)) + "</x>" * 200_000,
}
SLOPPY = {
    "one style around all": "<font size=2><font face=a><b>" + "<p><i>x</i></p>" * 300_000,
    "table": "<table>" + "<tr><td><font size=2><a href=x>a<td><b>b" * 15_000,
    "list": "<ul>" + "<li><a href=x>a<br><img src=y>" * 30_000,
    "paragraphs": "<p><font color=red>text" * 3 + "<p>text" * 30_000,
    "options": "<select>" + "<option>x" * 30_000,
    "drawing": "<svg>" + "<path d='M0'/>" * 30_000,
    "script": "<script>" + "'<div>'+" * 30_000 + "</script>",
    "comment": "<!--" + "<div>" * 30_000 + "-->",
    "inline image": f"<img src='data:,{'a b ' * 50_000}'>",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_nesting_that_would_stall_the_parser_is_refused(name):
    assert html_problem(HOSTILE[name]) == "too_deep"
    markup = HOSTILE[name].encode()
    assert html_problem(markup, take_census(markup).brackets) == "too_deep"


@pytest.mark.parametrize("name", SLOPPY)
def test_long_pages_with_end_tags_left_out_are_not_taken_for_deep(name):
    assert html_problem(SLOPPY[name]) is None


def test_too_many_elements_or_attributes_are_refused():
    assert html_problem("<br>" * (MAX_ELEMENTS + 1)) == "too_large"
    attributes = " ".join(f"a{n}" for n in range(MAX_ATTRIBUTES + 1))
    assert html_problem(f"<p>x<a {attributes}>") == "too_large"
