import pytest

from crawl_assets.extract.content import main_content
from crawl_assets.extract.page import Page

SAID = [
    f"On day {day} the harbour master said that the boats would return, and that the quay, "
    "which the storm had broken, would be mended before the end of the winter."
    for day in range(6)
]
# So many classes bring in the model.
CARDS = "".join(f"<div class=c{n}><a href=/{n}>Story {n}</a></div>" for n in range(15))
OPENING = "".join(f"<p>{text}</p>" for text in SAID[1:])
TWICE = f"<div><p>{SAID[0]}</p></div>"


def markdown(inner, path="news/x"):
    page = f"<title>The quay</title><main><h1>The quay</h1>{inner}</main><div class=more>{CARDS}"
    return main_content(Page(f"https://a.example/{path}", page.encode())).markdown


def test_an_article_that_is_laid_out_twice_comes_once():
    body = f"<h2>Storm</h2>{OPENING}<h2>Repair</h2><p>{SAID[0]}</p><ul><li>Stone<li>Oak</ul>"
    text = markdown(f"<div class=wide>{body}</div><div class=narrow>{body}</div>")
    assert [text.count(words) for words in (*SAID, "## Repair", "- Oak")] == [1] * 8


@pytest.mark.parametrize(
    "again",
    [
        "<div><h4>STORM</h4>{}<h4>REPAIR</h4>{}</div>",
        "<button aria-expanded=false>More</button>"
        "<div hidden><h2>Storm</h2>{}<h3>Repair</h3>{}</div>",
    ],
    ids=["smaller headings", "folded"],
)
def test_a_copy_in_another_design_is_one_too(again):
    wide = f"<div><h2>Storm</h2>{OPENING}<h3>Repair</h3>{TWICE}</div>"
    text = markdown(wide + again.format(OPENING, TWICE))
    assert [text.count(words) for words in SAID] == [1] * 6


@pytest.mark.parametrize(
    "inner",
    [
        f"<h2>North</h2><h3>State</h3>{TWICE}<h2>South</h2><h3>State</h3>{TWICE}",
        f"<p>{SAID[0]}</p><p>And the chorus comes again.</p><p>{SAID[0]}</p>",
        f"{TWICE}<p>The same was written on the gate:</p>{TWICE}",
        f"<ul><li>{SAID[0]}<li>Stone</ul><p>Or else.</p><ul><li>{SAID[0]}<li>Oak</ul>",
        "<div><a role=tab href=#a>North</a><a role=tab href=#b>South</a></div>"
        f"<div id=a>{TWICE}</div><div id=b>{TWICE}</div>",
    ],
    ids=["other headings", "a chorus", "announced", "lists that differ", "tabs"],
)
def test_what_an_author_repeats_stays(inner):
    assert markdown(f"<article>{OPENING}{inner}<p>So. {SAID[1]}</p></article>").count(SAID[0]) == 2


def test_a_thread_has_each_post_once_and_no_signatures():
    def quote(name, text):
        return f"<blockquote><div class=by>{name} wrote:</div><div>{text}</div></blockquote>"

    elsewhere = SAID[0].replace("day 0", "Monday")
    quotes = {2: quote("Ann", SAID[0]), 3: quote("Bob", elsewhere)}
    posts = "".join(
        f"<div class=post><div class=content>{quotes.get(n, '')}<p>{text}</p></div>"
        f"<div class=signature>Boat {n} is a ketch, which I have sailed for many years.</div></div>"
        for n, text in enumerate(SAID)
    )
    text = markdown(posts, "forum/t/1")
    assert [text.count(words) for words in (*SAID, elsewhere)] == [1] * 7
    assert "Ann wrote" not in text and "ketch" not in text


@pytest.mark.parametrize(("added", "count"), [("", 1), ("<p>Not so.</p>", 2)])
def test_a_quote_of_part_of_a_post_goes_unless_it_holds_a_reply(added, count):
    part = SAID[0][:120]
    quotes = {2: f"<blockquote><div><cite>Ann wrote:</cite>{part}…</div>{added}</blockquote>"}
    posts = "".join(
        f"<div class=post><div class=content>{quotes.get(n, '')}<p>{text}</p></div></div>"
        for n, text in enumerate(SAID)
    )
    text = markdown(posts, "forum/t/1")
    assert (text.count(part), text.count("Not so.")) == (count, count - 1)
