import random

import pytest

from crawl_assets.extract.census import OFTEN_ABSENT, take_census
from crawl_assets.extract.page import Page

PIECES = [
    *(form.format(tag) for tag in OFTEN_ABSENT for form in ("<{}>", "</{}>", "<{} a=b/>")),
    *(f"<{tag.upper()}>" for tag in OFTEN_ABSENT),
    *("<sVg>", "<frameset>", "<table>", "<image>", "<math>", "</p>", "<!--", "-->", "<", "é", "\0"),
]


def test_no_tag_is_called_absent_that_the_parser_finds():
    chance, found = random.Random(1), set()
    for _ in range(1500):
        page = Page("http://site.test/", "".join(chance.choices(PIECES, k=6)).encode())
        whole = page.parse()
        page.census = take_census(page.markup)
        for tag in OFTEN_ABSENT:
            assert len(page.tree.tags(tag)) == len(whole.tags(tag)), page.body
            found.update(node.tag for node in whole.tags(tag))
    assert found == set(OFTEN_ABSENT)


@pytest.mark.parametrize(
    ("markup", "brackets", "present"),
    [
        (b"", 0, set()),
        (b"<p", 0, set()),
        (b"<p>a</p><NAV>b</nav><h1>", 5, {"nav", "h1"}),
        (b"</script><svg>", 2, {"svg"}),
    ],
)
def test_it_counts_brackets_and_rules_out_the_rest(markup, brackets, present):
    assert take_census(markup) == (brackets, set(OFTEN_ABSENT) - present)
