"""Scripts, styles, fonts and images that a site's earlier pages have loaded."""

from contextlib import suppress
from typing import NamedTuple

from cachetools import TTLCache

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


class ResourceCache:
    """By the origin of the page that asked, so that sites share nothing."""

    def __init__(self) -> None:
        self._kept: TTLCache[tuple[object, ...], Kept] = TTLCache(
            MAX_BYTES, LIFE_SECONDS, getsizeof=lambda kept: len(kept.answer.body) + _ENTRY_BYTES
        )

    @staticmethod
    def _key(origin: str, asked: Asked) -> tuple[object, ...]:
        sent = {name.lower(): value for name, value in asked.headers}
        return origin, asked.url, asked.type, asked.method, sent.get("origin")

    def find(self, origin: str, asked: Asked) -> Kept | None:
        return self._kept.get(self._key(origin, asked))

    def offer(
        self, origin: str, asked: Asked, response: Response, answer: Answer, row: Row
    ) -> None:
        if asked.type in STATIC_TYPES and _may_be_reused(response):
            facts = {name: row.get(name) for name in _COPIED}
            with suppress(ValueError):  # it is larger than the whole cache
                self._kept[self._key(origin, asked)] = Kept(answer, facts)


def _may_be_reused(response: Response) -> bool:
    control = ",".join(response.all("cache-control")).lower()
    varies = {name.strip() for name in ",".join(response.all("vary")).lower().split(",")}
    is_forbidden = "no-store" in control or "no-cache" in control or "set-cookie" in response.fields
    return response.status == 200 and not is_forbidden and varies <= _HARMLESS_VARY
