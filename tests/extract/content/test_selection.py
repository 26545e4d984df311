import numpy as np
import pytest

from crawl_assets.extract.content import main_content
from crawl_assets.extract.content.selection import Selector, select_judged
from crawl_assets.extract.page import Page

NEWS = '<meta property="og:type" content="article"><title>Harbour reopens - Daily</title>'
MENU = '<nav><a href="/">Home</a><a href="/sport">Sport</a></nav>'
FOOTER = "<footer><p>All rights reserved by the publisher.</p></footer>"
SENTENCES = [
    f"On day {day} the harbour master said that the boats would return, and that the quay, "
    "which the storm had broken, would be mended before the end of the winter."
    for day in range(6)
]
BODY = "\n\n".join(SENTENCES)


def paragraphs(sentences=SENTENCES, tag="p"):
    return "".join(f"<{tag}>{sentence}</{tag}>" for sentence in sentences)


def content(html):
    return main_content(Page("https://a.example/news/x", html.encode()))


def story(inner, after=""):
    return content(
        f"{NEWS}{MENU}<article><h1>Harbour reopens</h1><p class=byline>By the desk</p>"
        f"{inner}</article>{after}{FOOTER}"
    )


@pytest.mark.parametrize(
    "clutter",
    [
        '<div class="shareButtons">Pass it on to a friend who may like it as well</div>',
        "<figure><img src=a.jpg><figcaption>The quay, seen from the sea.</figcaption></figure>",
        '<p>Read more: <a href="/y">Storm breaks the quay in two places</a></p>',
        '<p><a href="/y">Storm breaks the quay in two places</a></p>',
        "<p>Advertisement</p>",
        '<p style="display: none">Thank you for telling us.</p>',
        '<ul><li><a href="/y">Storm breaks quay</a><li><a href="/z">Boats leave</a></ul>',
        "<script>track()</script>",
    ],
)
def test_clutter_between_paragraphs_is_not_text(clutter):
    inner = paragraphs(SENTENCES[:3]) + clutter + paragraphs(SENTENCES[3:])
    assert story(f"<div>{inner}</div>").text == BODY


@pytest.mark.parametrize(
    "inner",
    [
        paragraphs(),
        f"<div>{'<br><br>'.join(SENTENCES)}</div>",
        f'<div class="sidebar-wrap"><div>{paragraphs(tag="div")}</div></div>',
        "".join(f'<div class="slide gallery-item"><p>{text}</p></div>' for text in SENTENCES),
        f'<div class="row"><div class="copy">{paragraphs(SENTENCES[:5])}</div></div><div class=ad>'
        f'Buy</div><div class="row"><div class="copy">{paragraphs(SENTENCES[5:])}</div></div>',
    ],
    ids=["paragraphs", "breaks", "misnamed wrapper", "slides", "split by an advert"],
)
def test_the_body_is_found_however_it_is_laid_out(inner):
    assert story(inner).text == BODY


def test_comments_longer_than_the_article_do_not_win():
    comments = paragraphs(["I was there, and it was not like that at all, I tell you. " * 4] * 20)
    assert story(paragraphs(), f'<div id="comments">{comments}</div>').text == BODY


def test_markdown_has_the_title_and_pictures_that_text_leaves_out():
    picture = '<figure><img src="q.jpg" alt="Quay"><figcaption>At dawn</figcaption></figure>'
    found = story(f"<div>{picture}{paragraphs()}</div>")
    image = "![Quay](https://a.example/news/q.jpg)"
    assert found.markdown == f"# Harbour reopens\n\n{image}\n\nAt dawn\n\n{BODY}"


def test_a_title_wrapped_inside_its_heading_is_found():
    found = content(f"{NEWS}<h1><div><span>Harbour reopens</span></div></h1><div>{paragraphs()}")
    assert found.markdown == f"# Harbour reopens\n\n{BODY}"


def test_a_manual_keeps_every_section_whatever_its_id():
    found = content(
        '<meta name="generator" content="DocBook XSL"><title>COMMENT</title>'
        '<div class="navheader"><a href="p">Prev</a></div><div id="SQL-COMMENT"><h2>COMMENT</h2>'
        f'<div id="footer"><h2>Footers</h2>{paragraphs()}</div>'
        '<div><h2>See also</h2><a href="drop">DROP</a></div></div>'
    )
    assert found.markdown == (
        f"# COMMENT\n\n## Footers\n\n{BODY}\n\n## See also\n\n[DROP](https://a.example/news/drop)"
    )


def test_a_short_page_is_kept_without_its_frame():
    found = content(f"<header>Site</header>{MENU}<h1>Hours</h1><p>Nine to five.</p>{FOOTER}")
    assert found.markdown == "# Hours\n\nNine to five."


