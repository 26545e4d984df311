import random
from html import escape

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawl_assets.extract.content import main_content
from crawl_assets.extract.content.inline import without_links
from crawl_assets.extract.page import Page
from crawl_assets.extract.text import node_text

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def markdown(html):
    return main_content(Page("https://a.example/d/x", f"<main>{html}</main>".encode())).markdown


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<h1>A</h1><h3>1. B<a href="#b">¶</a></h3>c', "# A\n\n### 1. B\n\nc"),
        ("<ol start=9><li>a<ul><li>b</ul><li>c</ol>", "9. a\n   - b\n10. c"),
        ("<ul><li>a</li><ul><li>b</li></ul><li>c</li></ul>", "- a\n  - b\n- c"),
        ("<ul><li>a<pre>x\n  y</pre></ul>", "- a\n\n  ```\n  x\n    y\n  ```"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
        ('<pre><code class="language-md">```\n# a</code></pre>', "````md\n```\n# a\n````"),
        ("<p>a<b> b </b><i>c</i> <code>`d_*</code><br>e", "a **b** *c* `` `d_* ``  \ne"),
        ("<p>snake_case, 1 &lt; 2 &amp; more!", "snake_case, 1 < 2 & more!"),
        ('<p>Go!<a href="../a (b)#c">on</a>', "Go\\![on](https://a.example/a%20%28b%29#c)"),
        ('<base href="/e/"><a href="p">a</a>', "[a](https://a.example/e/p)"),
        ('<p><a href=" Java\nScript:x()">a</a> <a href="data:,x">b</a> <a href>c</a>', "a b c"),
        ('a <img src="data:," data-src="i" alt="[b]">', "a ![\\[b\\]](https://a.example/d/i)"),
        (
            "<table><tr><th>a<th>b<tr><td rowspan=2>c|d<td>-<tr><td><p>e<p>f</table>",
            "| a | b |\n| --- | --- |\n| c\\|d | - |\n|  | e f |",
        ),
        ("<table><tr><td><h2>a</h2><p>b<td>c</table>", "## a\n\nb\n\nc"),
    ],
)
def test_html_becomes_markdown(html, expected):
    assert markdown(html) == expected


@pytest.mark.slow
def test_text_that_looks_like_markup_stays_text():
    chance = random.Random(0)
    atoms = [*"#*_`~[]()<>!&|\\-+=:.; a1", "<script>", "&amp;", "1. ", "---", "```", "[a](b)", "  "]
    outers = ["<p>{}", "<h2>{}</h2>", "<ul><li>{}</ul>", "<blockquote>{}</blockquote>"]
    outers.append("<table><tr><th>a<th>b<tr><td>{}<td>c</table>")
    inners = ["{}", "{}", "{}<br>", "<b>{}</b>", "<i>{}</i>", "<code>{}</code>", "<a href=x>{}</a>"]
    for _ in range(1500):
        texts = ["".join(chance.choices(atoms, k=chance.randint(1, 4))) for _ in range(3)]
        inner = "".join(chance.choice(inners).format(escape(text)) for text in texts)
        html = chance.choice(outers).format(inner)
        shown = LexborHTMLParser(READER.render(markdown(html))).text()
        assert "".join(shown.split()) == "".join(LexborHTMLParser(html).text().split()), html


def test_huge_spans_do_not_multiply_a_table():
    assert len(markdown("<table>" + "<tr><td colspan=99999 rowspan=99999>a<td>b" * 500)) < 10_000


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("<a href=a>pdf</a><a href=b>epub</a>", "pdf epub"),
        ("<a href=a>1</a><!-- --><a href=b>2</a>", "1 2"),
        ("<span><a href=a>tar (gz)</a></span><span><a href=b>zip</a></span>", "tar (gz) zip"),
        ("<a href=a>Co</a><a href=a>ntact</a>", "Contact"),
        ("<a href=a>os.</a><a href=b>path</a>", "os.path"),
        ("<a href=a>lock</a>s<a href=b>mith</a>", "locksmith"),
        ("<a href=a>東京都</a><a href=b>港区</a>", "東京都港区"),
    ],
)
def test_links_that_touch_are_two_words_in_markdown_text_and_fields(cell, words):
    page = Page("https://a.example/", f"<table><tr><th>a<th>b<tr><td>c<td>{cell}</table>".encode())
    assert without_links(main_content(page).markdown).endswith(f"| c | {words} |")
    assert main_content(page).text.endswith(f"c\t{words}")
    assert node_text(page.tree.css("td")[1]) == words


def test_labels_that_touch_are_parted_in_the_text_too():
    page = Page("https://a.example/", b"<p><span>Posts</span><span>12</span><span>Likes</span>")
    assert main_content(page).text == main_content(page).markdown == "Posts 12 Likes"
