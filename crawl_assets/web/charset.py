"""Finds a body's character encoding as a browser does, and decodes it."""

import codecs
import re
from functools import cache, lru_cache

import webencodings

MAX_META_BYTES = 256 * 1024
_PRESCAN_BYTES = 1024
_DETECTOR_BYTES = 32 * 1024

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_HEADER_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?\s*([^\s"';,]+)""", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([^"'>]+)["']""")
_ATTRIBUTE = rb"""[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?+"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
# Every alternative runs to the end of the input when unclosed, which keeps the scan linear.
_MARKUP = re.compile(
    rb"<!(?=--)(?:.*?-->|.*)"
    rb"|<(?P<name>meta(?=[\s/])|/?[a-z][^\s>]*+)"
    rb"(?P<attributes>(?:" + _ATTRIBUTE.replace(b"([", b"(?:[") + rb")*+)[\s/]*+(?P<end>>?)"
    rb"|<[!/?][^>]*+",
    re.DOTALL,
)
_CONTENT_CHARSET = re.compile(rb"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""")
_TEXT_ELEMENTS = frozenset([b"script", b"style", b"title", b"textarea"])
# A declaration that could be read as ASCII is not in UTF-16.
_DECLARED_AS = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}

# Python's codecs of the same names are narrower than the web's.
_WIDER_CODECS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
_MULTI_BYTE = ("shift_jis", "euc-jp", "gb18030", "big5", "euc-kr")
_DETECTABLE = (
    *_MULTI_BYTE,
    *("windows-1251", "koi8-r", "windows-1253", "windows-1255", "windows-1256", "windows-874"),
)


def sniff_encoding(body: bytes, content_type: str) -> str:
    """The WHATWG name of the body's encoding, in lower case."""
    return _declared_encoding(body, content_type) or _guessed_encoding(body)


def decode_text(body: bytes, content_type: str) -> str:
    """The body as text, with no BOM. Bytes that the encoding lacks become U+FFFD."""
    encoding = _declared_encoding(body, content_type)
    if encoding is None:
        try:
            return body.decode()
        except UnicodeDecodeError:
            encoding = _guessed_encoding(body)
    if encoding == "replacement":
        return "\ufffd" if body else ""
    if encoding.startswith("windows-"):
        return codecs.charmap_decode(body, "replace", _windows_table(encoding))[0]
    errors = "web-" + encoding if encoding in ("euc-jp", "gbk", "gb18030") else "replace"
    return codec_of(encoding).decode(body, errors)[0].removeprefix("\ufeff")


def encoding_named(label: str) -> str | None:
    """The WHATWG name for an encoding label, or None when browsers know no such label."""
    encoding = webencodings.lookup(label) if label.isascii() else None
    return encoding.name if encoding else None


def codec_of(encoding: str) -> codecs.CodecInfo:
    """The Python codec closest to a WHATWG encoding."""
    if encoding in _WIDER_CODECS:
        return codecs.lookup(_WIDER_CODECS[encoding])
    return webencodings.lookup(encoding).codec_info


def _declared_encoding(body: bytes, content_type: str) -> str | None:
    for bom, name in _BOMS.items():
        if body.startswith(bom):
            return name
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type.endswith(("/json", "+json")):
        return "utf-8"
    label = _HEADER_CHARSET.search(content_type)
    if label and (encoding := encoding_named(label[1])):
        return encoding
    if body.startswith((b"<\0?\0x\0", b"\0<\0?\0x")):
        return "utf-16le" if body[0] else "utf-16be"
    if media_type.endswith(("/xml", "+xml")):
        return _xml_encoding(body) or _meta_encoding(body)
    if media_type.startswith("text/") and media_type != "text/html":
        return None
    return _meta_encoding(body) or _xml_encoding(body)


def _xml_encoding(body: bytes) -> str | None:
    declaration = _XML_DECLARATION.match(body, 0, _PRESCAN_BYTES)
    return _declared_label(declaration[1]) if declaration else None


def _declared_label(label: bytes) -> str | None:
    encoding = encoding_named(label.decode("latin-1"))
    return encoding and _DECLARED_AS.get(encoding, encoding)


def _meta_encoding(body: bytes) -> str | None:
    # The pages of a site tend to start alike, up to the end of the tag that declares it.
    declared_by = body.find(b">", body.find(b"charset", 0, _PRESCAN_BYTES), _PRESCAN_BYTES) + 1
    if declared_by and (encoding := _scan_start(body[:declared_by])):
        return encoding
    return _scan(body[:_PRESCAN_BYTES].lower(), is_prescan=True) or _scan(
        body[:MAX_META_BYTES].lower(), is_prescan=False
    )


@lru_cache(maxsize=256)
def _scan_start(start: bytes) -> str | None:
    return _scan(start.lower(), is_prescan=True)


def _scan(head: bytes, is_prescan: bool) -> str | None:
    """HTML's prescan, or the parser's later look, to which a script's text is not markup."""
    last_mention = head.rfind(b"charset")
    position = 0
    while position < last_mention and (tag := _MARKUP.search(head, position)):
        position = tag.end()
        if tag["name"] == b"meta" and tag["end"]:
            if encoding := _encoding_of_meta(tag["attributes"]):
                return encoding
        elif tag["name"] in _TEXT_ELEMENTS and not is_prescan:
            position = head.find(b"</" + tag["name"], position)
            if position < 0:
                break
    return None


def _encoding_of_meta(markup: bytes) -> str | None:
    attributes: dict[bytes, bytes] = {}
    for name, *value in _ATTRIBUTES.findall(markup):
        attributes.setdefault(name, b"".join(value))
    if b"charset" in attributes:
        return _declared_label(attributes[b"charset"])
    label = _CONTENT_CHARSET.search(attributes.get(b"content", b""))
    if label and attributes.get(b"http-equiv") == b"content-type":
        return _declared_label(b"".join(label.groups(b"")))
    return None


def _guessed_encoding(body: bytes) -> str:
    if body.isascii():
        return "windows-1252"
    text = codecs.utf_8_decode(body, "replace", False)[0]
    broken = text.count("\ufffd") - body.count("\ufffd".encode())
    sound = len(text) - len(text.encode("ascii", "ignore")) - broken
    # Text in another encoding is seldom valid UTF-8, so a few stray bytes do not decide.
    if sound > 4 * broken:
        return "utf-8"
    return _detected_encoding(body) or "windows-1252"


def _detected_encoding(body: bytes) -> str | None:
    """Asks a detector, but only about other scripts: it confuses the Latin code pages."""
    first = re.search(rb"[\x80-\xff]", body)
    start = first.start() if first else 0
    texts = re.split(rb"[<>\"]", body[start : start + _DETECTOR_BYTES])
    sample = b" ".join(text for text in texts[:-1] or texts if not text.isascii())
    runs = re.findall(rb"[\x80-\xff]+", sample)
    high_bytes = sum(map(len, runs))
    if high_bytes < 24 or high_bytes < 1.8 * len(runs):
        return None
    from charset_normalizer import from_bytes

    names = {codec_of(encoding).name: encoding for encoding in _DETECTABLE}
    best = from_bytes(sample, cp_isolation=list(names), preemptive_behaviour=False).best()
    return names.get(codecs.lookup(best.encoding).name) if best else None


@cache
def _windows_table(encoding: str) -> str:
    """On the web, the holes that Windows code pages have below 0xA0 are C1 controls."""
    text = codec_of(encoding).decode(bytes(range(256)), "replace")[0]
    return "".join(chr(n) if c == "\ufffd" and n < 0xA0 else c for n, c in enumerate(text))


def _gbk_euro(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "€" if error.object[error.start] == 0x80 else "\ufffd", error.start + 1


def _euc_jp_extension(error: UnicodeError) -> tuple[str, int]:
    """The web's EUC-JP shares Shift_JIS's table, with the vendor rows (①) that Python's lacks."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.start + 2]
    if len(pair) < 2 or min(pair) < 0xA1 or max(pair) > 0xFE:
        return "\ufffd", error.start + 1
    lead, trail = divmod((pair[0] - 0xA1) * 94 + pair[1] - 0xA1, 188)
    shifted = [lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)]
    return bytes(shifted).decode("cp932", "replace")[0], error.start + 2


codecs.register_error("web-gbk", _gbk_euro)
codecs.register_error("web-gb18030", _gbk_euro)
codecs.register_error("web-euc-jp", _euc_jp_extension)
