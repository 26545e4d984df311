"""What the lake holds by kind, and how fast that grows."""

import json
from collections import Counter
from typing import NamedTuple

from crawl_assets.engine.retention.inventory import BODY_KINDS, WARC
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.space import RETIRED
from crawl_assets.store.tables.stored import CURRENT_PREFIX, PRIOR_PREFIX, RECORDS_PREFIX

SAMPLES = "lake_samples"
DAY = 86_400
# Growth is measured from the oldest of this many daily samples.
SAMPLES_KEPT = 8
_FRONTIER = ("seeds", "scope", "seen", "queue", "planned", "spent")


class Use(NamedTuple):
    kind: str
    files: int
    bytes: int
    bytes_a_day: int | None


def _group(kind: str) -> str:
    if kind.startswith((CURRENT_PREFIX, PRIOR_PREFIX)):
        return "datasets"
    if kind.startswith(RECORDS_PREFIX):
        return "records"
    return WARC if kind in BODY_KINDS else "frontier" if kind in _FRONTIER else kind


def _totals(home: Home) -> tuple[Counter[str], Counter[str]]:
    files: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for kind, (count, size) in home.ledger.space.by_kind().items():
        files[_group(kind)] += count
        sizes[_group(kind)] += size
    return files, sizes


def _samples(home: Home) -> list[tuple[float, dict[str, int]]]:
    return list(json.loads(home.ledger.settings.get(SAMPLES) or "[]"))


def sample_use(home: Home) -> None:
    """At most once a day."""
    samples, now = _samples(home), home.ledger.now()
    if not samples or now // DAY > samples[-1][0] // DAY:
        samples.append((now, _totals(home)[1]))
        home.ledger.settings.put(SAMPLES, json.dumps(samples[-SAMPLES_KEPT:]))


def lake_use(home: Home) -> list[Use]:
    """Largest first, then the total. Growth is net of eviction, and leaves out retired files."""
    files, sizes = _totals(home)
    now, samples = home.ledger.now(), _samples(home)
    since, before = samples[0] if samples else (now, sizes)
    days = max((now - since) / DAY, 1)
    growth = {
        kind: round((sizes[kind] - before.get(kind, 0)) / days)
        for kind in {*sizes, *before} - {RETIRED}
    }
    rows = [Use(kind, files[kind], size, growth.get(kind)) for kind, size in sizes.most_common()]
    return [*rows, Use("total", files.total(), sizes.total(), sum(growth.values()))]
