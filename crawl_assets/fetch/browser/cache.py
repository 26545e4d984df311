"""Scripts, styles, fonts and images that a site's earlier pages have loaded."""

import time
from collections import OrderedDict
from typing import NamedTuple

from crawl_assets.fetch.browser.traffic import Answer, Asked
from crawl_assets.fetch.task import Row
from crawl_assets.web.http import Response

STATIC_TYPES = ("script", "stylesheet", "font", "image")
MAX_BYTES = 64 * 2**20
LIFE_SECONDS = 3_600
_ENTRY_BYTES = 4096  # allowed for its headers and row
_COPIED = ("status", "content_type", "sha256", "body_file", "body_offset", "body_length")
_HARMLESS_VARY = {"", "accept", "accept-encoding", "accept-language", "origin", "user-agent"}


class Kept(NamedTuple):
    answer: Answer
    facts: Row  # where it was archived
    expires_at: float


class ResourceCache:
    """By the origin of the page that asked, so that sites share nothing."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[object, ...], Kept] = OrderedDict()
        self._bytes = 0

    @staticmethod
    def _key(origin: str, asked: Asked) -> tuple[object, ...]:
        sent = {name.lower(): value for name, value in asked.headers}
        return origin, asked.url, asked.type, asked.method, sent.get("origin")

    def find(self, origin: str, asked: Asked) -> Kept | None:
        key = self._key(origin, asked)
        if (kept := self._kept.get(key)) is None or kept.expires_at < time.time():
            return None
        self._kept.move_to_end(key)
        return kept

    def offer(
        self, origin: str, asked: Asked, response: Response, answer: Answer, row: Row
    ) -> None:
        if asked.type not in STATIC_TYPES or not _may_be_reused(response):
            return
        key = self._key(origin, asked)
        if old := self._kept.pop(key, None):
            self._bytes -= len(old.answer.body) + _ENTRY_BYTES
        facts = {name: row.get(name) for name in _COPIED}
        self._kept[key] = Kept(answer, facts, time.time() + LIFE_SECONDS)
        self._bytes += len(answer.body) + _ENTRY_BYTES
        while self._bytes > MAX_BYTES:
            self._bytes -= len(self._kept.popitem(last=False)[1].answer.body) + _ENTRY_BYTES


def _may_be_reused(response: Response) -> bool:
    control = ",".join(response.all("cache-control")).lower()
    varies = {name.strip() for name in ",".join(response.all("vary")).lower().split(",")}
    is_forbidden = "no-store" in control or "no-cache" in control or "set-cookie" in response.fields
    return response.status == 200 and not is_forbidden and varies <= _HARMLESS_VARY
