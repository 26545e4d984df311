"""What a run's lines add up to. A key is a metric's name and its labels, with spaces between."""

from typing import Any

PHASE_BUCKETS = ("0.01", "0.05", "0.25", "1.0", "5.0", "30.0", "120.0", "600.0", "3600.0", "+Inf")
_COUNTED_BY_STATUS = {"shard": "shards", "item": "items", "end": "runs"}
LIVE_COUNTS = {
    "rows": "rows",
    "fetch_failed": "fetch_failed",
    "bytes": "bytes received",
    **{f"{kind}_bytes": f"bytes {kind}" for kind in ("warc", "html", "md", "parquet")},
}


def gains_of(line: dict[str, Any]) -> dict[str, float]:
    if name := _COUNTED_BY_STATUS.get(line["event"]):
        return {f"{name} {line.get('status', 'ok')}": 1}
    if line["event"] != "phase":
        return {}
    phase, seconds = line["phase"], line["elapsed_s"]
    bucket = next(bound for bound in PHASE_BUCKETS if seconds <= float(bound))
    return {f"phase {phase} {bucket}": 1, f"phase {phase} sum": seconds}
