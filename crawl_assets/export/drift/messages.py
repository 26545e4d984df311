"""What a failed drift check says."""

from typing import Any

from crawl_assets.jobs.model import Job
from crawl_assets.store.warehouse import Connection, dict_rows

MAX_URL_CHARS = 300


def drift_messages(db: Connection, rates: str, job: Job) -> list[tuple[str, str]]:
    """The host and the message of each failure, the largest first."""
    query = f"FROM {rates} WHERE drift NOT NULL ORDER BY total - filled DESC, host, item, field"
    return [(row["host"], _message(row, job)) for row in dict_rows(db, query)]


def _message(row: dict[str, Any], job: Job) -> str:
    counted = f"{row['filled']:,} of {row['total']:,}"
    if row["field"] is None:
        what = f"{counted} pages gave a record of {row['item']}"
    else:
        what = f"{row['item']}.{row['field']} is filled in {counted} records"
    if row["kept_from"]:
        fate = f"The dataset keeps this host's records from {row['kept_from']}."
    elif job.on_drift == "keep":
        fate = "No better records are stored, so the dataset has these."
    else:
        fate = "The dataset has these records."
    if row["drift"] == "fall":
        against = f"down from {row['earlier_rate']:.0%}"
        fate += " After a redesign, give the job's file to `crawl repair`."
        fate += f" If the change is real, run `crawl accept {job.name}`."
    elif row["field"] is None:
        against = "so no min_fill is met"
    else:
        against = f"below its min_fill of {row['min_fill']:g}"
    samples = " ".join(url[:MAX_URL_CHARS] for url in row["samples"])
    return f"drift on {row['host']}: {what} ({row['rate']:.0%}), {against}. {fate} See {samples}"
