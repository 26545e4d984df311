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
