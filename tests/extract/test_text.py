import pytest
from selectolax.lexbor import LexborHTMLParser

from crawl_assets.extract.text import node_text


def test_blocks_are_parted_and_inline_tags_are_not():
    tree = LexborHTMLParser("<div>a <b>c</b>d<!--x--><p>e</p>f<br>g&nbsp;\n h</div>")
    assert node_text(tree.body) == "a cd e f g h"


def test_scripts_are_left_out_unless_picked_and_the_tree_is_unchanged():
    tree = LexborHTMLParser("<p>a<script>x = 1</script><style>b{}</style>")
    before = tree.html
    assert node_text(tree.body) == "a"
    assert node_text(tree.css_first("script")) == "x = 1"
    assert tree.html == before


def test_an_element_that_holds_only_a_comment_has_no_text():
    assert node_text(LexborHTMLParser("<p><!--x--></p>").css_first("p")) == ""


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>6</sup> litres", "10⁶ litres"),
        ("2<sup><i>31</i></sup>-1 and 10<sup>−3</sup>", "2³¹-1 and 10⁻³"),
        ("H<sub>2</sub>O, x<sub>i</sub>, 2<sup>n+1</sup>", "H₂O, x_i, 2^(n+1)"),
        ("10<sup>1.5</sup> and 2<sup>2<sup>n</sup></sup>", "10^(1.5) and 2^(2^n)"),
        ("<sup>$</sup>24<sup>95</sup> or 24<sup>.95</sup>", "$24⁹⁵ or 24.95"),
        ("1<sup>st</sup> Acme<sup>®</sup> 1999<sup>[2]</sup>", "1st Acme® 1999[2]"),
        (
            "<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2",
            r"\frac{1}{x^{2}}",
        ),
        (
            "is <span><span><math><semantics><mi>q</mi><annotation encoding='application/x-tex'>"
            "q_1</annotation></semantics></math></span><i aria-hidden=true>q1</i></span> here",
            "is q_1 here",
        ),
    ],
)
def test_raised_text_and_formulas_keep_their_value(html, text):
    assert node_text(LexborHTMLParser(f"<p>{html}").css_first("p")) == text
