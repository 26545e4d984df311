import pytest

from crawl_assets.extract.census import take_census
from crawl_assets.extract.formats import MAX_ATTRIBUTES, MAX_ELEMENTS, format_of, html_problem


@pytest.mark.parametrize(
    ("body", "content_type", "expected"),
    [
        (b"anything", "TEXT/HTML; charset=utf-8", "html"),
        (b"\xef\xbb\xbf \n<!DOCTYPE html><p>", "", "html"),
        ("<html><p>".encode("utf-16"), "application/octet-stream", "html"),
        (b"<?xml version='1.0'?><html xmlns=''>", "application/xml", "html"),
        (b"%PDF-1.7 <a href=x>", "", "other"),
        (b"<a href=x>", "text/plain", "other"),
        (b"<html>", "application/pdf", "other"),
        (b'{"a": 1}', "text/plain", "json"),
        (b"[section]", "text/plain", "other"),
        (b"", "application/vnd.api+json", "json"),
    ],
)
def test_the_bytes_decide_only_when_the_header_says_little(body, content_type, expected):
    assert format_of(body, content_type) == expected


BOLDS = "".join(f"<b a={n}>" for n in range(1000))
HOSTILE = {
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
