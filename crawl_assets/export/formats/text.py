"""CSV, JSON and JSON Lines."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.values import csv_lines, json_array, json_lines
from crawl_assets.jobs.values import Section


def _write(delivery: Delivery, lines: Iterable[str], encoding: str = "utf-8") -> int:
    with delivery.path.open("w", encoding=encoding, newline="") as file:
        file.writelines(lines)
    return delivery.rows_read


class CsvOptions(Section):
    delimiter: Literal[",", ";", "\t"] = Field(",", description="What stands between cells.")
    bom: bool = Field(True, description="Starts with the mark by which Excel knows UTF-8.")
    guard_formulas: bool = Field(True, description="Puts ' before text that looks like a formula.")


class CsvExporter(Exporter):
    """UTF-8. Null is an empty cell, and empty text is a pair of quotes."""

    Options = CsvOptions

    def write(self, delivery: Delivery) -> int:
        options = delivery.options
        names, rows = list(delivery.columns), delivery.rows()
        lines = csv_lines(names, rows, options.delimiter, "\r\n", options.guard_formulas)
        return _write(delivery, lines, "utf-8-sig" if options.bom else "utf-8")


class JsonExporter(Exporter):
    """One array of objects."""

    def write(self, delivery: Delivery) -> int:
        return _write(delivery, json_array(list(delivery.columns), delivery.rows()))


class JsonLinesExporter(Exporter):
    """An object on each line. The suffix is `.jsonl` or `.ndjson`."""

    def write(self, delivery: Delivery) -> int:
        return _write(delivery, json_lines(list(delivery.columns), delivery.rows()))
