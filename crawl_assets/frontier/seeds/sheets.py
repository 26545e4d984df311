"""The rows of an xlsx workbook, streamed, with a hyperlink's target in place of its label.

calamine gives no hyperlinks. openpyxl gives them only with the whole workbook in memory, which for
100,000 rows takes four times the CPU and eight times the memory.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import IO, Any
from zipfile import ZipFile

from lxml import etree

from crawl_assets.frontier.seeds.rows import Row, SeedFileError

MAX_UNPACKED_BYTES = 2**30
_LINK_FORMULA = re.compile(r'\s*HYPERLINK\(\s*"((?:[^"]|"")*)"\s*[,;)]', re.IGNORECASE)
_WEB = ("http://", "https://")


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        self.archive = ZipFile(file)
        if "xl/workbook.xml" not in self.archive.namelist():
            raise SeedFileError("is a zip archive but not xlsx; unpack it, or save it as CSV")
        if sum(part.file_size for part in self.archive.infolist()) > MAX_UNPACKED_BYTES:
            raise SeedFileError("unpacks to more than 1 GiB; save it as CSV")
        self.strings: list[str] = []
        if "xl/sharedStrings.xml" in self.archive.namelist():
            self.strings = [_text(entry) for entry in self._elements("xl/sharedStrings.xml", "si")]

    def sheets(self) -> Iterator[tuple[str, Iterator[Row]]]:
        """The name and rows of each visible sheet."""
        parts = self._targets("xl/workbook.xml")
        for sheet in self._elements("xl/workbook.xml", "sheet"):
            if sheet.get("state", "visible") == "visible":
                part = posixpath.normpath(posixpath.join("/xl", parts[_relation(sheet)]))
                yield sheet.get("name", ""), self._rows(part.lstrip("/"))

    def _elements(self, part: str, *names: str) -> Iterator[Any]:
        tags = [f"{{*}}{name}" for name in names]
        with self.archive.open(part) as file:
            try:
                for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
                    yield element
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]
            except etree.XMLSyntaxError as error:
                raise SeedFileError(f"is a damaged workbook: {error}") from None

    def _targets(self, part: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        relations = f"{folder}/_rels/{name}.rels"
        if relations not in self.archive.namelist():
            return {}
        return {r.get("Id"): r.get("Target", "") for r in self._elements(relations, "Relationship")}

    def _links(self, part: str) -> dict[str, str]:
        targets = self._targets(part)
        targets = {key: url for key, url in targets.items() if url.lower().startswith(_WEB)}
        if not targets:
            return {}
        # Rows are named too, so that they are cleared on the way to the links at the end.
        return {
            element.get("ref", "").partition(":")[0]: targets[relation]
            for element in self._elements(part, "row", "hyperlink")
            if (relation := _relation(element)) in targets
        }

    def _rows(self, part: str) -> Iterator[Row]:
        links = self._links(part)
        number = 0
        for row in self._elements(part, "row"):
            number = int(row.get("r", number + 1))
            cells: list[str] = []
            for cell in row.iterchildren("{*}c"):
                place = cell.get("r", "")
                cells += [""] * (_column(place.rstrip("0123456789")) - len(cells))
                text = self._value(cell)
                cells.append(text if text.lower().startswith(_WEB) else links.get(place, text))
            yield number, cells

    def _value(self, cell: Any) -> str:
        text = ""
        for child in cell:
            kind = str(child.tag).rpartition("}")[2]
            if kind == "f" and (link := _LINK_FORMULA.match(child.text or "")):
                return link[1].replace('""', '"')
            if kind == "f":
                text = f"={child.text or ''}"
            elif kind == "is":
                text = _text(child)
            elif kind == "v" and child.text:
                text = self.strings[int(child.text)] if cell.get("t") == "s" else child.text
        return text


def _text(element: Any) -> str:
    runs = (run for run in element.iter("{*}t") if not run.getparent().tag.endswith("rPh"))
    return "".join(run.text or "" for run in runs).replace("_x000D_", "")


def _relation(element: Any) -> str:
    return next((value for name, value in element.items() if name.endswith("}id")), "")


@cache
def _column(letters: str) -> int:
    index = 0
    for letter in letters[:3]:
        index = index * 26 + (ord(letter) & 31)
    return index - 1
