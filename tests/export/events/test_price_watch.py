import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples/price-watch"


@pytest.mark.slow
def test_the_example_keeps_its_history_through_a_redesign(crawler):
    command = [sys.executable, EXAMPLE / "run.py", crawler.folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "product.price is filled in 0 of 4" in done.stdout + done.stderr
    assert "The repair made 0 requests." in done.stdout
    nights = [row[0] for row in crawler.sql("SELECT crawl FROM crawls ORDER BY started_at")]
    with (crawler.folder / "out/price-history.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    history = [
        (nights.index(row["crawl"]) + 1, row["key"], json.loads(row["fields"])["price"])
        for row in rows
    ]
    assert sorted(history) == [
        (1, "C-4", 24),
        (1, "K-1", 49),
        (1, "L-2", 72.5),
        (1, "M-3", 9.95),
        (3, "C-4", 26),
        (3, "K-1", 39),
        (4, "L-2", 64.9),
        (5, "K-1", 49),
    ]
