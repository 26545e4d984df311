"""One contract for every exporter, each read back by something other than its writer."""

import asyncio
import csv
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial

import duckdb
import nats
import networkx as nx
import openpyxl
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML
from warcio.archiveiterator import ArchiveIterator

from crawl_assets.errors import CrawlError
from crawl_assets.export.publish import publish
from crawl_assets.jobs.exports import EXPORTERS, Export
from crawl_assets.store.journal.progress import Stopped
from tests.support import exporting, services

exact_json = partial(json.loads, parse_float=Decimal)


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_xlsx(path):
    header, *rows = openpyxl.load_workbook(path).active.iter_rows()
    assert not [cell for row in rows for cell in row if cell.data_type == "f"]
    return [
        {name.value: cell.value for name, cell in zip(header, row, strict=True)} for row in rows
    ]


def read_database(db):
    with closing(db):
        result = db.execute("SELECT * FROM product")
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def read_markdown(folder):
    parts = (path.read_text().split("---\n", 2) for path in folder.rglob("*.md"))
    return [YAML(typ="safe").load(front) | {"markdown": text[1:-1]} for _, front, text in parts]


def read_wacz(path):
    with zipfile.ZipFile(path) as package, package.open("archive/data.warc.gz") as warc:
        records = ArchiveIterator(warc, check_digests="raise")
        answers = (record for record in records if record.rec_type == "response")
        return [{"url": record.rec_headers["WARC-Target-URI"]} for record in answers]


def read_nats(address):
    async def read():
        async with await nats.connect(address.rpartition("/")[0]) as client:
            stream = client.jetstream()
            count = (await stream.stream_info("shop_rows")).state.messages
            return [(await stream.get_msg("shop_rows", n + 1)).data for n in range(count)]

    return [exact_json(data) for data in asyncio.run(read())]


RECORD_READERS = {
    "csv": read_csv,
    "json": lambda path: exact_json(path.read_text()),
    "jsonl": lambda path: [exact_json(line) for line in path.read_text().splitlines()],
    "parquet": lambda path: pq.read_table(path).to_pylist(),
    "xlsx": read_xlsx,
    "sqlite": lambda path: read_database(sqlite3.connect(path)),
    # With no access to other files, so that a view over the lake would fail.
    "duckdb": lambda path: read_database(
        duckdb.connect(path, read_only=True, config={"enable_external_access": False})
    ),
    "nats": read_nats,
}
GRAPH_READERS = {
    "graphml": lambda path: [edge for *_, edge in nx.read_graphml(path).edges(data=True)],
    "graph_parquet": lambda folder: pq.read_table(folder / "edges.parquet").to_pylist(),
}
READERS = {
    **RECORD_READERS,
    **GRAPH_READERS,
    "markdown": read_markdown,
    "markdown:parquet": lambda folder: pq.read_table(folder).to_pylist(),
    "wacz": read_wacz,
}
PRODUCTS = "url LIKE '%/p/%'"


class Case:
    def __init__(self, name, crawled, to):
        self.name, self.crawled, self.to = name, crawled, to
        format, _, layout = name.partition(":")
        self.keys = {"format": format, "options": {"layout": layout} if layout else {}}
        self.keys |= {"item": "product"} if name in RECORD_READERS else {}

    def export(self, where=PRODUCTS):
        return exporting.export(*self.crawled, self.to, where=where, **self.keys)

    def read(self):
        return sorted(READERS[self.name](self.to), key=lambda row: row["url"])

    def numbers(self):
        return [int(row["url"].rpartition("/")[2]) for row in self.read()]


@pytest.fixture
def case(request, tmp_path, nats_server):
    crawled = request.getfixturevalue("crawled_graph" if "graph" in request.param else "crawled")
    to = tmp_path / "it's [new]" / f"out.{request.param.partition(':')[0]}"
    to = f"{nats_server('-js')}/shop.rows" if request.param == "nats" else to
    return Case(request.param, crawled, to)


