"""A cell's counts, gathered from its rows."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from crawl_assets.fetch.task import SIDE_KINDS, Row

COUNTED = (
    *("key", "kind", "requested", "final", "followed", "seed", "outcome", "reason"),
    *("bytes", "warc_length"),
)


class CellCounter:
    def __init__(self) -> None:
        self._sums: Counter[str] = Counter(requests=0, bytes=0, warc_bytes=0)
        self._frontier: Counter[str] = Counter()
        self._results: dict[str, tuple[str, str | None]] = {}
        self._planned_done: set[str] = set()

    def add(self, rows: Iterable[Row]) -> None:
        sums, results = self._sums, self._results
        for row in rows:
            if row["requested"]:
                sums["requests"] += 1
                sums["bytes"] += row.get("bytes") or 0
                sums["warc_bytes"] += row.get("warc_length") or 0
            if not row["final"] or row["kind"] in SIDE_KINDS:
                continue
            key = row["key"]
            if row["outcome"] == "fetched" or results.get(key, ("",))[0] != "fetched":
                results[key] = (row["outcome"], row["reason"])
            if row["followed"]:
                self._frontier["followed"] += 1
            else:
                self._planned_done.add(key)
            if row["seed"]:
                self._frontier["seeds"] += 1

    def counts(self, planned: int) -> dict[str, Any]:
        outcomes = Counter(outcome for outcome, _ in self._results.values())
        reasons = Counter(reason for _, reason in self._results.values() if reason)
        unfinished = max(planned - len(self._planned_done), 0)
        return {
            **self._sums,
            **{name: outcomes[name] for name in ("fetched", "failed", "skipped")},
            "carried": max(planned - len(self._results), 0),
            "reasons": dict(reasons),
            # Tells the next plan which of its steps can have work. Too high a count is harmless.
            "frontier": dict(self._frontier, carried=unfinished, skipped=outcomes["skipped"]),
        }
