"""The Prometheus metrics, from their collector."""

from collections.abc import Iterator

from crawl_assets.store.journal.metrics import Numbers, _Registry
from docs.generate.markdown import code, table


def page() -> Iterator[str]:
    yield "# Metrics"
    yield "`--metrics-addr` and `GET /metrics` serve these to Prometheus."
    numbers = Numbers({"crawl": {"phase plan sum": 0}}, [{}], free_disk_bytes=0)
    rows = (
        (
            code(one.name + ("_total" if one.type == "counter" else "")),
            one.type,
            ", ".join(label for label in one.samples[0].labels if label != "le"),
            one.documentation,
        )
        for one in _Registry(lambda: numbers).collect()
    )
    yield table(("Metric", "Type", "Labels", "Meaning"), rows)
