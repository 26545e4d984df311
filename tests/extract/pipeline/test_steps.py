"""Steps on batches and on whole crawls, and what `crawl validate` says about a pipeline."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.extract.pipeline import passes
from crawl_assets.extract.pipeline.runner import PageSteps
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_fingerprint, record_columns, record_schema
from crawl_assets.jobs.show import show_job
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.stored import RECORD_HEAD, RECORD_TAIL

HEAD = """name: shop
items:
  product:
    key: sku
    fields:
      sku: .sku
      name: h1
      price: {css: .price, type: decimal}
      stock: {css: .stock, type: integer}
      tags: {css: .tag, many: true}
    pipeline:
"""


@pytest.fixture
def job_of(tmp_path):
    def load(*steps, code=None):
        if code is not None:
            (tmp_path / "steps.py").write_text(code)
        (path := tmp_path / "job.yaml").write_text(HEAD + "".join(f"    - {s}\n" for s in steps))
        return load_job(path)

    return load


@pytest.fixture
def run(job_of, tmp_path):
    """The kept records, and each reject's (sku, reason, cause), under the job as it is stored."""

    def through(steps, rows, code=None):
        job = Job.model_validate_json(job_of(*steps, code=code).to_json())
        head, tail = (Table("", "", columns).arrow for columns in (RECORD_HEAD, RECORD_TAIL))
        schema = pa.schema([*head, *record_schema(job, "product"), *tail])
        page = {"crawl": "c", "fetched_at": datetime(2026, 1, 1, tzinfo=UTC), "level": 0}
        rows = [
            {"sku": str(n), "_key": row.get("sku", str(n)), "url": f"/{n}", **page, **row}
            for n, row in enumerate(rows)
        ]
        kept, rejects = PageSteps(job, "product").run(pa.Table.from_pylist(rows, schema))
        pq.write_table(kept, tmp_path / "records.parquet")
        files = passes.run_passes(job, "product", tmp_path / "records.parquet", lambda: None)
        kept, late = (pq.read_table(file).to_pylist() for file in files)
        refused = [(r["reason"], json.loads(r["record"])) for r in rejects.to_pylist() + late]
        assert len(kept) + len(refused) == len(rows)
        return kept, [(record["sku"], reason, record["_cause"]) for reason, record in refused]

    return through


def column(rows, name):
    return [row[name] for row in rows]


def test_clean_tidies_texts_and_lists_and_the_key_follows(run):
    rows = [{"sku": " A\u200b1 ", "name": "Cafe\u0301\xa0 Noir", "tags": ["n/a", " X "]}]
    rows += [{"name": "N/A"}, {"sku": "n/a"}]
    kept, rejects = run(["clean: {nulls: n/a, case: lower}"], rows)
    assert (kept[0]["name"], kept[0]["tags"], kept[0]["_key"]) == ("café noir", ["x"], "a1")
    assert kept[1]["name"] is None
    assert rejects == [(None, "key", "_key has no value after this step")]


def test_validate_names_every_rule_that_a_record_breaks(run):
    rules = "{price: {min: 0.5, max: 100}, name: {required: true, pattern: '^[A-Z]'}, "
    rules += "tags: {max_length: 1}, sku: {one_of: [0, 1, 2, 3]}}"
    rows = [
        {"name": "Good", "price": Decimal("0.5")},
        {"name": "bad", "price": Decimal("0.49")},
        {"tags": ["a", "b"]},
        {"name": "Few", "price": Decimal(9), "stock": 3},
        {"name": "Odd"},
    ]
    kept, rejects = run([f"validate: {{fields: {rules}, where: stock > price}}"], rows)
    assert column(kept, "sku") == ["0"]
    assert rejects == [
        ("1", "invalid", "name does not match ^[A-Z]; price is below 0.5"),
        ("2", "invalid", "name has no value; tags is longer than 1"),
        ("3", "invalid", "not true: stock > price"),
        ("4", "invalid", "sku is not one of 0, 1, 2, 3"),
    ]


def test_dedupe_and_rank_see_across_batches(run, monkeypatch):
    monkeypatch.setattr(passes, "BATCH_ROWS", 2)
    prices = [("a", 5), ("b", 1), ("c", None), ("a", 9), ("d", 7), ("b", 1)]
    rows = [{"sku": sku, "price": price and Decimal(price)} for sku, price in prices]
    kept, rejects = run(["dedupe: {prefer: -price}", "rank: {by: -price, top: 3}"], rows)
    assert [(r["url"], r["rank"]) for r in kept] == [("/1", 3), ("/3", 1), ("/4", 2)]
    assert rejects == [
        ("a", "duplicate", "repeats a record of /3"),
        ("b", "duplicate", "repeats a record of /1"),
        ("c", "rank", "ranked 4, after the top 3"),
    ]


