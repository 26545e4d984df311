"""The rows of an xlsx workbook, streamed, with a hyperlink's target in place of its label."""

import re
import warnings
from collections.abc import Iterator
from typing import IO, Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import coordinate_to_tuple
from openpyxl.worksheet._reader import WorkSheetParser

from crawl_assets.frontier.seeds.rows import Row, SeedFileError

MAX_UNPACKED_BYTES = 2**30
_LINK_FORMULA = re.compile(r'=\s*HYPERLINK\(\s*"((?:[^"]|"")*)"\s*[,;)]', re.IGNORECASE)
_WEB = ("http://", "https://")

warnings.filterwarnings("ignore", module="openpyxl")  # of styles and extensions that it skips


def sheets_of(file: IO[bytes]) -> dict[str, Iterator[Row]]:
    """The rows of each visible sheet, by its name."""
    archive = ZipFile(file)
    if "xl/workbook.xml" not in archive.namelist():
        raise SeedFileError("is a zip archive but not xlsx; unpack it, or save it as CSV")
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise SeedFileError("unpacks to more than 1 GiB; save it as CSV")
    try:
        sheets = load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
        visible = (sheet for sheet in sheets if sheet.sheet_state == "visible")
        return {sheet.title: _rows(sheet, *_unshown(archive, sheet)) for sheet in visible}
    except (LookupError, ValueError, TypeError, SyntaxError, RuntimeError) as error:
        raise SeedFileError(f"is a damaged workbook ({error}); save it again") from None


def _unshown(archive: ZipFile, sheet: Any) -> tuple[dict[Any, str], dict[Any, str]]:
    """Links and formulas by place. The public way to links holds every cell in memory."""
    parser = WorkSheetParser(archive.open(sheet._worksheet_path), sheet._shared_strings)
    cells = (cell for _, row in parser.parse() for cell in row if cell["data_type"] == "f")
    formulas = {(c["row"], c["column"]): getattr(c["value"], "text", c["value"]) for c in cells}
    linked = [link for link in parser.hyperlinks.hyperlink if link.id]
    targets = get_dependents(archive, get_rels_path(sheet._worksheet_path)) if linked else ()
    urls = {one.id: one.Target for one in targets if one.Target.lower().startswith(_WEB)}
    links = {coordinate_to_tuple(h.ref.split(":")[0]): urls[h.id] for h in linked if h.id in urls}
    return links, formulas


def _rows(sheet: Any, links: dict[Any, str], formulas: dict[Any, str]) -> Iterator[Row]:
    def text(place: tuple[int, int], value: object) -> str:
        formula = str(formulas.get(place, ""))
        if link := _LINK_FORMULA.match(formula):
            return link[1].replace('""', '"')
        shown = formula if value is None else str(value).replace("_x000D_", "")
        return shown if shown.lower().startswith(_WEB) else links.get(place, shown)

    sheet.reset_dimensions()  # some programs state them wrongly
    for number, values in enumerate(sheet.values, 1):
        yield number, [text((number, column), value) for column, value in enumerate(values, 1)]
