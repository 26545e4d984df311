"""Steps over a file of records. Memory holds one batch, and what a whole-crawl step keeps."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from crawl_assets.errors import CrawlError
from crawl_assets.extract.pipeline.function import explain
from crawl_assets.extract.pipeline.runner import Outcome, Runner, numbered
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.pipeline import split_steps
from crawl_assets.store.journal.progress import Stopped
from crawl_assets.store.tables.stored import REJECTS

BATCH_ROWS = 2048
Batches = Callable[[], Iterator[pa.Table]]


def run_passes(job: Job, item: str, path: Path, check: Callable[[], None]) -> tuple[Path, Path]:
    """Gives the files of the kept records and of the rejects, which lie beside `path`."""

    def batches() -> Iterator[pa.Table]:
        first = 0
        with pq.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS):
                check()
                yield numbered(pa.Table.from_batches([batch]), first)
                first += len(batch)

    schema, rejects_path = pq.read_schema(path), path.with_name("rejects.parquet")
    with pq.ParquetWriter(rejects_path, REJECTS.arrow) as rejects:
        for number, use in enumerate(split_steps(job.items[item].pipeline)[1]):
            use.require(job.name)
            runner, following = Runner(job, item, use), path.with_name(f"{number}.parquet")
            outcomes = _whole(runner, batches) if use.whole_crawl else map(runner.run, batches())
            with pq.ParquetWriter(following, schema) as kept:
                for records, rejected in outcomes:
                    kept.write_table(records.drop_columns("_row").cast(schema))
                    rejects.write_table(rejected)
            path.unlink()
            path = following
    return path, rejects_path


def _whole(runner: Runner, batches: Batches) -> Iterator[Outcome]:
    try:
        held = [runner.step.narrow(runner.frame(batch)) for batch in batches()]
        if not held:
            return
        records = pl.concat(held, how="vertical_relaxed")
        del held
        result = runner.checked(runner.step.run(records), records.select("_row").to_arrow())
        del records
        rows = result["_row"].to_numpy()
        for batch in batches():
            first = batch["_row"][0].as_py()
            start, end = np.searchsorted(rows, [first, first + len(batch)])
            yield runner.merge(batch, result[start:end])
    except Stopped:
        raise
    except (Exception, SystemExit, pl.exceptions.PanicException) as error:
        raise CrawlError(
            f"The step {runner.label} of item {runner.item} failed: {explain(error)}. "
            "No record is lost. Correct it, and give the job file to `crawl extract`, "
            "or to `crawl apply` if the crawl has not ended."
        ) from error
