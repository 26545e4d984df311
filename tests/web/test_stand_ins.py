import pytest
from selectolax.lexbor import LexborHTMLParser

from crawl_assets.extract.fingerprints import encoded_words, fingerprint
from crawl_assets.fetch.bot_checks import heed_bot_check
from crawl_assets.fetch.politeness.spacing import Spacing
from crawl_assets.web.page_text import own_text, words_of
from tests.support.nights import BOT_CHECK, NOT_FOUND, SIGN_IN
from tests.support.reading import read

NAV = "<nav>" + "".join(f"<a href=/{n}>Part {n}</a>" for n in range(6)) + "</nav>"
LONG = "<p>" + "Many sites ask you to verify that you are a human, or say not found. " * 12
CAPTCHA = "<script src=https://example.com/recaptcha/api.js></script><div class=g-recaptcha></div>"
LOGIN = "<form><input name=user><input type=password><button>Go</button></form>"


def framed(title, main):
    return f"<title>{title} | Mill</title>{NAV}<main><h1>{title}</h1>{main}</main>"


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        (BOT_CHECK, "challenge"),
        (f"<title>Tarkistus</title><p>Odota hetki.</p>{CAPTCHA}", "challenge"),
        (framed("Security check", "Please confirm that you are not a robot."), "challenge"),
        (NOT_FOUND, "soft_404"),
        (framed("This topic does not exist yet", "<p>You may create it."), "soft_404"),
        (framed("Seite nicht gefunden", "<p>Bitte nutzen Sie die Suche."), "soft_404"),
        (framed("404 – Sivua ei löytynyt", "<p>Kokeile hakua."), "soft_404"),
        (framed("Oops! That page can’t be found.", "<p>Try a search."), "soft_404"),
        (framed("We'll be back soon!", "<p>We are updating the shop."), "maintenance"),
        (SIGN_IN, "sign_in"),
        (
            framed("Sign in", f"<p>Your session has ended, so please sign in once more.{LOGIN}"),
            "sign_in",
        ),
        (framed("Just a moment", LONG), None),
        (framed("404 Not Found", LONG), None),
        (framed("How to fix a 404: page not found", "<p>Check the link."), None),
        (framed("Page not found", "<p>A cotton shirt. 19.99"), None),
        (framed("Room 404", "<p>It faces the sea."), None),
        (framed("Maintenance", "<p>Oil the chain each month."), None),
        (framed("Why sites check", "<p>They verify that you are a human."), None),
        (f"<h1>Contact</h1><form><textarea></textarea>{CAPTCHA}</form>", None),
        (f"<h1>Kettle</h1><p>9.99<form>{CAPTCHA}<button>Buy</button></form>", None),
        (f"<h1>Write to us</h1><form><input name=who>{CAPTCHA}</form>", None),
        (f"<header>{LOGIN}</header><h1>Kettle</h1>", None),
        (f"<h1>Kettle</h1><p>9.99</p>{LOGIN}", None),
        ("<div id=app></div><script src=/app.js></script>", None),
        ("<h1>Puzzles</h1><div class=weekly-challenge>Name five rivers.</div>", None),
    ],
)
def test_only_an_answer_with_nothing_else_to_say_stands_in_for_a_page(html, reason):
    reading = read(html, documents=True)
    assert reading.problem == reason
    assert not (reason and reading.document)


@pytest.mark.parametrize("main", ["<main>{}</main>", "<div class=content>{}</div>"])
def test_a_pages_hash_follows_its_own_words_alone(main):
    def text_hash(words, frame):
        own = main.format(f"<header><h1>{words}</h1></header>")
        html = f"""<script nonce={frame}>t="{frame}"</script><header><nav>{frame}</nav></header>
            <ul class=menu><li class=nav>{frame}</ul>{own}
            <input type=hidden value={frame}><footer>{frame}</footer>"""
        return fingerprint(own_text(LexborHTMLParser(html)))["text_hash"]

    assert text_hash("Kettle", "one") == text_hash("Kettle", "two") != text_hash("Whisk", "one")


OWN_TEXT = f"<p>{'It boils a litre of water in two minutes. ' * 8}</p>"


@pytest.mark.parametrize(
    ("page", "counts"),
    [
        (f"<article><h1>Kettle</h1>{OWN_TEXT}<div><h2>Katsotut</h2></div> {{}}</article>", False),
        (f"<article><h1>Kettles</h1>{OWN_TEXT}{{}}</article>", True),
        ("<article><h1>Kettles</h1><h2>All</h2>{}</article>", True),
        (f"<h1>Kettles</h1>{OWN_TEXT}<h2>All</h2>{{}}", True),
    ],
)
def test_cards_of_other_pages_count_on_a_listing_and_not_below_a_product(page, counts):
    def text_hash(price):
        card = f"<article><a href=/2><img></a><h3><a href=/2>Whisk</a></h3>{price}</article>"
        html = page.format(f"<ul><li>{card}<li>{card}</ul>")
        return fingerprint(own_text(LexborHTMLParser(html)))["text_hash"]

    assert (text_hash(5) != text_hash(6)) == counts


@pytest.mark.parametrize("text", ["", " \n", "a", " zażółć\xa0 <b>2</b>\t\r\n日本 <td>1<td>23 "])
def test_the_quick_words_are_the_plain_ones(text):
    body = LexborHTMLParser(f"<body>{text}").body
    words = words_of(body)
    assert encoded_words(body.text(separator=" ")) == (words.encode(), len(words))


def test_a_bot_check_is_not_retried_and_widens_the_gap_up_to_a_limit():
    spacing, gaps = Spacing(gap=1, slots=1), []
    for _ in range(3):
        row = {"kind": "page", "status": 503, "reason": "status", "content_type": "text/html"}
        heed_bot_check(row, BOT_CHECK.encode(), spacing)
        gaps.append(spacing.penalty)
    assert (row["reason"], gaps) == ("challenge", [2, 8, 8])


def test_the_fetcher_does_not_parse_a_page_that_would_fill_its_memory():
    bolds = "".join(f"<b a={n}>" for n in range(1000))
    row, spacing = {"kind": "page", "status": 200, "reason": None}, Spacing(0, 1)
    row["content_type"] = "text/html"
    heed_bot_check(row, f"{BOT_CHECK}<p>{bolds}{'<p>' * 1000}".encode(), spacing)
    assert row["reason"] is None
    heed_bot_check(row, f"{BOT_CHECK}<p>{bolds}".encode(), spacing)
    assert row["reason"] == "challenge"
