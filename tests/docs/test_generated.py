import pytest

from docs.generate.pages import FILES, FOLDER, text_of


@pytest.mark.parametrize("name", FILES)
def test_the_reference_is_what_the_code_gives(name):
    assert (FOLDER / name).read_text("utf-8") == text_of(name), "run: python -m docs.generate"


def test_it_holds_nothing_else():
    assert {path.name for path in FOLDER.iterdir()} == set(FILES)
