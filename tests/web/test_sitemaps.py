import gzip

import pytest

from crawl_assets.web import sitemaps
from crawl_assets.web.codings import BodyError
from crawl_assets.web.sitemaps import Listing, looks_like_listing, read_listing

PAGE = "http://a.example/é?a=1&b=2"
ESCAPED = PAGE.replace("&", "&amp;")
URLSET = f"<urlset><url><loc>{ESCAPED}</loc></url></urlset>"
DOCUMENTS = {
    "cdata": '\n<?xml version="1.0"?>'
    f"<urlset><url><loc>\n <![CDATA[{PAGE}]]>\n</loc></url></urlset>",
    "image": '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><image:loc>/i'
    f"</image:loc><image:image><loc>/j</loc></image:image><loc>{ESCAPED}</loc></url></urlset>",
    "prefix": f"<s:urlset xmlns:s='x'><s:url><s:loc>{ESCAPED}</s:loc></s:url></s:urlset>",
    "bare ampersand": f"<!-- <![CDATA[ -->{URLSET.replace('&amp;', '&')}",
    "text after": URLSET + "<b>Warning</b>",
    "rss 2": '<!DOCTYPE rss SYSTEM "r.dtd"><rss><channel><link>/home</link><item><title>&nbsp;\x0b'
    f"</title><guid>http://a.example/?p=1</guid><link>{ESCAPED}</link></item></channel></rss>",
    "rss guid": f"<rss><channel><item><guid>{ESCAPED}</guid></item><item>"
    '<guid isPermaLink="false">http://a.example/id</guid></item></channel></rss>',
    "rss 1": '<rdf:RDF xmlns="http://purl.org/rss/1.0/"><channel><link>/home</link></channel>'
    f"<item><link>{ESCAPED}</link></item></rdf:RDF>",
    "atom": '<feed><link href="/home"/><entry><link rel="edit" href="/e"/>'
    f'<source><link href="/s"/></source><link href="{ESCAPED}"/></entry></feed>',
}


def read(body, content_type="application/xml"):
    return read_listing(body, content_type, "http://a.example/feeds/all")


def reason_for(body):
    with pytest.raises(BodyError) as error:
        read(body)
    return error.value.reason


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_only_the_entries_are_listed_however_the_file_is_saved(document):
    plain = document.encode()
    for body in (plain, gzip.compress(plain), b"\xef\xbb\xbf" + plain, document.encode("utf-16")):
        assert read(body, "text/html; charset=iso-8859-1") == Listing([PAGE])
        assert looks_like_listing(body, "application/octet-stream")


def test_declared_encoding_is_obeyed():
    document = '<?xml version="1.0" encoding="Shift_JIS"?>' + URLSET.replace("é", "日本")
    assert read(document.encode("cp932")).pages == [PAGE.replace("é", "日本")]


def test_index_lists_sitemaps():
    body = b"<sitemapindex><sitemap><loc>a.xml</loc></sitemap><sitemap/></sitemapindex>"
    assert read(body) == Listing([], ["a.xml"])


def test_text_sitemap_has_a_url_on_each_line():
    body = f"\ufeff{PAGE}\r\n\r\n# note\r http://a.example/2 \n".encode()
    assert read(body, "text/plain").pages == [PAGE, "http://a.example/2"]


def test_atom_link_is_resolved_against_xml_base():
    body = b'<feed xml:base="../blog/"><entry><link href="p"/></entry></feed>'
    assert read(body).pages == ["http://a.example/blog/p"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"Not found",
        b"<html></html>",
        URLSET.encode()[:-4],
        gzip.compress(URLSET.encode())[:-9],
    ],
)
def test_broken_or_foreign_document_is_a_bad_sitemap(body):
    assert reason_for(body) == "bad_sitemap"


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "file").write_text("http://a.example/")
    for definition in ('"http://a.example/"', f'SYSTEM "{(tmp_path / "file").as_uri()}"'):
        body = f"<!DOCTYPE urlset [<!ENTITY e {definition}>]>{URLSET.replace(ESCAPED, '&e;')}"
        assert reason_for(body.encode()) == "bad_sitemap"


def test_each_limit_gives_too_large(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_LISTING_BYTES", 10_000)
    monkeypatch.setattr(sitemaps, "MAX_LISTING_ENTRIES", 2)
    monkeypatch.setattr(sitemaps, "MAX_LISTING_MARKUP", 1000)
    assert len(read(b"http://a.example/\n" * 2).pages) == 2
    for body in (
        b"http://a.example/\n" * 3,
        b"<urlset>" + b"<url><loc>/</loc></url>" * 3,
        b"<urlset>" + b"<a>" * 300,
        b"<urlset>" + b"&" * 1000,
        b"<feed xml:base='" + b"a" * 2000 + b"'/>",
        gzip.compress(b" " * 10_001),
    ):
        assert reason_for(body) == "too_large"


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<!doctype html><html><rss>",
        b"<svg/>",
        b"<rdf:RDF/>",
        b"\x1f\x8bxxxxxxxxxx",
        b"<feeds>",
    ],
)
def test_other_bodies_do_not_look_like_listings(body):
    assert not looks_like_listing(body, "application/xml")
