import pytest

from crawl_assets.extract.training.selectors import is_generated
from crawl_assets.extract.training.trainer import Example, HostTrainer
from tests.support.reading import SITE, job_of, page_of


def trained(markup, value=None, each=None, **field):
    """Twelve pages, in which {n} is the page's number. An example is of page 11."""
    pages = [page_of(markup.replace("{n}", str(n)), f"/p/{n}") for n in range(11, 23)]
    item = job_of(items={"it": {"each": each, "fields": {"it": field}}}).items["it"].resolved()
    examples = [Example(f"{SITE}/p/11", "it", value)] if value else []
    return HostTrainer("it", item, "a.example", pages).train("it", examples)


@pytest.mark.parametrize(
    ("markup", "css"),
    [
        ("<b class='css-1x9ab2 mt-2 code'>K{n}</b><b>x</b>", ".code"),
        ("<b id=code class=code>K{n}</b>", "#code"),
        ("<b id=item-{n} itemprop=sku class=big>K{n}</b>", "[itemprop='sku']"),
        ("<b>x</b><b class=Code_value__3xK9a>K{n}</b>", "[class*='Code_value__']"),
        ("<aside><b class=code>R{n}</b></aside><main><b class=code>K{n}</b></main>", "main .code"),
        ("<main><b class=code>K{n}</b></main><aside><b class=code>R{n}</b></aside>", "main .code"),
        ("<b class='code old'>R{n}</b><b class=code>K{n}</b>", ".code:not(.old)"),
        ("<table><tr><th>Size<td>{n}<tr><th>SKU<td>K{n}", "th:lexbor-contains('SKU') + td"),
        ("<b class=first-of-all>K11</b><b class=code>K{n}</b>", ".code"),
        ("<p class=facts><b>{n}</b><b>K{n}</b></p>", ".facts > b:nth-of-type(2)"),
    ],
)
def test_one_example_gives_the_sturdiest_selector(markup, css):
    result = trained(markup, "k11")
    assert (result.ways[0].css, result.refusal) == (css, None)
    assert result.filled == (6, 6)
    assert result.samples == ["K12", "K14", "K16"]


@pytest.mark.parametrize(
    ("markup", "value", "keys", "sample"),
    [
        ("<html lang=de><b class=x>1.2{n},50 €</b>", "1211.50", {"type": "money"}, "1212.5"),
        ("<html lang=de><b class=x>1.2{n},50 €</b>", "1.211,50 €", {"type": "money"}, "1212.5"),
        ("<img class=x data-src=/{n}.png>", "/11.png", {"type": "url"}, f"{SITE}/12.png"),
        ("<time datetime=2024-03-{n}>x</time>", "11 March 2024", {"type": "date"}, "2024-03-12"),
        ("<p class=x>Item no.: K{n}</p>", "K11", {}, "K12"),
        ("<i>x</i><i class=x>a</i><i class=x>b{n}</i>", "b11", {"many": True}, "['a', 'b12']"),
        (
            "<li><b>a</b><i class=x>a{n}</i><li><b>b</b><i class=x>b{n}</i>",
            "b11",
            {"each": "li"},
            "a12",
        ),
    ],
)
def test_an_example_is_found_in_any_spelling_and_place(markup, value, keys, sample):
    assert str(trained(markup, value, **keys).samples[0]).startswith(sample)


def test_semantic_hits_teach_on_some_pages_and_test_on_the_others():
    result = trained("<meta name=it content=K{n}><b class=code>K{n}</b>")
    assert (result.ways[0].css, result.learned, result.tested) == (".code", (8, 8), (4, 4))


def test_a_selector_that_fails_on_held_out_pages_is_refused():
    pages = [
        page_of(
            f"<meta name=it content=K{n}><b class={'x' if n % 3 == 2 else 'a'}>K{n}</b>", f"/{n}"
        )
        for n in range(9)
    ]
    item = job_of(items={"it": {"fields": {"it": {}}}}).items["it"]
    result = HostTrainer("it", item, "a.example", pages).train("it", [])
    assert (result.learned, result.tested) == ((6, 6), (0, 3))
    assert "less than 80%" in result.refusal


def test_nothing_to_learn_from_is_said():
    assert "holds 'K99'" in trained("<b>K{n}</b>", "K99").refusal
    assert "--example" in trained("<b>K{n}</b>").refusal


def test_generated_names_are_told_from_written_ones():
    assert all(map(is_generated, ["css-abc", "sc-bdVaJa", "post-123", "kXyZab", "a1b2", "_x"]))
    assert not any(map(is_generated, ["price", "productTitle", "card__name--big", "h2", "sku"]))
