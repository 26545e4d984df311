"""Counting, page by page, how often each field has a value."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from crawl_assets.extract.items.fields import Origin
from crawl_assets.extract.items.records import ItemReader
from crawl_assets.extract.reader import PageReader, Reading
from crawl_assets.web.urls import host_of

SAMPLES = 3


@dataclass
class _Count:
    total: int = 0
    filled: int = 0
    samples: list[str] = field(default_factory=list)

    def add(self, is_filled: bool, url: str) -> None:
        self.total += 1
        if is_filled:
            self.filled += 1
        elif len(self.samples) < SAMPLES and url not in self.samples:
            self.samples.append(url)


class _ItemCounts:
    def __init__(self, item: ItemReader) -> None:
        self.item = item
        self.pages = _Count()
        self.records = 0
        self.fields = {name: _Count() for name in item.item.fields}

    def add_record(self, origins: dict[str, Origin], url: str) -> None:
        self.records += 1
        for name, count in self.fields.items():
            # A default would hide a selector that has stopped matching.
            count.add(name in origins and origins[name].way != "default", url)

    def add_reject(self, lacking: list[str], url: str) -> None:
        """It may be a page of another kind, so it says nothing of the other fields."""
        self.records += 1
        for name in self.fields.keys() & lacking:
            self.fields[name].add(False, url)


class FillCounter:
    """The rows of `fills` for one batch of pages."""

    def __init__(self, reader: PageReader) -> None:
        self._reader = reader
        self._hosts: dict[str, dict[str, _ItemCounts]] = {}

    def add(self, url: str, reading: Reading) -> None:
        host = host_of(url)
        if (items := self._hosts.get(host)) is None:
            items = {item.name: _ItemCounts(item) for item in self._reader.items_for(host)}
            self._hosts[host] = items
        given = set()
        for (name, _), origins in zip(reading.records, reading.origins, strict=True):
            items[name].add_record(origins, url)
            given.add(name)
        for reject in reading.rejects:
            items[reject.item].add_reject(reject.lacking, url)
            given.add(reject.item)
        for name, counts in items.items():
            if name in given or counts.item.applies_to(url):
                counts.pages.add(name in given, url)

    def rows(self) -> Iterator[dict[str, Any]]:
        for host, items in self._hosts.items():
            for item, counts in items.items():
                for name, count in ((None, counts.pages), *counts.fields.items()):
                    if count.total:
                        place = {"item": item, "host": host, "field": name}
                        yield {**place, **vars(count), "records": counts.records}
