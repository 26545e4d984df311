import pytest

from crawl_assets.export.search.query import NEAR_BITS
from crawl_assets.export.search.snippets import SNIPPET_CHARACTERS, snippet
from crawl_assets.export.search.text import plain_text, terms
from crawl_assets.extract.content import main_content
from crawl_assets.extract.near_duplicates import MAX_DISTANCE
from crawl_assets.extract.page import Page
from tests.export.search.pages import filler


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<p>A <a href="/x_(y)">link</a>, <b>bold</b> and <i>it</i>.', "A link, bold and it."),
        ("<p>2*3 [a](b) _c_ &lt;d&gt; &amp;amp; \\ `", "2*3 [a](b) _c_ <d> &amp; \\ `"),
        ("<h2>Head</h2><ul><li>one<li>two</ul><blockquote>said</blockquote>", "Head one two said"),
        ("<pre>a[*p] | b\n# c ```</pre><p>and <code>x*`y</code>", "a[*p] | b # c ``` and x*`y"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "a b 1 2"),
    ],
)
def test_markdown_becomes_the_text_that_a_reader_saw(html, text):
    body = f"<main><p>{filler(0)}</p>{html}</main>".encode()
    markdown = main_content(Page("http://example.com/", body)).markdown
    assert " ".join(plain_text(markdown).removeprefix(filler(0)).split()) == text


def test_a_snippet_is_the_passage_with_most_of_the_query():
    text = f"Opening. {filler(0)} tide {filler(1)} the tides and the moon {filler(2)}"
    shown = snippet(text, terms("moon tide"))
    assert "the tides and the moon" in shown and len(shown) <= SNIPPET_CHARACTERS + 2
    assert shown[0] == shown[-1] == "…" and f" {shown[1:-1]} " in text
    assert snippet(text, ["absent"]).startswith("Opening.")
    assert "天気" in snippet("あ" * 900 + "天気" + "い" * 900, terms("天気"))


def test_search_folds_what_documents_call_near_duplicates():
    assert NEAR_BITS == MAX_DISTANCE
