import io
import zipfile
from datetime import date

import pytest
import xlsxwriter

from crawl_assets.extract.files import ocr
from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader
from crawl_assets.jobs.model import Job


def read(name, body, content_type="application/octet-stream", documents=True):
    job = Job.model_validate({"name": "j", "start": ["https://a.example/"], "documents": documents})
    return PageReader(job).read(Page(f"https://a.example/d/{name}", body, content_type))


def pdf(*pages, trailer=""):
    """Each page is a content stream."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for stream in pages:
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    objects.append("<</Title(untitled)/Author(Ann Lee)/CreationDate(D:20240115103000)>>")
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    return (
        f"{text}xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R/Info {size - 1} 0 R"
        f"{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    ).encode()


def at(y, text, size=11):
    return f"BT /F {size} Tf 72 {y} Td ({text}) Tj ET "


def package(parts):
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return body.getvalue()


SCAN = "q 500 0 0 700 50 50 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 00ff> EI Q"


def test_a_pdf_has_headings_and_no_running_headers():
    pages = [
        at(760, "Canal Trust yearbook", 9)
        + at(680, f"Lock {name}", 20)
        + "".join(
            at(640 - 14 * n, f"The gates of {name} were mended in year {n}.") for n in range(5)
        )
        + at(30, f"Page {number} of 3", 9)
        for number, name in enumerate(["Ash", "Birch", "Cedar"], 1)
    ]
    reading = read("download?id=1", pdf(*pages), "text/html")
    document = reading.document
    assert "yearbook" not in document["markdown"]
    assert "of 3" not in document["markdown"]
    assert document["markdown"].count("were mended") == 15
    assert [(chunk["heading"], chunk["anchor"]) for chunk in reading.chunks] == [
        ("Lock Ash", "page=1"),
        ("Lock Birch", "page=2"),
        ("Lock Cedar", "page=3"),
    ]
    said = [document[name] for name in ("title", "author", "published", "format")]
    assert said == ["Lock Ash", "Ann Lee", date(2024, 1, 15), "pdf"]


def test_a_scanned_page_is_reported_and_the_rest_is_kept(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    reading = read("a.pdf", pdf(at(600, "The gates were mended."), SCAN, ""))
    assert reading.document["markdown"].endswith("The gates were mended.")
    assert reading.problem == "needs_ocr"
    assert reading.error.startswith("1 of 3 pages")


def test_scanned_columns_are_read_one_after_the_other():
    pieces = [ocr.Piece(100, 0, 900, 20, "Title")]
    for row in range(3):
        for left, name in ((0, "left"), (520, "right")):
            top = 60 + row * 22
            pieces.append(ocr.Piece(left, top, left + 480, top + 20, f"{name}{row} " + "x" * 30))
    assert ocr.in_order(pieces).replace(" " + "x" * 30, "") == (
        "Title\n\nleft0\nleft1\nleft2\n\nright0\nright1\nright2"
    )


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>"


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("a.pdf", b"%PDF-1.4 and no more", "bad_file"),
        ("a.pdf", pdf(at(600, "Secret"), trailer=LOCK), "encrypted"),
        ("a.docx", b"PK\x03\x04 cut off", "bad_file"),
        ("a.txt", bytes(range(9)) * 50, "bad_file"),
        ("a.zip", package({"a": "b"}), None),
        ("a.iso", b"\x01\x02", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_gives_no_document_says_why(name, body, reason):
    reading = read(name, body)
    assert (reading.document, reading.problem, bool(reading.error)) == (None, reason, bool(reason))


def test_a_word_file_and_a_book_are_read():
    word = package(
        {
            "word/document.xml": '<w:document xmlns:w="http://schemas.openxmlformats.org/'
            'wordprocessingml/2006/main"><w:body><w:p><w:r><w:t>2*3*4 &lt;b&gt; is 10</w:t></w:r>'
            '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r></w:p>'
            "</w:body></w:document>"
        }
    )
    assert read("a.docx", word).document["markdown"] == "2\\*3\\*4 &lt;b> is 10⁶"
    book = package(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:'
            'container"><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
            "a.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata xmlns:dc="http://purl.'
            'org/dc/elements/1.1/"><dc:title>Tides</dc:title><dc:creator>Ann Lee</dc:creator>'
            '</metadata><manifest><item id="c" href="c.xhtml" media-type="application/xhtml+xml"/>'
            '</manifest><spine><itemref idref="c"/></spine></package>',
            "c.xhtml": "<html><body><h2>Ebb</h2><p>Out goes 10<sup>6</sup> l.</p></body></html>",
        }
    )
    document = read("get", book).document
    assert (document["title"], document["author"], document["format"]) == (
        "Tides",
        "Ann Lee",
        "epub",
    )
    assert document["markdown"].endswith("## Ebb\n\nOut goes 10⁶ l.")


@pytest.mark.parametrize("rows", [2, 300])
def test_a_sheet_is_a_table(rows):
    with xlsxwriter.Workbook(body := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for row in range(rows):
            sheet.write_row(row, 0, ["a|b", row])
    document = read("b.xlsx", body.getvalue()).document
    assert document["title"] == "b.xlsx"
    assert document["markdown"].endswith(f"| a\\|b | {rows - 1} |")


@pytest.mark.parametrize(
    ("name", "body", "markdown"),
    [
        ("a.csv", "n;é\r\n007;1,5\r\n".encode("utf-16"), "| n | é |\n| --- | --- |\n| 007 | 1,5 |"),
        ("a.csv", b'a,b\n"x\ny","1|2"', "| a | b |\n| --- | --- |\n| x y | 1\\|2 |"),
        ("a.txt", b"[1] a *b*\n# c\n\nx    y", "\\[1\\] a \\*b\\*  \n\\# c\n\n```\nx    y\n```"),
        (
            "a.md",
            b"---\ntitle: T\n---\nA\n==\n\n- [x] [b](../c) $a_1*b_2*$<script>x</script>",
            "# A\n\n- [x] [b](https://a.example/c) $a_1*b_2*$",
        ),
        ("a.md", b"<p align=center>Logo</p>\n\n# A", "Logo\n\n# A"),
    ],
)
def test_text_files_keep_their_values(name, body, markdown):
    assert read(name, body).document["markdown"] == markdown


def test_a_page_is_a_page_whatever_its_name():
    assert read("a.pdf", b"<p>Sign in", "text/html").document["format"] == "html"


def test_a_job_can_do_without_files():
    assert read("a.txt", b"Words.").document
    assert read("a.txt", b"Words.", documents={"files": False}).document is None


@pytest.mark.parametrize(("right", "tried"), [(0, [0]), (180, [0, 180]), (270, [0, 90, 270])])
def test_a_scan_is_turned_until_it_can_be_read(right, tried):
    asked = []

    def read_turned(degrees):
        asked.append(degrees)
        size = (20, 400) if (degrees - right) % 180 else (400, 20)
        said = ("The gates", 0.98) if degrees == right else ("s e l Th ar o a", 0.6)
        return [ocr.Piece(0, 0, *size, *said)]

    assert [piece.text for piece in ocr.upright(read_turned)] == ["The gates"]
    assert asked == tried
