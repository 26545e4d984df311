"""Publishing a job's exports."""

import os
from datetime import UTC, datetime
from typing import Any

from crawl_assets.tables.views import open_tables
from crawl_assets.work import Work
from resources.warehouse import identifier, literal


def publish_exports(work: Work) -> list[dict[str, Any]]:
    """For each export: its table, format, destination (`to`), rows and bytes."""
    published = []
    day = datetime.fromtimestamp(work.crawl.started_at, UTC).date().isoformat()
    with open_tables(work.home, work.crawl.crawl) as db:
        for export in work.job.exports:
            name = [work.job.schema_name, export.item] if export.item else [str(export.table)]
            to = work.job.path(
                export.to.replace("{date}", day).replace("{crawl}", work.crawl.crawl)
            )
            to.parent.mkdir(parents=True, exist_ok=True)
            draft = to.with_name(f".{to.name}.draft")
            form = {"jsonl": "json"}.get(export.format, export.format)
            ((rows,),) = db.execute(
                f"COPY (FROM {'.'.join(map(identifier, name))}) TO {literal(str(draft))} "
                f"(FORMAT {identifier(form)})"
            ).fetchall()
            os.replace(draft, to)
            facts = {"table": ".".join(name), "format": export.format, "to": str(to), "rows": rows}
            published.append(facts | {"bytes": to.stat().st_size})
    return published