def test_rank_counts_within_groups(run):
    rows = [
        {"name": name, "stock": stock} for name, stock in zip("abab", [4, 3, 2, 5], strict=True)
    ]
    kept, _ = run(["rank: {by: stock, within: name, into: place}"], rows)
    assert column(kept, "place") == [2, 1, 1, 2]


def test_near_duplicates_go_and_records_without_text_stay(run):
    words = [f"word{n * n % 997}" for n in range(400)]
    texts = [" ".join(words), None, "something else", " ".join([*words[:-1], "end"]), None, "!"]
    kept, rejects = run(["dedupe: {near: name}"], [{"name": text} for text in texts])
    assert column(kept, "sku") == ["0", "1", "2", "4", "5"]
    assert rejects == [("3", "near_duplicate", "repeats a record of /0")]


GROSS = """
def gross(record):
    if record["sku"] == "1":
        return None
    return record | {"gross": float(record["price"]) * 1.25, "tags": [*record["tags"], "seen"]}
"""


def test_after_decides_the_order_and_a_function_costs_only_the_record_it_fails_on(run):
    steps = [
        "{validate: {fields: {gross: {max: 100}}}, after: tax}",
        "{python: {function: 'steps.py:gross', adds: {gross: decimal}}, name: tax}",
    ]
    rows = [{"price": price, "tags": []} for price in (Decimal("8.4"), 1, None, 99)]
    kept, rejects = run(steps, rows, GROSS)
    assert [(row["gross"], row["tags"]) for row in kept] == [(Decimal("10.5"), ["seen"])]
    assert [reject[:2] for reject in rejects] == [
        ("1", "dropped"),
        ("2", "error"),
        ("3", "invalid"),
    ]
    assert rejects[1][2].startswith("TypeError") and rejects[1][2].endswith("(steps.py, line 5)")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("r | {'stock': 1.5}", "the column stock cannot hold a value such as 1.5"),
        ("r | {'stock': 'many'}", 'the column stock cannot hold a value such as "many"'),
        ("r | {'stock': True}", "the column stock cannot hold a value such as true"),
        ("r | {'extra': 1}", "it gives the column extra, which it must declare under `adds`"),
        ("r | {'url': 'x'}", "it changes url, which is built in"),
        ("7", "the function must return a dict or None, not int"),
        ("__import__('sys').exit(3)", "SystemExit: 3 (steps.py, line 1)"),
    ],
)
def test_a_result_that_does_not_fit_rejects_that_record_alone(run, body, cause):
    code = f"def f(r): return ({body}) if r['sku'] == '1' else r"
    kept, rejects = run(["python: steps.py:f"], [{"stock": 2}] * 3, code)
    assert column(kept, "stock") == [2, 2]
    assert rejects == [("1", "error", cause)]


def test_a_batch_function_may_filter_and_reorder(run):
    code = """import polars as pl
def f(frame):
    doubled = pl.col("name").cast(pl.Int64) * 2
    return frame.with_columns(stock=doubled).filter(pl.col("stock") < 10).reverse()
"""
    rows = [{"name": name} for name in ("1", "x", "7", "2")]
    kept, rejects = run(["python: {function: 'steps.py:f', per: batch}"], rows, code)
    assert column(kept, "stock") == [2, 4]
    assert [reject[:2] for reject in rejects] == [("1", "error"), ("2", "dropped")]


def test_a_whole_crawl_function_that_fails_is_a_clear_error(run):
    with pytest.raises(CrawlError, match=r"python of item product failed: ZeroDiv.*line 1"):
        run(["python: {function: 'steps.py:f', per: crawl}"], [{}], "def f(frame): 1 / 0")


def test_a_function_may_be_named_by_its_module(run, tmp_path):
    (package := tmp_path / "pipeline_tools").mkdir()
    (package / "__init__.py").write_text("from .inner import f")
    (package / "values.py").write_text("STOCK = 4")
    (package / "inner.py").write_text(
        "from .values import STOCK\ndef f(r): return {'stock': STOCK}"
    )
    kept, _ = run(["python: pipeline_tools:f"], [{"name": "kept"}])
    assert (kept[0]["name"], kept[0]["stock"]) == ("kept", 4)


