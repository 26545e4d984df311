"""Counting, page by page, how often each field has a value."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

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


class FillCounter:
    """The rows of `fills` for one batch of pages."""

    def __init__(self, reader: PageReader) -> None:
        self._reader = reader
        # By host, item and field. With no field, it counts the pages that gave a record.
        self._counts: dict[tuple[str, str, str | None], _Count] = defaultdict(_Count)
        self._records: Counter[tuple[str, str]] = Counter()

    def add(self, url: str, reading: Reading) -> None:
        host = host_of(url)
        for reader in self._reader.items_for(host):
            item, pairs = reader.name, zip(reading.records, reading.origins, strict=True)
            found = [origins for (name, _), origins in pairs if name == item]
            rejects = [reject for reject in reading.rejects if reject.item == item]
            self._records[host, item] += len(found) + len(rejects)
            if found or rejects or reader.applies_to(url):
                self._counts[host, item, None].add(bool(found or rejects), url)
            for name in reader.item.fields if found or rejects else ():
                count = self._counts[host, item, name]
                for origins in found:
                    # A default would hide a selector that has stopped matching.
                    count.add(name in origins and origins[name].way != "default", url)
                # A reject may be a page of another kind, so it says nothing of its other fields.
                for reject in rejects:
                    if name in reject.lacking:
                        count.add(False, url)

    def rows(self) -> Iterator[dict[str, Any]]:
        for (host, item, name), count in self._counts.items():
            if count.total:
                place = {"item": item, "host": host, "field": name}
                yield {**place, **vars(count), "records": self._records[host, item]}
