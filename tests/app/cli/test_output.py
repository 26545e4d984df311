import csv
import io
import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import get_args

import pytest

from crawl_assets.app.cli.output import Format, print_rows


@pytest.fixture
def printed(capsys):
    return lambda *arguments: (print_rows(*arguments), capsys.readouterr().out)[1]


def test_json_is_exact_and_always_valid(printed):
    row = [Decimal("12345678901234567.8900"), Decimal("100.00"), float("nan"), [Decimal("0E-10")]]
    row.append(datetime(2026, 1, 2, tzinfo=UTC))
    assert printed(["a", "a", "a_1", "l", "t"], [row], "jsonl") == (
        '{"a": 12345678901234567.89, "a_2": 100, "a_1": null, "l": [0], '
        '"t": "2026-01-02T00:00:00+00:00"}\n'
    )
    assert json.loads(printed(["a"], [], "json")) == []
    assert json.loads(printed(["a"], [[1], [2]], "json")) == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize("format", get_args(Format))
def test_control_characters_are_never_printed_raw(printed, format):
    text = "a\x1b[2J\x9b\x07\r\u202e\x7f"
    out = printed([text], [[text], [[text]]], format)
    assert out.replace("\n", "").isprintable()
    if format == "json":
        assert json.loads(out) == [{text: text}, {text: [text]}]


def test_csv_cells_never_become_formulas(printed):
    values = ["=1+1", "+1", "@a", "-a", " =1", -5, 'a,"b"\nc', None]
    out = printed(["=x"], [[value] for value in values], "csv")
    cells = [cell for (cell,) in csv.reader(io.StringIO(out))]
    assert cells == ["'=x", "'=1+1", "'+1", "'@a", "'-a", "' =1", "-5", 'a,"b"\nc', ""]


def test_a_table_lines_up_and_is_cut_only_for_a_terminal(printed, monkeypatch):
    rows = [["日本", 5], ["x" * 30, 1234]]
    assert printed(["a", "n"], rows).splitlines()[2:] == [f"日本{' ' * 31}5", f"{'x' * 30}  1234"]
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert printed(["a", "n"], rows).splitlines()[3] == f"{'x' * 13}…  1234"