def cases(names):
    marked = [services.tiered(name)[0] if name == "nats" else name for name in names]
    return pytest.mark.parametrize("case", marked, indirect=True)


def test_the_contract_covers_every_exporter():
    assert set(EXPORTERS.names()) <= READERS.keys()


@cases(READERS)
def test_a_second_run_leaves_each_row_once(case):
    for _ in range(2):
        done = case.export()
        assert case.numbers() == list(range(len(exporting.NAMES)))
        assert done["rows"] == len(exporting.NAMES) and done["bytes"] > 0


@cases(READERS)
def test_where_chooses_rows_and_may_choose_none(case):
    assert case.export("false")["rows"] == 0
    assert case.read() == []
    assert case.export("url LIKE '%/p/3' OR url LIKE '%/p/5' -- two")["rows"] == 2
    assert case.numbers() == [3, 5]


@pytest.mark.slow
@cases(name for name in READERS if name != "nats")
def test_a_failure_or_a_stop_leaves_the_old_export_and_no_draft(case):
    case.export("url LIKE '%/p/3'")
    with pytest.raises(CrawlError, match="Could not convert"):
        case.export("url::INTEGER = 1")
    with exporting.work_on(*case.crawled) as work, pytest.raises(Stopped):
        progress, checks = work.journal.progress, iter(range(1))
        check = progress.check
        progress.check = lambda: (next(checks, None) is None and progress.request_stop(), check())
        publish(work, [Export(to=str(case.to), **case.keys)])
    assert case.numbers() == [3]
    assert list(case.to.parent.iterdir()) == [case.to]


def same(found, expected, format):
    """Whether a value is the expected one, in the spelling that the format has for its type."""
    if format in ("parquet", "duckdb"):
        return found == expected and type(found) is type(expected)
    if expected is None:
        return found == ("" if format == "csv" else None)
    if isinstance(expected, str):
        return found == "'" * (format == "csv" and expected[0] == "=") + expected
    if isinstance(expected, bool):
        return found == (str(expected).lower() if format == "csv" else expected)
    if isinstance(expected, int | Decimal):
        may_be_text = format == "csv" or (format in ("xlsx", "sqlite") and expected > 10**15)
        return Decimal(str(found)) == expected and (may_be_text or not isinstance(found, str))
    if isinstance(expected, list):
        return (json.loads(found) if format in ("csv", "xlsx", "sqlite") else found) == expected
    if format != "xlsx" or expected.year < 1900:
        return type(expected).fromisoformat(found) == expected
    if isinstance(expected, datetime):
        return abs(found.replace(tzinfo=UTC) - expected).total_seconds() < 0.001
    return found.date() == expected


@cases(RECORD_READERS)
def test_every_column_and_value_is_kept(case):
    crawler = case.crawled[0]
    names = [row[0] for row in crawler.sql("DESCRIBE test.product")]
    stored = [
        dict(zip(names, r, strict=True)) for r in crawler.sql("FROM test.product ORDER BY url")
    ]
    assert [row["name"] for row in stored] == exporting.NAMES
    assert (stored[1]["price"], stored[1]["day"]) == (Decimal(exporting.EXACT), date(1850, 3, 4))
    case.export()
    for found, expected in zip(case.read(), stored, strict=True):
        assert list(found) == names
        assert {n: found[n] for n in names if not same(found[n], expected[n], case.name)} == {}


@cases(["markdown", "markdown:parquet"])
def test_a_corpus_keeps_each_document_with_its_columns(case):
    crawler = case.crawled[0]
    case.export()
    found = case.read()
    assert set(found[0]) == {row[0] for row in crawler.sql("DESCRIBE documents")}
    assert [(row["url"], row["simhash"], row["markdown"]) for row in found] == crawler.sql(
        f"SELECT url, simhash, markdown FROM documents WHERE {PRODUCTS} ORDER BY url"
    )
