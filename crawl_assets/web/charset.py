"""A body as text: frostwork finds its encoding and decodes it as a browser does."""

import codecs
import re

from frostwork import encoding as whatwg

MAX_META_BYTES = 256 * 1024
_USUAL = "windows-1252"
_COMMON = bytes(range(128)) + "\xa0‘’“”«»–—…•·©®™°½×£¥€".encode(_USUAL)
_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?\s*([\w:.-]+)""", re.IGNORECASE | re.ASCII)
_LANGUAGE = re.compile(rb"""<html\b[^<>]{0,500}?lang\s*=\s*["']?([a-z]{2})\b""", re.IGNORECASE)
# Where the Latin code pages that pass for the Western one are used. The detector goes by country.
_COUNTRIES = {"cs": "cz", "sl": "si", "bs": "ba"} | {
    code: code for code in ("pl", "hu", "sk", "hr", "ro", "lt", "lv", "tr")
}


def sniff_encoding(body: bytes, content_type: str) -> str:
    """The WHATWG name of the body's encoding."""
    media_type = content_type.partition(";")[0].strip().lower()
    if bom := whatwg.bom_encoding(body):
        return bom[0]
    if media_type.endswith(("/json", "+json")):
        return "UTF-8"
    if (label := _CHARSET.search(content_type)) and (named := whatwg.resolve_label(label[1])):
        return named
    is_markup = not media_type.startswith("text/") or media_type in ("text/html", "text/xml")
    # The space is for frostwork, which panics at a body that ends in `<meta`.
    return (is_markup and whatwg.declared_encoding(body[:MAX_META_BYTES] + b" ")) or _guess(body)


def decode_text(body: bytes, content_type: str) -> str:
    return decode_as(body, sniff_encoding(body, content_type))


def decode_as(body: bytes, encoding: str) -> str:
    """With no BOM. Bytes that the encoding lacks become U+FFFD."""
    return whatwg.decode(body, encoding).removeprefix("\ufeff")


def output_codec(encoding: str) -> str:
    """The Python codec in which a page of this encoding sends its queries and forms."""
    codec = whatwg.codec_name(encoding) or "utf-8"
    return "utf-8" if codec.startswith(("utf-16", "replacement", "x-user")) else codec


def _guess(body: bytes) -> str:
    if body.isascii():
        return _USUAL
    text = codecs.utf_8_decode(body, "replace", False)[0]
    broken = text.count("\ufffd") - body.count("\ufffd".encode())
    # For one stray byte, the detector would misread the whole of a UTF-8 page.
    if len(text) - len(text.encode("ascii", "ignore")) > 5 * broken:
        return "UTF-8"
    language = _LANGUAGE.search(body, 0, 4096)
    if language and (country := _COUNTRIES.get(language[1].decode().lower())):
        return whatwg.autodetect_encoding(body, url=f"http://site.{country}/")
    guess = whatwg.autodetect_encoding(body)
    # It reads a lone £ as Ł, so it needs more to go by than a Western page's usual signs.
    signs = map(bytes, zip(set(body.translate(None, _COMMON))))
    evidence = sum(whatwg.decode(sign, guess) != whatwg.decode(sign, _USUAL) for sign in signs)
    return guess if evidence > 2 else _USUAL
