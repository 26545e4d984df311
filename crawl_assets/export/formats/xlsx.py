"""An Excel workbook, in which text is always text."""

import io
import math
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.values import Row, as_text

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_UNITS = 32_767  # of UTF-16
MAX_DIGITS = 15
# Excel counts a 29 February 1900, so it misreads any earlier day.
FIRST_DAY = date(1900, 3, 1)


class _StoppableFile(io.FileIO):
    """The workbook is compressed in one long call, which this lets a stop cut short."""

    def __init__(self, path: Path, check: Callable[[], None]) -> None:
        super().__init__(path, "w")
        self._check = check

    def write(self, data: Any) -> int:
        check, self._check = self._check, lambda: None  # raise once, and let the zip close
        check()
        self._check = check
        return super().write(data)


class _Sheets:
    def __init__(self, book: Any, name: str, header: list[str]) -> None:
        self.cut_cells = 0
        self._book, self._name, self._header = book, name, header
        self._bold = book.add_format({"bold": True})
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._start_sheet()

    def _start_sheet(self) -> None:
        number = len(self._book.worksheets()) + 1
        name = self._name[:31] if number == 1 else f"{self._name[:26]} {number}"
        self._sheet, self._row = self._book.add_worksheet(name), 0
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(self._header) - 1, 20)
        self._sheet.set_row(0, None, self._bold)
        self.add(self._header)

    def add(self, row: Row) -> None:
        if self._row == MAX_SHEET_ROWS:
            self._start_sheet()
        for column, value in enumerate(row):
            if value is not None:
                self._write(column, value)
        self._row += 1

    def _write(self, column: int, value: Any) -> None:
        sheet, place = self._sheet, (self._row, column)
        if isinstance(value, bool):
            sheet.write_boolean(*place, value)
        elif isinstance(value, int | float | Decimal) and _fits(value):
            sheet.write_number(*place, float(value))
        elif isinstance(value, datetime) and value.date() >= FIRST_DAY:
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            sheet.write_datetime(*place, moment, self._moment)
        elif type(value) is date and value >= FIRST_DAY:
            sheet.write_datetime(*place, value, self._day)
        elif (text := self._fitted(as_text(value))).startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a string for its own markup, and would write it as raw XML.
            sheet.write_rich_string(*place, text[0], text[1], text[2:])
        else:
            sheet.write_string(*place, text)

    def _fitted(self, text: str) -> str:
        if 2 * len(text) <= MAX_CELL_UNITS:
            return text
        units = text.encode("utf-16-le")
        if len(units) <= 2 * MAX_CELL_UNITS:
            return text
        self.cut_cells += 1
        return units[: 2 * MAX_CELL_UNITS - 2].decode("utf-16-le", "ignore") + "…"


def _fits(number: float | Decimal) -> bool:
    if isinstance(number, float):
        return math.isfinite(number)
    return len(as_text(number).replace(".", "").strip("-0")) <= MAX_DIGITS


class XlsxExporter(Exporter):
    """Times are in UTC, and text is never stored as a formula."""

    def write(self, delivery: Delivery) -> int:
        import xlsxwriter
        from xlsxwriter.exceptions import FileCreateError

        settings = {"constant_memory": True, "tmpdir": str(delivery.path.parent), "use_zip64": True}
        with io.BufferedWriter(_StoppableFile(delivery.path, delivery.check)) as file:
            book = xlsxwriter.Workbook(file, settings)
            try:
                sheets = _Sheets(book, delivery.name, list(delivery.columns))
                for row in delivery.rows():
                    sheets.add(row)
                book.close()
            except FileCreateError as error:
                raise error.args[0] from None
            finally:
                for sheet in book.worksheets():
                    with suppress(OSError):
                        sheet.row_data_fh.close()
        if sheets.cut_cells:
            delivery.warnings.append(
                f"Cells cut to Excel's limit of {MAX_CELL_UNITS:,} characters: "
                f"{sheets.cut_cells:,}. Every other format keeps them whole."
            )
        return delivery.rows_read
