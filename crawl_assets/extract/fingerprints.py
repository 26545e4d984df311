"""What is kept of each HTML page, to tell whether its content has changed or is there at all."""

import re
from hashlib import sha256
from typing import Any
from zlib import crc32

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.web.page_text import encoded_words_of, own_part, words_of
from crawl_assets.web.stand_ins import MAX_CHARS

# A wall may show the request's id, time or address.
_VARYING = re.compile(r"(?<!\S)[^\s\d/]*+[\d/]\S*+")


def fingerprint(tree: LexborHTMLParser) -> dict[str, Any]:
    """Columns of `fingerprints`. It spoils the tree."""
    title, part = words_of(tree.css_first("title")), own_part(tree)
    text, chars = encoded_words_of(part)
    heading = f"{title}\n{words_of(part.css_first('h1')) if part and tree.tags('h1') else ''}"
    is_thin = chars <= 2 * MAX_CHARS
    return {
        "text_hash": sha256(f"{title}\n".encode(errors="replace") + text).hexdigest(),
        "heading": crc32(heading.encode(errors="replace")),
        "wording": crc32(_VARYING.sub("", text.decode()).encode()) if is_thin else None,
        "chars": chars,
    }
