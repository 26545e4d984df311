"""Running one step on a batch, so that each record comes out either kept or rejected."""

import json
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from crawl_assets.extract.items.records import key_text, reject_text
from crawl_assets.extract.pipeline.function import StepError, explain
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.pipeline import StepUse, added_fields, in_order, split_steps
from crawl_assets.jobs.records import record_fields
from crawl_assets.plugins import Step
from crawl_assets.store.tables.stored import REJECTS

Outcome = tuple[pa.Table, pa.Table]  # the records that are kept, and rows of `rejects`
_OF_CELL = ("crawl", "level", "shard")
_HIDDEN = (*_OF_CELL, "_spec", "_found_by", "_errors")
_FIXED = ("url", "fetched_at", "_key")
_VERDICT = ("_reject", "_cause")


def numbered(records: pa.Table, first: int = 0) -> pa.Table:
    return records.append_column("_row", pa.array(np.arange(first, first + len(records))))


class Runner:
    def __init__(self, job: Job, item: str, use: StepUse) -> None:
        steps = in_order(job.items[item].pipeline)
        later = steps[next(at for at, step in enumerate(steps) if step is use) + 1 :]
        self.item, self.label = item, use.label
        self.step: Step = use.plugin()
        self.step.key = self._key = sorted(set(job.items[item].key))
        self._adds = set(use.adds)
        self._unseen = {*_HIDDEN, *added_fields(later)}
        self._required = [name for name, one in record_fields(job, item).items() if one.required]

    def frame(self, records: pa.Table) -> pl.DataFrame:
        hidden = self._unseen | self._adds
        return pl.DataFrame(records.select([n for n in records.column_names if n not in hidden]))

    def run(self, records: pa.Table) -> Outcome:
        """Where the step fails, the batch is halved until the records at fault stand alone."""
        if not len(records):
            return records, REJECTS.arrow.empty_table()
        try:
            return self.merge(records, self.checked(self.step.run(self.frame(records)), records))
        except (Exception, SystemExit, pl.exceptions.PanicException) as error:
            if len(records) == 1:
                return records.slice(0, 0), self._rejects(records, ["error"], [explain(error)])
        half = len(records) // 2
        kept, rejects = zip(self.run(records[:half]), self.run(records[half:]), strict=True)
        return pa.concat_tables(kept), pa.concat_tables(rejects)

    def checked(self, result: Any, given: pa.Table) -> pa.Table:
        """A step's result, in order. `given` needs only `_row`."""
        if isinstance(result, pl.LazyFrame):
            result = result.collect()
        if isinstance(result, pl.DataFrame):
            result = result.to_arrow()
        if not isinstance(result, pa.Table):
            raise StepError(f"it must return a polars frame, not {type(result).__name__}")
        if "_row" not in result.column_names:
            raise StepError("its result has lost the column _row")
        rows = result["_row"].cast(pa.int64())
        known = pc.sum(pc.is_in(pc.unique(rows), given["_row"].combine_chunks())).as_py() or 0
        if known != len(rows):
            raise StepError("it may neither repeat a record nor make one up")
        return result.set_column(result.column_names.index("_row"), "_row", rows).sort_by("_row")

    def merge(self, records: pa.Table, result: pa.Table) -> Outcome:
        at = pc.index_in(records["_row"], result["_row"].combine_chunks())
        result, is_there = result.take(at), pc.is_valid(at)
        nothing = pa.nulls(len(records), pa.string())
        reasons, causes = (
            result[name].cast(pa.string()) if name in result.column_names else nothing
            for name in _VERDICT
        )
        reasons = pc.if_else(is_there, reasons, "dropped")
        changed = self._changed(records, result, pc.is_null(reasons))
        for name, values in changed.items():
            records = records.set_column(records.column_names.index(name), name, values)
        if not changed.keys().isdisjoint(self._key):
            rows = records.select(self._key).to_pylist()
            keys = pa.array([key_text(list(row.values())) for row in rows], pa.string())
            records = records.set_column(records.column_names.index("_key"), "_key", keys)
            changed["_key"] = keys
        for name in filter(changed.__contains__, [*self._required, "_key"]):
            is_lost = pc.and_(pc.is_null(reasons), _is_empty(records[name]))
            reasons = pc.if_else(is_lost, "key" if name == "_key" else "required", reasons)
            causes = pc.if_else(is_lost, f"{name} has no value after this step", causes)
        out = pc.is_valid(reasons)
        told = (column.filter(out).to_pylist() for column in (reasons, causes))
        return records.filter(pc.invert(out)), self._rejects(records.filter(out), *told)

    def _changed(self, records: pa.Table, result: pa.Table, is_kept: Any) -> dict[str, Any]:
        """A record that the step rejects stays as the step found it."""
        changed = {}
        for name in result.column_names:
            if name in ("_row", *_VERDICT):
                continue
            if name not in records.column_names or name in self._unseen:
                raise StepError(f"it gives the column {name}, which it must declare under `adds`")
            old = records[name].combine_chunks()
            new = _as_type(result[name].combine_chunks(), old.type, name)
            if not pc.all(is_kept).as_py():
                is_new = is_kept.to_numpy(zero_copy_only=False)
                new = pa.concat_arrays([old, new]).take(np.arange(len(old)) + len(old) * is_new)
            if not new.equals(old):
                if name in _FIXED:
                    raise StepError(f"it changes {name}, which is built in")
                changed[name] = new
        return changed

    def _rejects(self, records: pa.Table, reasons: list[Any], causes: list[Any]) -> pa.Table:
        rows = []
        for record, reason, cause in zip(records.to_pylist(), reasons, causes, strict=True):
            row = {name: record.pop(name) for name in (*_OF_CELL, "url")}
            del record["_row"], record["fetched_at"]
            text = reject_text(record | {"_step": self.label, "_cause": cause})
            rows.append(row | {"item": self.item, "reason": reason, "record": text})
        return pa.Table.from_pylist(rows, REJECTS.arrow)


