import gzip
import subprocess
import sys

import pytest

from crawl_assets.extract.links import resolve
from crawl_assets.extract.links.finder import MAX_LINK_TEXT_CHARS, MAX_LINKS
from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader
from tests.support.reading import followed, job_of, page_of, read

TITLE = {"items": {"thing": {"fields": {"title": "h1"}}}}
HTML = "<h1>A</h1><a href=/b>b</a>"
URLSET = "<urlset><url><loc>http://a.example/p</loc></url></urlset>"


@pytest.mark.parametrize(
    "page",
    [
        page_of(HTML, status=404),
        page_of(HTML, kind="asset"),
        page_of(f"%PDF-1.7 {HTML}", content_type="application/pdf"),
        page_of(f"%PDF-1.7 {HTML}", content_type=""),
        page_of({"h1": HTML}),
    ],
)
def test_only_good_html_pages_give_links_and_css_records(page):
    reading = read(page, documents=True, **TITLE)
    assert (reading.links, reading.records, reading.document) == ([], [], None)
    assert reading.problem == ("bad_file" if page.body.startswith(b"%PDF") else None)


def test_a_broken_block_of_json_ld_is_counted_and_the_good_one_is_read():
    blocks = ['{"@type": "Article", "datePublished": "2024-05-03"}', "{broken"]
    html = "".join(f"<script type=application/ld+json>{block}</script>" for block in blocks)
    reading = read(page_of(html + HTML), documents=True)
    assert (reading.problem, reading.error[-1]) == ("bad_json_ld", "1")
    assert str(reading.document["published"]) == "2024-05-03"


def test_a_frame_left_open_in_noscript_hides_no_link_or_field():
    reading = read(f'<body><noscript><iframe src="/count"/></noscript>{HTML}', **TITLE)
    assert (followed(reading), reading.records[0][1]["title"]) == (["/count", "/b"], "A")


def test_a_page_with_no_content_type_is_sniffed():
    reading = read(page_of(HTML, content_type=""), **TITLE)
    assert (followed(reading), reading.records[0][1]["title"]) == (["/b"], "A")


def test_noindex_gives_links_but_no_records_or_document():
    page = f"{HTML}<p>{'Some words to make up the text of a page. ' * 20}"
    assert "Some words" in read(page, documents=True).document["markdown"]
    reading = read("<meta name=robots content=noindex>" + page, documents=True, **TITLE)
    assert (followed(reading), reading.records, reading.document) == (["/b"], [], None)


def test_a_sitemap_index_costs_no_depth_and_its_pages_cost_one():
    index = "<sitemapindex><sitemap><loc>http://a.example/s.xml</loc></sitemap></sitemapindex>"
    assert read(page_of(index, kind="sitemap")).links[0][3:6] == ("sitemap", 0, None)
    packed = page_of(gzip.compress(URLSET.encode()), content_type="application/gzip")
    assert read(packed, follow=["a.next"]).links[0][3:6] == ("page", 1, None)


def test_a_feed_served_as_html_is_read_as_a_feed():
    feed = "<?xml version='1.0'?><rss><channel><item><link>/p</link></item></channel></rss>"
    reading = read(feed, **TITLE)
    assert (followed(reading), reading.records) == (["/p"], [])


def test_a_broken_sitemap_is_a_problem():
    assert read(page_of(URLSET[:30], kind="sitemap")).problem == "bad_sitemap"


@pytest.mark.slow
def test_links_past_the_limit_are_cut_and_records_are_still_read():
    reading = read(f"<h1>A</h1><a href=a>{'x' * 1000}</a>" + "<a href=b></a>" * MAX_LINKS, **TITLE)
    assert (len(reading.links), reading.problem) == (MAX_LINKS, "too_many_links")
    assert len(reading.links[0][1]) == MAX_LINK_TEXT_CHARS
    assert reading.records[0][1]["title"] == "A"


def test_a_long_base_cannot_multiply_a_pages_size_and_costs_the_next_page_nothing(monkeypatch):
    monkeypatch.setattr(resolve, "MAX_PAGE_URL_CHARS", 100_000)
    reader = PageReader(job_of())
    links = "".join(f"<a href={n}>" for n in range(1000))
    reading = reader.read(page_of(f"<base href=/{'x' * 10_000}/>{links}"))
    assert (len(reading.links), reading.problem) == (10, "too_many_links")
    assert len(reader.read(page_of(links)).links) == 1000


def test_a_page_too_deep_to_parse_is_refused():
    assert read("<div>" * 300_000 + HTML).problem == "too_deep"


def test_a_page_deeper_than_pythons_stack_is_read_in_every_way():
    fields = {"a": "body", "b": "//h1"}
    reading = read("<div>" * 3_000 + HTML, items={"thing": {"fields": fields}})
    assert (reading.records[0][1]["a"], reading.records[0][1]["b"]) == ("A b", "A")


def test_a_plain_job_imports_none_of_the_libraries_that_it_does_not_use():
    program = (
        f"import sys; from tests.support.reading import read; read({HTML!r}, **{TITLE!r});"
        "print(sorted({'lxml', 'regex', 'jsonpath_rfc9535', 'babel', 'pyarrow', 'dagster',"
        "'crawl_assets.extract.structured_data', 'crawl_assets.extract.documents'}"
        " & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_an_empty_element_in_xhtml_does_not_swallow_the_page():
    body = '<html><title/><script src="/a/>.js" /><h1>A</h1><br/><a id="x"/><a href="/b">b</a>'
    reading = read(page_of(body, content_type="application/xhtml+xml"), **TITLE)
    assert (followed(reading), reading.records[0][1]["title"]) == (["/b"], "A")


@pytest.mark.parametrize("rules", [{}, {"follow": [{"css": "a"}]}])
def test_a_query_is_escaped_in_the_encoding_of_its_page(rules):
    body = '<meta charset=shift_jis><a href="/日?k=日&e=&euro;#日">q</a>'.encode("cp932")
    reading = read(page_of(body), **rules)
    assert followed(reading) == ["/%E6%97%A5?k=%93%FA&e=%26%238364%3B"]
    assert len(reading.links) == 1


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_stray_bytes_in_a_utf8_page_are_replaced_everywhere(start):
    body = start + b"<h1>\xc5\xbc\xff\xe2\x82</h1><a href=/\xff>\xc3</a>"
    reading = read(Page("http://a.example/", body, "text/html; charset=utf-8"), **TITLE)
    ((link, text, *_),) = reading.links
    assert (link.url, text) == ("http://a.example/%EF%BF%BD", "\ufffd")
    assert reading.records[0][1]["title"] == "ż\ufffd\ufffd"
    assert reading.own_text.text.split() == ["ż\ufffd\ufffd", "\ufffd"]
