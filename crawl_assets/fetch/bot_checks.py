"""Noticing a bot check as it arrives, so as to ease off. Nothing here tries to get past one."""

import re

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.fetch.politeness.spacing import Spacing
from crawl_assets.fetch.task import Row
from crawl_assets.web.html_limits import html_problem
from crawl_assets.web.stand_ins import has_machinery_words, stand_in

_STATUSES = (200, 202, 401, 403, 405, 429, 503)
_HTML = re.compile(r"\s*text/html", re.IGNORECASE)
FIRST_SECONDS, LONGEST_SECONDS, LONGEST_GAPS = 0.1, 0.25, 8


def heed_bot_check(row: Row, body: bytes, spacing: Spacing) -> None:
    """It gets its reason, which also spares it a retry, and the host's gap grows."""
    if not has_machinery_words(body) or row["kind"] != "page" or row["status"] not in _STATUSES:
        return
    if row["reason"] not in (None, "status") or not _HTML.match(row.get("content_type") or ""):
        return
    if not html_problem(body) and stand_in(LexborHTMLParser(body)) == "challenge":
        row["reason"] = "challenge"
        # Four times, since its good status has just halved the penalty.
        longer = max(4 * spacing.penalty, 2 * spacing.gap, FIRST_SECONDS)
        ceiling = max(LONGEST_GAPS * spacing.gap, LONGEST_SECONDS, spacing.penalty)
        spacing.penalty = min(longer, ceiling)
