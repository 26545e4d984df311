import gzip
import io
import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from crawl_assets.errors import InputError
from crawl_assets.frontier.seeds.reader import _seed, read_seeds
from crawl_assets.web.urls import seed_url

A, B = "http://a.example/", "https://b.example/x"
LIST = f"{A}\r\n\r\n# note\r\n b.example/x \r\nb.example:8080/y\r\nnot a url\r\n{A}"


@pytest.fixture
def read(tmp_path):
    def read(content, name="seeds.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        bad = []
        urls = list(read_seeds(path, bad.append))
        return urls, [message.removeprefix(f"{path}:") for message in bad]

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_list_reads_the_same_however_it_is_saved(read, encoding, pack):
    urls, bad = read(pack(LIST.encode(encoding)), "seeds.txt")
    assert urls == [A, B, "https://b.example:8080/y", A]
    assert len(bad) == 1 and bad[0].startswith("6: 'not a url' is not a URL")


@pytest.mark.parametrize(
    "text",
    [
        f"url\n{A}\n{B}",
        f"Name,URL\nA,{A}\nB,{B}",
        f"Our sites;;\n;;\nName;Price;Web site\nA;1,5;{A}\nB;2,5;b.example/x",
        f"Source,https://source.example/\n\nname,url,notes\nA,{A},\nB,{B},",
        f"sep=;\nn;link\n1;{A}\n2;{B}",
        f"n\tAdresse\n1\t{A}\n2\t{B}",
        f"1,{A}\n2,b.example/x",
        f"{A},Home\n{B},Shop",
        f"#,url\n1,{A}\n2,{B}",
        f'notes,url\n"two\nlines, ""quoted""",{A}\n5" nail,{B}',
        f"logo_url,url\n{A}l.png,{A}\n{A}m.png,{B}",
        f"name,url\nA,{A}\nname,url\nB,{B}\n,\n",
        f'"{A}"\r<{B}>\r',
        f"{A}  # home\n{B}",
    ],
)
def test_the_column_of_urls_is_found(read, text):
    urls, bad = read(text)
    assert urls == [A, B]
    assert len(bad) == text.startswith("Source")


@pytest.mark.parametrize(("name", "header"), [("s.txt", ""), ("s.csv", "URL\n")])
def test_commas_and_semicolons_stay_in_a_lone_url(read, name, header):
    urls = [f"{A}@1,2", f"{A}a,b;c", f"{A}?to=1,http://b.example/"]
    assert read(header + "\n".join(urls), name) == (urls, [])


def test_bad_rows_are_reported_by_line_and_the_rest_go_on(read):
    rows = f'name,url\n"open,{A}\nA,\nB,ftp://x.example\nC,{A}a,b\nD,{"x" * 200_000}\nE,{B}'
    urls, bad = read(rows)
    assert urls == [A, B]
    assert [message.split(":")[0] for message in sorted(bad)] == ["3", "4", "5", "6"]


def test_a_legacy_encoding_matters_only_inside_a_url(read):
    urls, bad = read(f"name,url\nCafé,{A}\nB,{A}é".encode("cp1252"))
    assert urls == [A]
    assert bad == ["3: has characters that are not UTF-8; save the file as UTF-8"]


def empty_zip():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", A)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"from_url,to_url\n{A},{B}", "'from_url' and 'to_url' could each be the seeds"),
        (f"{A},{B}\n{A},{B}", "columns 1 and 2"),
        (gzip.compress(LIST.encode())[:-12], "cannot read"),
        (bytes(range(256)), "is not text"),
        (empty_zip(), "not xlsx"),
        (empty_zip()[:30], "cannot read"),
    ],
    ids=["named", "unnamed", "cut gzip", "binary", "zip", "cut zip"],
)
def test_an_ambiguous_or_unreadable_file_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_workbook_gives_the_targets_of_its_hyperlinks(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet("Notes").write("A1", "Nothing here")
        sheet = book.add_worksheet("Sites")
        sheet.write("A1", "Our sites")
        sheet.write_row("B3", ["Name", "Link"])
        sheet.write_url("C4", A, string="Home")
        sheet.write_formula("C5", f'=HYPERLINK("{B}","Shop")')
        sheet.write_formula("C6", '="c."&"example"', value="c.example")
        sheet.write("C7", 12)
    urls, bad = read(file.getvalue(), "seeds.xlsx")
    assert urls == [A, B, "https://c.example/"]
    assert len(bad) == 1 and bad[0].startswith("7: ")


def test_two_sheets_of_urls_are_ambiguous(read):
    book = openpyxl.Workbook()
    book.active.append([A])
    book.create_sheet("Excluded").append([B])
    book.save(file := io.BytesIO())
    with pytest.raises(InputError, match="'Sheet' and 'Excluded'"):
        read(file.getvalue(), "seeds.xlsx")


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "seeds.txt"
    path.write_text("".join(f"{A}{n:0100}\n" for n in range(30_000)))
    tracemalloc.start()
    count = sum(1 for _ in read_seeds(path, pytest.fail))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 30_000
    assert peak < path.stat().st_size / 3


HOSTS = ["a.example", "a.localhost", "xn--a.example", "1.2.3.4", "a.0x", "-.b.c.de", "A.example"]
PIECES = [*"/./?%2eE~+=&-_a#", "..", "%2e", "/"]


@settings(max_examples=1000, derandomize=True, deadline=None)
@given(
    st.sampled_from(["", "http://", "https://"]),
    st.sampled_from(HOSTS),
    st.lists(st.sampled_from(PIECES), max_size=6),
)
def test_the_shortcut_agrees_with_the_url_parser(scheme, host, pieces):
    def outcome(function, *arguments):
        try:
            return function(*arguments)
        except ValueError:
            return None

    for text in (scheme + host + "".join(pieces), f"{scheme}{host}/{''.join(pieces)}"):
        assert outcome(_seed, text, False) == outcome(seed_url, text)