def _is_empty(values: Any) -> Any:
    if pa.types.is_list(values.type):
        return pc.fill_null(pc.equal(pc.list_value_length(values), 0), True)
    return pc.is_null(values)


def _as_type(values: pa.Array, kind: pa.DataType, name: str) -> pa.Array:
    """Nothing is cut silently: 1.5 is no integer. Decimals round to their ten places."""
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    try:
        if pa.types.is_decimal(kind) and pa.types.is_decimal(values.type):
            values = pc.round(values, kind.scale) if values.type.scale > kind.scale else values
        elif pa.types.is_decimal(kind) and pa.types.is_floating(values.type):
            # By its shortest spelling, so that 1234567.1 does not gain digits.
            texts = values.cast(pa.string()).cast(pa.decimal256(76, 40))
            values = pc.round(texts, kind.scale)
        elif pa.types.is_boolean(kind) != pa.types.is_boolean(values.type) or (
            pa.types.is_temporal(kind) and pa.types.is_integer(values.type)
        ):
            raise TypeError
        return values.cast(kind)
    except (pa.ArrowException, TypeError):
        example = json.dumps(values.drop_null()[0].as_py(), default=str)[:80]
        raise StepError(f"the column {name} cannot hold a value such as {example}") from None


class PageSteps:
    """The steps of an item that run as its pages are read."""

    def __init__(self, job: Job, item: str) -> None:
        self._runners = [Runner(job, item, use) for use in split_steps(job.items[item].pipeline)[0]]

    def run(self, records: pa.Table) -> Outcome:
        records, rejects = numbered(records), [REJECTS.arrow.empty_table()]
        for runner in self._runners:
            records, rejected = runner.run(records)
            rejects.append(rejected)
        return records.drop_columns("_row"), pa.concat_tables(rejects)