@pytest.mark.parametrize(
    ("steps", "line", "words"),
    [
        (["clean", "dedup"], 13, "did you mean 'dedupe'?"),
        (["dedup: {by: sku}"], 12, "unknown step or key; did you mean 'dedupe'?"),
        (["dedupe: {prefr: sku}"], 12, "dedupe.prefr: unknown key; did you mean 'prefer'?"),
        (["dedupe: {by: skew}"], 12, "no field is named 'skew'"),
        (["dedupe: {near: price}"], 12, "price is of type decimal, and must be text"),
        (["rank: {by: price, top: many}"], 12, "rank.top: must be a whole number"),
        (["rank"], 12, "by: is required"),
        (["rank: {by: price, into: Name}"], 12, "adds the column Name, which exists"),
        (["clean: {case: lowr}"], 12, "did you mean 'lower'?"),
        (["{clean: {}, after: ranking}", "rank: {by: sku}"], 12, "did you mean 'rank'?"),
        (["{clean: {}, after: dedupe}", "{dedupe: {}, after: clean}"], 12, "clean after dedupe af"),
        (["clean", "clean", "{dedupe: {}, after: clean}"], 14, "several steps are called clean"),
        (["validate: {where: rank < 3}", "rank: {by: sku}"], 12, "name it in `after`"),
        (["validate: {where: 'price >'}"], 12, "is not a SQL condition"),
        (["validate: {where: name > 3}"], 12, "cannot be used"),
        (["validate: {fields: {name: {pattern: '('}}}"], 12, "not a usable regular expression"),
        (["validate: {fields: {name: {min: 1}}}"], 12, "must be integer or decimal"),
        (["{clean: {}, dedupe: {}}"], 12, "must name one step"),
        (["{clean: {}, pinned: {}}"], 12, "unknown step or key"),
        (["python: gone.py:f"], 12, "gone.py does not exist"),
        (["python: steps.py:gros"], 12, "did you mean 'gross'?"),
        (["python: no_such_module:f"], 12, "does not load: ModuleNotFoundError"),
        (["python: {function: 'steps.py:gross', adds: {a: float}}"], 12, "not a column's type"),
    ],
)
def test_a_wrong_pipeline_is_refused_with_its_line(job_of, steps, line, words):
    with pytest.raises(InputError) as refusal:
        job_of(*steps, code=GROSS)
    (message,) = str(refusal.value).split("\n")
    assert f"job.yaml:{line}: items.product.pipeline" in message and words in message


def test_the_fingerprint_follows_code_and_order_but_not_comments_or_names(job_of):
    def spec(*steps, code="def f(r): return r"):
        return item_fingerprint(job_of(*steps, code=code), "product")

    plain = spec("clean", "python: steps.py:f")
    assert plain == spec(
        "{python: {function: 'steps.py:f', per: record}, after: tidy}",
        "{clean: {unicode: NFC}, name: tidy}",
        code='"""Steps."""\ndef f(r):\n    "Same."\n    return (r)  # as it is\n',
    )
    others = {
        spec("python: steps.py:f", "clean"),
        spec("clean: {case: lower}", "python: steps.py:f"),
        spec("clean", "python: steps.py:f", code="def f(r): return None"),
        spec(),
    }
    assert len(others - {plain}) == 4


def test_a_shown_job_loads_back_and_a_stored_one_needs_no_file(job_of, tmp_path):
    steps = [
        "clean",
        "python: {function: 'steps.py:gross', adds: {g: 'text[]'}}",
        "rank: {by: sku}",
    ]
    job = job_of(*steps, code=GROSS)
    (tmp_path / "shown.yaml").write_text(show_job(job))
    shown = load_job(tmp_path / "shown.yaml")
    (tmp_path / "steps.py").unlink()
    stored = Job.model_validate_json(job.to_json())
    assert len({item_fingerprint(one, "product") for one in (job, shown, stored)}) == 1
    assert list(record_columns(stored, "product").items())[-2:] == [
        ("g", "VARCHAR[]"),
        ("rank", "BIGINT"),
    ]


def test_a_job_without_a_pipeline_loads_no_polars_and_scans_no_packages(crawler, serve):
    site = serve({"/": "<h1>Hello</h1>"})
    script = f"""
import sys
from pathlib import Path
from crawl_assets.extract.batch import BatchReader
from crawl_assets.jobs import plugins
from crawl_assets.jobs.load import load_job
from tests.support.crawler import Crawler
crawler = Crawler({str(crawler.folder)!r})
keys = dict(
    items={{"a": {{"fields": {{"t": {{"css": "h1", "transform": "lower"}}}}}}}},
    fetch={{"hooks": [{{"retry_if": {{"contains": "busy"}}}}]}},
    exports=[{{"item": "a", "to": "a.csv"}}],
)
crawler.run({site.url("/")!r}, **keys)
BatchReader(load_job(crawler.job_file(**keys)), None)
scans = plugins._installed.cache_info().misses
print(crawler.sql("SELECT t FROM test.a"), "polars" in sys.modules, scans)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[('hello',)] False 0\n", done.stderr
