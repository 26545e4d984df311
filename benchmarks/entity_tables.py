"""How long the entity graph's tables take to read, as a home's mentions grow.

    python -m benchmarks.entity_tables [--crawls 50] [--mentions 100000] [--names 100000]

The rows are made up. A tenth of the names are initials, and a tenth share identifiers in pairs.
The last line is for the view of one small crawl.
"""

import argparse
import tempfile
import time
from itertools import chain
from pathlib import Path
from unittest.mock import patch

from crawl_assets.store import warehouse
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.assertions import IDENTIFIED, NAMED
from crawl_assets.store.tables.entities import graph_rows
from crawl_assets.store.tables.store import CrawlStore


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crawls", type=int, default=50)
    parser.add_argument("--mentions", type=int, default=100_000, help="in each crawl")
    parser.add_argument("--names", type=int, default=100_000)
    size = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        open_home(Path(folder)) as home,
        home.liveness.working(),
        warehouse.connect(home.liveness.scratch) as db,
    ):
        files = {NAMED.name: [], IDENTIFIED.name: []}
        for at in range(size.crawls):
            rows = f"""
                SELECT hash(range, {at}) % {size.names} AS n, n % 10 = 0 AS is_short,
                    if(is_short, 'A. Doe' || (n + 1), 'Al Doe' || n) AS name, name AS surface,
                    'person:' || lower(name) AS name_id, 'person' AS kind, 'j' AS job,
                    ['a|doe' || (n + is_short::INT)] AS forms, 'j.{at}' AS crawl, {at} AS since,
                    'https://a.example/' || range // 10 AS url, 'by' AS field, 'a' AS item,
                    'field' AS found_by, NULL AS position, 'w.example/' || n // 20 AS identifier,
                    'person:al doe' || (n // 20 * 20 + 5) AS elder, 0 AS elder_since
                FROM range({size.mentions})"""
            store = CrawlStore(home, f"j.{at}", db)
            files[NAMED.name].append(store.write_query(NAMED, rows))
            files[IDENTIFIED.name].append(store.write_query(IDENTIFIED, f"{rows} WHERE n % 10 = 5"))
        print(f"{size.crawls * size.mentions:,} mentions of {size.names:,} names")
        # A small crawl, which shares a hundredth of the names.
        small = CrawlStore(home, "j.small", db).write_query(NAMED, f"{rows} WHERE n % 100 = 5")
        with patch.object(home.ledger.files, "live", lambda **_: [small, *chain(*files.values())]):
            of_one = graph_rows(home, {NAMED.name: [small]}, "j.small")[0]
        for table, query in (*graph_rows(home, files)[:2], of_one):
            wall, cpu = time.perf_counter(), time.process_time()
            last = table.public[2].name
            ((count, *_),) = db.sql(
                f"SELECT count(*), max(entity), max({last}) FROM {query}"
            ).fetchall()
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"{table.name}: {count:,} rows in {wall:.1f} s, {cpu:.1f} CPU s")


if __name__ == "__main__":
    main()
