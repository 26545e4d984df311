"""PDF. pdf-inspector finds reading order, headings and tables; PDFium opens and draws pages."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pdf_inspector
import pypdfium2 as pdfium

from crawl_assets.extract.content import inline
from crawl_assets.extract.content.blocks import Block
from crawl_assets.extract.files import ocr
from crawl_assets.extract.files.markup import blocks_of
from crawl_assets.extract.files.office import stated
from crawl_assets.extract.files.result import FileContent, iso_day
from crawl_assets.extract.page import Page

MARGIN = 0.09  # of a page's height, at its top and its bottom
_PAGE_NUMBER = re.compile(
    r"\W*(?:(?:page|seite|p\.) ?)?\d{1,4}(?: ?(?:/|of|von|de) ?\d+)?\W*", re.I
)
_MARKS = r"(?:[\s*#]|</?u>)*"
_PASSWORD_ERRORS = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def read_pdf(page: Page) -> FileContent:
    try:
        with closing(pdfium.PdfDocument(page.body)) as document:
            return _read(page, document)
    except pdfium.PdfiumError as error:
        if error.err_code in _PASSWORD_ERRORS:
            return FileContent(problem="encrypted", error="The PDF needs a password.")
        return FileContent(problem="bad_file", error=str(error))


def _read(page: Page, document: pdfium.PdfDocument) -> FileContent:
    try:
        found = pdf_inspector.extract_pages_markdown_bytes(page.body).pages
        texts = {one.page: one.markdown for one in found if not one.needs_ocr}
    except ValueError:  # PDFium mends more kinds of damage, and still gives the plain text
        texts = {}
    margins = [_margin_lines(sheet) for sheet in document]
    unread, scans = [], 0
    for number, sheet in enumerate(document):
        texts[number] = texts.get(number) or _text_layer(sheet)
        if not texts[number].strip() and any(sheet.get_objects()):  # a blank page is no scan
            if (scans := scans + 1) <= ocr.MAX_PAGES and ocr.is_installed():
                text, margins[number] = ocr.read_page(sheet, MARGIN)
                texts[number] = _as_markdown(text)
            else:
                unread.append(number + 1)
    running = _running(margins)
    blocks: list[Block] = []
    for number, lines in enumerate(margins):
        markdown = texts[number]
        for line in lines:
            if _PAGE_NUMBER.fullmatch(line) or _pattern(line) in running:
                markdown = _without(markdown, line, keeps_heading=number == 0)
        _append(blocks, blocks_of(markdown, page.url), number + 1)
    said = document.get_metadata_dict()
    content = FileContent(
        blocks,
        stated(said.get("Title")),
        stated(said.get("Author")),
        stated(said.get("Subject")),
        iso_day(said.get("CreationDate")),
    )
    if unread:
        cause = f"OCR reads {ocr.MAX_PAGES} a file" if ocr.is_installed() else "Add the `ocr` extra"
        content.problem = "needs_ocr"
        content.error = (
            f"{len(unread)} of {len(margins)} pages have no text that can be read, "
            f"from page {unread[0]}. {cause}."
        )
    return content


def _text_layer(sheet: pdfium.PdfPage) -> str:
    """For a page that the other reader gave up, such as a scan with hidden text behind it."""
    text = sheet.get_textpage().get_text_bounded().replace("\x02", "").replace("\ufffe", "")
    legible = sum(character.isalnum() or character.isspace() for character in text)
    is_stamp = len(text) < 60 and any(sheet.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    return _as_markdown(text) if legible > 0.7 * len(text) and not is_stamp else ""


def _as_markdown(text: str) -> str:
    return "\n".join(inline.finish_lines(inline.BREAK.join(inline.escape(text).splitlines())))


def _margin_lines(sheet: pdfium.PdfPage) -> list[str]:
    left, bottom, right, top = sheet.get_bbox()
    text, margin = sheet.get_textpage(), (top - bottom) * MARGIN
    above = text.get_text_bounded(left, top - margin, right, top).splitlines()
    below = text.get_text_bounded(left, bottom, right, bottom + margin).splitlines()
    # The outermost go first, since each is looked for at an end of the page's text.
    return [" ".join(line.split()) for line in (*above[:3], *below[:-4:-1]) if line.strip()]


def _pattern(line: str) -> str:
    """Without the number that a running header has at one end, or after a word for page."""
    return re.sub(r"^\d{1,4}\b|(?<![\d.,])\d{1,4}$|(?i:page|seite) \d+", "", line).strip()


def _running(margins: list[list[str]]) -> set[str]:
    counts = Counter(pattern for lines in margins for pattern in set(map(_pattern, lines)))
    return {pattern for pattern, pages in counts.items() if pages >= min(3, max(len(margins), 2))}


def _without(markdown: str, line: str, *, keeps_heading: bool) -> str:
    words = _MARKS.join(map(re.escape, line.split()))
    # A bare number may as well end a sentence, or open one.
    gap = "\n" if line.isdecimal() else r"\s"
    if found := re.match(rf"{_MARKS}{words}(?:\*|</u>)*(?:{gap}|\Z)", markdown):
        return markdown if keeps_heading and "#" in found[0] else markdown[found.end() :]
    start = max(len(markdown) - 2 * len(line) - 40, 0)
    found = re.compile(rf"(?:^|{gap}){_MARKS}{words}{_MARKS}\Z").search(markdown, start)
    return markdown[: found.start()] if found else markdown


def _append(blocks: list[Block], more: list[Block], number: int) -> None:
    """A sentence runs on from one page to the next. Viewers open a PDF at #page=N."""
    if blocks and more and blocks[-1].kind == more[0].kind == "paragraph":
        before, after = blocks[-1].text, more[0].text
        if (before[-1].isalpha() or before[-1] == ",") and after[0].islower():
            blocks[-1].text, more = f"{before} {after}", more[1:]
    blocks += (replace(block, anchor=f"page={number}") for block in more)