def test_a_listing_keeps_every_teaser_and_has_more_links_than_an_article():
    teasers = "".join(
        f'<div class="teaser"><h2><a href="/{at}">What happened on day {at}</a></h2><p>{text}</div>'
        for at, text in enumerate(SENTENCES)
    )
    found = content(f"{MENU}<h1>News</h1>{teasers}{FOOTER}")
    assert found.markdown.count("## [What happened") == len(SENTENCES)
    assert "Sport" not in found.text
    assert found.link_density > 0.1 > story(paragraphs()).link_density


def test_a_long_listing_keeps_the_name_and_price_of_every_product():
    aside = "".join(f"<div class=c{n}><a href=/f{n}>Filter {n}</a></div>" for n in range(15))
    cards = "".join(
        f'<div class="item-{n} card"><img src={n}.jpg><h3><a href=/p/{n}>Copper kettle {n}</a></h3>'
        f"<div class=price>£{n}.50</div></div>"
        for n in range(120)
    )
    found = content(
        f"<title>Kettles</title>{MENU}<div class=filters>{aside}</div><main><h1>Kettles</h1>"
        f"<p>{SENTENCES[0]}</p><div class=grid>{cards}</div></main>{FOOTER}"
    )
    assert (found.markdown.count("Copper kettle"), found.markdown.count(".50")) == (120, 120)
    assert "Filter" not in found.markdown


@pytest.mark.parametrize("tag", ["div", "span", "b", "blockquote", "ul><li", "table><tr><td"])
def test_nesting_deeper_than_python_recurses_is_read(tag):
    found = content(f"<{tag}>" * 3000 + SENTENCES[0])
    assert found.text == SENTENCES[0]
    assert SENTENCES[0] in found.markdown
    assert len(found.markdown) < 300


@pytest.mark.parametrize("html", ["", "<frameset></frameset>", "<script>go()</script>"])
def test_a_page_without_text_has_no_content(html):
    found = content(html)
    assert (found.text, found.markdown, found.link_density) == ("", "", 0)


def test_content_is_cached_and_leaves_the_shared_tree_alone():
    page = Page("https://a.example/", (MENU + paragraphs() + "<script>x</script>").encode())
    before = page.tree.html
    assert main_content(page).markdown == main_content(page).text == BODY
    assert main_content(page) is main_content(page)
    assert page.tree.html == before


def test_a_block_in_a_title_is_parted_from_the_words_after_it():
    found = content(f"<h1><div>Harbour</div><span>reopens</span></h1>{paragraphs()}")
    assert found.title == "Harbour reopens"


@pytest.mark.parametrize(
    "html",
    [
        "<div><span class=author>Ann</span> wrote</div>",
        "<div><span class=meta><span class=author>Ann</span> wrote</span></div>",
        "<table><tr><td><div class=author>Ann</div> wrote<br>on<br>Monday<br>night</table>",
    ],
)
def test_a_line_is_not_kept_in_part(html):
    styles = "".join(f"<div class=c{n}>Story {n}</div>" for n in range(15))
    page = Page("https://a.example/", f"{styles}{html}{paragraphs()}".encode())
    layout = Selector(page).layout()
    chances = np.array([float(text == "wrote" or text in SENTENCES) for text in layout.texts])
    assert [line.text for line in select_judged(layout, chances).lines][:2] == ["Ann", "wrote"]


def test_a_wikis_indicators_are_its_frame():
    found = content(
        '<meta name="generator" content="MediaWiki">'
        f"<main><div class=mw-indicators><a href=/h>Help</a></div><h1>Ops</h1>{paragraphs()}"
    )
    assert found.markdown == f"# Ops\n\n{BODY}"


@pytest.mark.parametrize(
    ("head", "on_post", "are_kept"),
    [("", True, True), ("", False, False), (NEWS, True, False)],
    ids=["thread", "votes on comments alone", "declared article"],
)
def test_replies_stay_where_readers_vote_on_the_post_and_on_them(head, on_post, are_kept):
    vote = "<button aria-label=Upvote></button>"
    styles = "".join(f"<div class=c{n}><a href=/{n}>Board {n}</a></div>" for n in range(12))
    replies = "".join(
        f"<li class=comment><div class=who>Reader {n}</div><div class=md><p>I moored there in "
        f"19{n}0, and the quay was no better then, whatever the harbour master may say now.</p>"
        f"</div>{vote}</li>"
        for n in range(8)
    )
    found = content(
        f"{head}{styles}<main><h1>Harbour reopens</h1>{vote * on_post}<div class=post-body>"
        f"{paragraphs()}</div><ul class=comments>{replies}</ul></main>"
    )
    assert BODY in found.markdown
    assert found.markdown.count("I moored there") == 8 * are_kept
