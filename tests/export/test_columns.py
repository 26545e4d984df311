import pytest
from pydantic import ValidationError

from tests.support import exporting
from tests.support.reading import job_of


def test_columns_are_chosen_and_ordered_and_lists_joined(crawled, tmp_path):
    keys = {"item": "product", "columns": ["tags", "name"], "where": "stock = -6", "join": "; "}
    exporting.export(*crawled, tmp_path / "a.csv", **keys)
    assert (tmp_path / "a.csv").read_text("utf-8-sig").splitlines() == [
        "tags,name",
        '"a ""6""",007',
    ]


@pytest.mark.parametrize(("options", "cell"), [({}, "'=1+1"), ({"guard_formulas": False}, "=1+1")])
def test_the_guard_against_formulas_can_be_dropped(crawled, tmp_path, options, cell):
    keys = {"item": "product", "columns": ["name"], "where": "name = '=1+1'", "options": options}
    exporting.export(*crawled, tmp_path / "a.csv", **keys)
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == ["name", cell]


@pytest.mark.parametrize(
    ("columns", "cause"), [(["prize"], "no column is named 'prize'"), (["url", "url"], "twice")]
)
def test_wrong_columns_are_refused_before_the_crawl(columns, cause):
    export = {"item": "product", "to": "a.csv", "columns": columns}
    with pytest.raises(ValidationError, match=cause):
        job_of(items=exporting.ITEMS, exports=[export])
