"""The journal's numbers for Prometheus: of one run, or of all the runs of a home."""

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest, start_http_server
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from crawl_assets.errors import InputError
from crawl_assets.store.home import Home
from crawl_assets.store.journal.counters import PHASE_BUCKETS
from crawl_assets.store.journal.events import Journal, Line
from crawl_assets.store.tables.journal import end_killed_runs
from crawl_assets.web.own_pages import allowed_hosts, host_objection

_STATUSES = ("ok", "failed", "skipped")
# Each with its label, and the values that show as 0 before they have happened.
_COUNTERS = {
    "runs": ("Runs that have ended.", "status", _STATUSES),
    "shards": ("Cells: one level of one shard.", "status", _STATUSES),
    "items": ("Item lines: tables, exports and warnings.", "status", _STATUSES),
    "bytes": ("Bytes, by what they are.", "kind", ("received", "warc", "html", "md", "parquet")),
    "rows": ("Records extracted.", None, ()),
    "fetch_failed": ("URLs that failed.", None, ()),
}
_GAUGES = {
    "inflight": ("crawl_inflight_requests", "Requests in flight."),
    "done": ("crawl_done_urls", "URLs with a final outcome."),
    "total": ("crawl_total_urls", "URLs admitted so far."),
    "rate_per_hour": ("crawl_rate_per_hour", "URLs an hour, over the run so far."),
    "elapsed_s": ("crawl_elapsed_seconds", "How long the run has taken."),
    "rss_bytes": ("crawl_rss_bytes", "Resident memory of the run's processes."),
}
_RUN_LABELS = ("pipeline", "crawl", "run")


@dataclass
class Numbers:
    counters: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by pipeline
    running: Sequence[Line] = ()
    free_disk_bytes: int | None = None


def run_numbers(journal: Journal) -> Numbers:
    state = journal.state()
    return Numbers({state["pipeline"]: journal.counters()}, [state], state.get("free_disk_bytes"))


def home_numbers(home: Home) -> Numbers:
    end_killed_runs(home)
    with home.ledger.read():
        counters, writers = home.ledger.journal.counters(), home.ledger.journal.writers()
    return Numbers(counters, [writer.state for writer in writers], home.lake.free_bytes())


def _counters(numbers: Numbers) -> Iterator[Metric]:
    for name, (meaning, label, values) in _COUNTERS.items():
        labels = ["pipeline", label] if label else ["pipeline"]
        family = CounterMetricFamily(f"crawl_{name}", meaning, labels=labels)
        for pipeline, counters in numbers.counters.items():
            for value in values:
                family.add_metric([pipeline, value], counters.get(f"{name} {value}", 0))
            if not label:
                family.add_metric([pipeline], counters.get(name, 0))
        yield family


def _phases(numbers: Numbers) -> Metric:
    family = HistogramMetricFamily(
        "crawl_phase_seconds", "How long each phase took.", labels=["pipeline", "phase"]
    )
    for pipeline, counters in numbers.counters.items():
        for phase in sorted({key.split()[1] for key in counters if key.startswith("phase ")}):
            below = accumulate(counters.get(f"phase {phase} {bound}", 0) for bound in PHASE_BUCKETS)
            buckets = list(zip(PHASE_BUCKETS, below, strict=True))
            family.add_metric([pipeline, phase], buckets, counters.get(f"phase {phase} sum", 0))
    return family


def _gauges(numbers: Numbers) -> Iterator[Metric]:
    runs = {tuple(state.get(name, "") for name in _RUN_LABELS): state for state in numbers.running}
    yield GaugeMetricFamily("crawl_running", "Runs in progress.", len(runs))
    for source, (name, meaning) in _GAUGES.items():
        family = GaugeMetricFamily(name, meaning, labels=_RUN_LABELS)
        for labels, state in runs.items():
            family.add_metric(labels, state.get(source, 0))
        yield family
    if numbers.free_disk_bytes is not None:
        meaning = "Free space under the lake."
        yield GaugeMetricFamily("crawl_free_disk_bytes", meaning, numbers.free_disk_bytes)


class _Registry(CollectorRegistry):
    def __init__(self, read: Callable[[], Numbers]) -> None:
        super().__init__()
        self._read = read

    def collect(self) -> list[Metric]:
        numbers = self._read()
        return [*_counters(numbers), _phases(numbers), *_gauges(numbers)]


def home_metrics(home: Home) -> bytes:
    """Prometheus text: counters over every run so far, and gauges for those in progress."""
    return generate_latest(_Registry(lambda: home_numbers(home)))


def _under_own_name(app: Any, allowed: frozenset[str]) -> Any:
    """So that no site reads the numbers by pointing a name of its own at loopback."""

    def checked(environ: dict[str, Any], start_response: Any) -> Any:
        if objection := host_objection(environ.get("HTTP_HOST", ""), allowed):
            start_response("403 Forbidden", [("Content-Type", "text/plain")])
            return [objection.encode()]
        return app(environ, start_response)

    return checked


@contextmanager
def serving_metrics(address: str, read: Callable[[], Numbers]) -> Iterator[None]:
    """Binds at once. An address with no host means loopback."""
    match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]:|([\w.-]*):)?([0-9]{1,5})", address.strip())
    if not match or not 0 < int(match[3]) < 2**16:
        raise InputError(f"--metrics-addr is {address!r}. Give HOST:PORT, such as 127.0.0.1:9464.")
    host = match[1] or match[2] or "127.0.0.1"
    allowed = allowed_hosts()
    try:
        server, _ = start_http_server(int(match[3]), host, _Registry(read))
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Metrics cannot be served on {address}: {cause}. Choose another --metrics-addr."
        ) from error
    if ipaddress.ip_address(server.socket.getsockname()[0]).is_loopback:
        server.set_app(_under_own_name(server.get_app(), allowed))
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
