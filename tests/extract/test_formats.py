import pytest

from crawl_assets.extract.formats import format_of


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
