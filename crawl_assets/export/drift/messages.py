"""What a failed drift check says."""

from typing import Any

from crawl_assets.jobs.model import Job
from crawl_assets.store.warehouse import Connection, dict_rows

# They are kept in the ledger. The table `fill_rates` has them all.
MAX_MESSAGES = 20
MAX_URL_CHARS = 300


def messages(db: Connection, rates: str, job: Job) -> list[str]:
    query = f"""
        SELECT *, count(*) OVER () AS failures FROM {rates} WHERE drift NOT NULL
        ORDER BY total - filled DESC, host, item, field LIMIT {MAX_MESSAGES}"""
    rows = dict_rows(db, query)
    found = [_message(row, job) for row in rows]
    if rows and (more := rows[0]["failures"] - len(rows)):
        found.append(f"drift in {more:,} more places. `crawl drift {job.name}` lists them all.")
    return found


def _message(row: dict[str, Any], job: Job) -> str:
    counted = f"{row['filled']:,} of {row['total']:,}"
    if row["field"] is None:
        what = f"{counted} pages gave a record of {row['item']}"
    else:
        what = f"{row['item']}.{row['field']} is filled in {counted} records"
    if row["kept_from"]:
        fate = f"Exports keep this host's records from {row['kept_from']}."
    elif job.on_drift == "keep":
        fate = "No better records are stored, so exports have these."
    else:
        fate = "Exports have these records."
    if row["drift"] == "fall":
        against = f"down from {row['earlier_rate']:.0%}"
        fate += f" If the change is real, run `crawl drift {job.name} --accept`."
    elif row["field"] is None:
        against = "so no min_fill is met"
    else:
        against = f"below its min_fill of {row['min_fill']:g}"
    samples = " ".join(url[:MAX_URL_CHARS] for url in row["samples"])
    return f"drift on {row['host']}: {what} ({row['rate']:.0%}), {against}. {fate} See {samples}"
