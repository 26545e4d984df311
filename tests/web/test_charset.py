import random

import pytest

from crawl_assets.web.charset import MAX_META_BYTES, decode_text, sniff_encoding

HTML = "text/html"
LABELS = "utf-8 utf-16be sjis euc-jp iso-2022-jp gbk big5 euc-kr tis-620 hz-gb-2312 x-user-defined"
PADDING = b"<!--" + b"x" * 3000 + b"-->"


@pytest.mark.parametrize(
    ("body", "content_type", "ending"),
    [
        (b"<meta charset=windows-1251><p>\xc3\xa9", "text/html; charset=utf-8", ">é"),
        (b"\x93\x80\x94\x81", "text/html;charset=iso-8859-1", "“€”\x81"),
        (b"\x93\x80\x94\x81", 'text/html; Charset="US-ASCII"', "“€”\x81"),
        (b"<meta charset=Shift_JIS><p>\x93\xfa\x96\x7b\x87\x40", HTML, "日本①"),
        (b"<meta charset=x-sjis><p>\x93\xfa\x96\x7b\x87\x40", "text/html; charset=none", "日本①"),
        (b"\xc6\xfc\xad\xa1", "text/html; charset=euc-jp", "日①"),
        ("镕".encode("gbk") + b"\x80", "text/html; charset=gb2312", "镕€"),
        (b"<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=koi8-r'>\xd1", HTML, "я"),
        (PADDING + b"<meta charset=koi8-r>\xd1", HTML, "я"),
        (PADDING + b"<script>'<meta charset=koi8-r>'</script>\xc3\xa9", HTML, "é"),
        (b"<!-- <meta charset=koi8-r> -->\xc3\xa9", HTML, "é"),
        (b"<a title='<meta charset=koi8-r>'>\xc3\xa9", HTML, "é"),
        (b"<meta charset=utf-16>\xc3\xa9", HTML, "é"),
        (b"<meta charset=koi8-r>\xc3\xa9", "text/plain", "é"),
        (b"<?xml version='1.0' encoding='KOI8-R'?>\xd1", "application/xml", "я"),
        (b'"\xc3\xa9"', "application/ld+json; charset=iso-8859-1", '"é"'),
        (b"caf\xe9 cr\xe8me", "", "café crème"),
        (b"caf\xe9", "", "café"),
        (b"<li>\xa320<li>\x93\xa9 Acme\x94 \xab5\xb0\xbb", HTML, "£20<li>“© Acme” «5°»"),
        ('<html lang="pl"><p>Zażółć'.encode("cp1250"), HTML, "Zażółć"),
        ('<html lang="pl-PL"><p>Łódź'.encode("cp1250"), HTML, "Łódź"),
        ("<html lang=hu><p>Az első tűzoltó".encode("cp1250"), HTML, "Az első tűzoltó"),
        ('<html lang="tr"><p>Kapı açık'.encode("cp1254"), HTML, "Kapı açık"),
        ('<html lang="pt"><p>As condições'.encode("cp1252"), HTML, "As condições"),
        (b"<p><meta", HTML, "<meta"),
        ("éèàùç".encode() + b"\xff", HTML, "éèàùç\ufffd"),
    ],
)
def test_text_is_decoded_as_a_browser_would(body, content_type, ending):
    assert decode_text(body, content_type).endswith(ending)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_bom_beats_the_header_and_is_dropped(codec):
    assert decode_text("\ufeff<p>é".encode(codec), "text/html; charset=iso-8859-1") == "<p>é"


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Сегодня в городе открылась новая библиотека, и жители пришли на праздник.", "cp1251"),
        ("今日は町に新しい図書館ができて、たくさんの人がお祝いに集まりました。", "cp932"),
        ("今天城里新开了一家图书馆，很多居民都来参加庆祝活动，大家非常高兴。", "gbk"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy. ", "cp1250"),
        ("Şehirde yeni bir kütüphane açıldı ve İzmirliler şenliğe geldi. ", "cp1254"),
        ("Größere Änderungen für die Straße müssen später geprüft werden. ", "cp1252"),
        ("A informação e a educação são condições da população. ", "cp1252"),
    ],
)
def test_page_that_declares_nothing_is_detected(text, codec):
    page = f"<html><p>{text * 5}</p></html>"
    assert decode_text(page.encode(codec), HTML) == page


@pytest.mark.parametrize("opening", [b"<!--", b"<a b='", b"<meta ", b"<", b"<a ", b"<script>"])
def test_unclosed_markup_does_not_stall_the_scan(opening):
    body = opening * (MAX_META_BYTES // len(opening) - 10) + b"charset"
    assert sniff_encoding(body, HTML) == "windows-1252"


def test_any_bytes_under_any_label_give_storable_text():
    rng = random.Random(1)
    for label in [*LABELS.split(), "utf-7", "unicode_escape", "é", ""]:
        for size in (0, 1, 7, 300):
            text = decode_text(rng.randbytes(size), f"text/html; charset={label}")
            assert text.encode().decode() == text
