"""What is kept of each HTML page, to tell whether its content has changed or is there at all."""

import re
from hashlib import sha256
from typing import Any
from zlib import crc32

import numpy as np

from crawl_assets.web.page_text import OwnText
from crawl_assets.web.stand_ins import MAX_CHARS

# A wall may show the request's id, time or address.
_VARYING = re.compile(r"(?<!\S)[^\s\d/]*+[\d/]\S*+")


def fingerprint(own: OwnText) -> dict[str, Any]:
    """Columns of `fingerprints`."""
    text, chars = encoded_words(own.text)
    is_thin = chars <= 2 * MAX_CHARS
    return {
        "text_hash": sha256(f"{own.title}\n".encode(errors="replace") + text).hexdigest(),
        "heading": crc32(f"{own.title}\n{own.heading}".encode(errors="replace")),
        "wording": crc32(_VARYING.sub("", text.decode()).encode()) if is_thin else None,
        "chars": chars,
    }


def encoded_words(text: str) -> tuple[bytes, int]:
    """Much as splitting and joining, in a quarter of the time: the UTF-8, and its length."""
    codes = np.frombuffer(text.replace("\xa0", " ").encode(errors="replace"), np.uint8)
    is_kept = codes > ord(" ")
    is_kept[1:] = is_kept[1:] | is_kept[:-1]  # with the first space after each word
    words = np.maximum(codes[is_kept], ord(" ")).tobytes().rstrip()
    return words, len(text) - (len(codes) - len(words))
