"""What is kept of each HTML page, to tell whether its content has changed or is there at all."""

import re
from hashlib import sha256
from typing import Any
from zlib import crc32

from crawl_assets.extract.page import Page
from crawl_assets.web.page_text import own_part, words_of
from crawl_assets.web.stand_ins import MAX_CHARS

# A wall may show the request's id, time or address.
_VARYING = re.compile(r"\S*[\d/]\S*")


def fingerprint(page: Page, links: int) -> dict[str, Any]:
    """A row of `fingerprints`. It spoils the page's tree, so it must be the last reader."""
    tree = page.tree
    title, part = words_of(tree.css_first("title")), own_part(tree)
    text = words_of(part)
    heading = f"{title}\n{words_of(part.css_first('h1')) if part else ''}"
    is_thin = len(text) <= 2 * MAX_CHARS
    return {
        "text_hash": sha256(f"{title}\n{text}".encode(errors="replace")).hexdigest(),
        "heading": crc32(heading.encode(errors="replace")),
        "wording": crc32(_VARYING.sub("", text).encode(errors="replace")) if is_thin else None,
        "chars": len(text),
        "links": links,
    }
