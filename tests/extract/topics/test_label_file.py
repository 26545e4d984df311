import openpyxl
import pytest

from crawl_assets.errors import InputError
from crawl_assets.extract.topics.label_file import read_labels

A, B = "https://a.example/x,1", "https://a.example/caf%C3%A9"
CLEAN = f'label,url,title\nyes,"{A}","One, ""two"""\nno,https://a.example/café,Café\n'


@pytest.fixture
def read(tmp_path):
    def saved(content):
        path = tmp_path / "labels.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(path)

    return saved


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        f"sep=;\n URL ;Label;Title\n{A};TRUE;Caf\xe9\n;;\n{B}; N ;\n".encode("cp1252"),
        f"Checked on Monday\n\nurl\tlabel\n{A}\t1\n# a note\n{B}#top\t0\n{B}\tno",
    ],
)
def test_a_file_as_people_save_it(read, content):
    assert read(content) == {A: "yes", B: "no"}


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [("url", "label"), (A, True), (), (B, None)]:
        book.active.append(row)
    book.save(tmp_path / "labels.xlsx")
    assert read_labels(tmp_path / "labels.xlsx") == {A: "yes", B: "skip"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header row"),
        (f"{B},yes", "needs a header row"),
        ("url,label\n", "no label below"),
        ("url,label,label\n", "two columns named label"),
        (f"url,label\n{B},ja", ":2: 'ja' is not a label"),
        (f"url,label\n{B},yes\n{B},no", ":3: says no of a URL for which line 2 says yes"),
        (f"label,url\nyes,{A}", ":2: has more cells than the header"),
        (CLEAN.encode("cp1252"), ":3: has characters that are not UTF-8"),
        (b"PK\x03\x04 cut off", "cannot read the labels"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
