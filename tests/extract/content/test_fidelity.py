import pytest

from crawl_assets.extract.content import main_content
from crawl_assets.extract.page import Page

PROSE = "The keeper opens the upper gate at dawn, and the boats wait in the basin until he does. "
CODE = "```python\nfor v in valves:\n    v.close()\n```"


def content(html):
    return main_content(Page("https://a.example/d/x", html.encode()))


@pytest.fixture(params=[1, 12, 6], ids=["short page", "long page", "designed page"])
def convert(request):
    """What becomes of a fragment in the middle of an article."""
    first, last = PROSE * 2 * request.param + "Begin.", "End. " + PROSE * request.param

    # So many classes bring in the model.
    cards = "".join(f"<div class=c{n}><a href=/{n}>Story {n}</a></div>" for n in range(15))
    after = f"<div class=more>{cards}</div>" if request.param == 6 else ""

    def middle(html):
        markdown = content(
            "<title>Locks</title><nav><a href=/>Home</a></nav><main><article><h1>Locks</h1>"
            f"<p>{PROSE * 2}</p><p>{first}</p>{html}<p>{last}</p></article></main>{after}"
        ).markdown
        assert markdown.endswith(last.strip())
        return markdown.partition("Begin.")[2].partition("End. ")[0].strip("\n")

    return middle


CASES = {
    "power": ("<p>It holds 10<sup>6</sup> l of H<sub>2</sub>O.", "It holds 10⁶ l of H₂O."),
    "power by style": (
        '<p>It holds 10<span style="vertical-align:super">6</span> l, for <span '
        'style="text-decoration: line-through">$30</span> $20.',
        "It holds 10⁶ l, for ~~$30~~ $20.",
    ),
    "icons as values": (
        "<table><tr><th>Gate<th>Open<th>Lit<tr><td>Ash<td><svg aria-label=No></svg><td><svg><title>"
        "Yes</title></svg><tr><td>Elm<td><i class='fa fa-times'></i><td><i class=icon-check></i>"
        "</table>",
        "| Gate | Open | Lit |\n| --- | --- | --- |\n| Ash | No | Yes |\n| Elm | ✗ | ✓ |",
    ),
    "a countdown": ("<ol reversed><li>Ash<li>Elm</ol>", "2. Ash\n1. Elm"),
    "numbered items": ("<ol><li value=5>Ash<li>Elm</ol>", "5. Ash\n6. Elm"),
    "bare text": ("Mind the <b>gap</b>.", "Mind the **gap**."),
    "lines that a style parts": (
        "<pre data-language=python><span class=line>for v in valves:</span><span class=line>"
        "    v.close()</span></pre>",
        CODE,
    ),
    "code that a style keeps": (
        '<code class=language-python style="white-space: pre">for v in valves:\n    v.close()'
        "</code>",
        CODE,
    ),
    "warning by a theme's name": (
        '<aside class="sl-aside sl-aside--caution"><p>Deep.</aside>',
        "> **Caution**\n>\n> Deep.",
    ),
    "footnote": (
        "<p>Built in 1850<sup><a href=#f>2</a></sup>.",
        "Built in 1850[²](https://a.example/d/x#f).",
    ),
    "formula drawn twice": (
        '<p>It is <span><span><math><semantics><mi>q</mi><annotation encoding="application/x-tex">'
        r"\frac{q}{z}</annotation></semantics></math></span><i aria-hidden=true>zq</i></span>.",
        r"It is $\frac{q}{z}$.",
    ),
    "formula behind a picture": (
        r'<p>It is <span><span style="display: none"><math alttext="{\displaystyle a_1}"></math>'
        "</span><img aria-hidden=true src=a.svg></span>.",
        "It is $a_1$.",
    ),
    "formula in a script": ('<p>So <script type="math/tex">a<b</script>.', "So $a< b$."),
    "formula as text": (r'<div class="math">\[a_1 * b_2\]</div>', "$$a_1 * b_2$$"),
    "numbers in a column": (
        "<table><tr><td><pre>1\n2\n</pre><td><pre><code class=language-python>for v in valves:\n"
        "    v.close()\n</code></pre></table>",
        CODE,
    ),
    "numbers in the lines": (
        '<div class="highlight-python"><div><pre><span class=linenos>1</span>for v in valves:\n'
        "<span class=linenos>2</span>    v.close()</pre></div></div>",
        CODE,
    ),
    "a row for each line": (
        "<table class=lang-python><tr><td class=blob-num><td>for v in valves:"
        "<tr><td class=blob-num><td>    v.close()</table>",
        CODE,
    ),
    "numbers that are code": (
        '<pre class="line-numbers"><span class=mi>1</span>\n<span class=mi>2</span></pre>',
        "```\n1\n2\n```",
    ),
    "tabs": (
        "<div><ul role=tablist><li role=tab>Linux<li role=tab>Windows</ul><div role=tabpanel>"
        "<pre>apt</pre></div><div role=tabpanel hidden><pre>winget</pre></div></div>",
        "**Linux**\n\n```\napt\n```\n\n**Windows**\n\n```\nwinget\n```",
    ),
    "tabs without scripts": (
        "<div><input type=radio id=a><input type=radio id=b><div><label for=a>A</label>"
        "<label for=b>B</label></div><div><div><p>One.</div><div><p>Two.</div></div></div>",
        "**A**\n\nOne.\n\n**B**\n\nTwo.",
    ),
    "accordion": (
        "<div><h2><button aria-expanded=false aria-controls=a0>May I stay?</button></h2>"
        "<div id=a0 hidden><div>Yes, for three nights.</div></div></div>",
        "## May I stay?\n\nYes, for three nights.",
    ),
    "a tab around its panel": (
        "<div role=tablist><div role=tab aria-controls=a0><h2>Stays</h2>"
        "<div id=a0 hidden><p>Three nights.</div></div></div>",
        "## Stays\n\nThree nights.",
    ),
    "a button that only names its panel": (
        "<div><button aria-controls=a0>Stays</button><div id=a0 hidden><p>One night.</div></div>",
        "Stays\n\nOne night.",
    ),
    "answers that a style hides": (
        "<div><p>May I stay?</p><div style='display: none'>For a night.</div>"
        "<p>May I fish?</p><div style='visibility:hidden'>From the bank.</div></div>",
        "May I stay?\n\nFor a night.\n\nMay I fish?\n\nFrom the bank.",
    ),
    "thanks that wait for an answer": (
        "<p>Did it help?</p><div style='display: none'>Thank you.</div>",
        "Did it help?",
    ),
    "generated names that spell ad": (
        "<div class=css-1d8ad8q>Ash</div><div class=Faq_item__adF2E>Elm</div>"
        "<div class=ad300x250>Buy</div><div class=topAd2>Buy</div>",
        "Ash\n\nElm",
    ),
    "details": ("<details><summary>Why?</summary><p>Tides.</details>", "**Why?**\n\nTides."),
    "warning": (
        '<div class="admonition danger"><p class=admonition-title>Loss<p>It wipes.</div>',
        "> **Loss**\n>\n> It wipes.",
    ),
    "warning by colour": ("<aside class=warning>Deep.</aside>", "> **Warning**\n>\n> Deep."),
    "definitions": ("<dl><dt>Weir<dd>A low dam.</dl>", "**Weir**\n\n: A low dam."),
    "tasks": (
        "<ul><li><label><input type=checkbox checked></label> a<li><input type=checkbox> b</ul>",
        "- [x] a\n- [ ] b",
    ),
}


@pytest.mark.parametrize(("html", "markdown"), CASES.values(), ids=CASES)
def test_nothing_changes_or_is_lost(convert, html, markdown):
    assert convert(html) == markdown


def test_sections_named_like_a_frame_stay(convert):
    names = ["Comments", "Cookies", "Sharing", "Navigation"]
    html = "".join(f"<section id={n.lower()}><h2>{n}</h2><p>{n} work so.</section>" for n in names)
    assert convert(html) == "\n\n".join(f"## {name}\n\n{name} work so." for name in names)


def test_the_page_for_readers_without_scripts_is_read_if_there_is_no_other():
    page = "<body><div id=app></div><noscript>{}</noscript>"
    assert content(page.format(f"<h1>Sash</h1><p>{PROSE}")).markdown == f"# Sash\n\n{PROSE}".strip()
    assert content(page.format("Please enable JavaScript to run this app of ours.")).markdown == ""


@pytest.mark.parametrize(
    "box", ["<div role=dialog>{}</div>", "<div>{}<button>Accept</button></div>"]
)
def test_a_long_consent_dialog_is_not_the_article(box):
    consent = box.format("<p>We and our partners store identifiers on your device, to track. " * 30)
    found = content(
        f"<meta property=og:type content=article>{consent}"
        f"<div><h1>Lock closed</h1><div><p>{PROSE}</p></div></div>"
    )
    assert found.markdown == f"# Lock closed\n\n{PROSE}".strip()


@pytest.mark.parametrize(
    "logo",
    [
        "<h1><a href=/>Millpond Canal Trust</a></h1>",
        "<h1 class=logo>Millpond Canal Trust</h1>",
        "<div><h1>Millpond Canal Trust</h1></div>",
    ],
)
@pytest.mark.parametrize("tag", ["h1", "h2"])
def test_a_logo_is_not_the_title(logo, tag):
    html = f"<title>Hours | Millpond Canal Trust</title>{logo}<{tag}>Hours</{tag}><p>{PROSE}"
    assert content(html).title == "Hours"


def test_a_frame_left_open_in_noscript_does_not_swallow_the_page():
    html = f'<body><noscript><iframe src="/count"/></noscript><h1>Sash</h1><p>{PROSE}'
    assert content(html).markdown == f"# Sash\n\n{PROSE}".strip()


def test_the_place_that_a_skip_link_leads_to_is_content():
    cards = "".join(
        f"<div class=c{n}>Kettle {n}, of brass and copper, £{n}9</div>" for n in range(30)
    )
    html = (
        f"<a id=skip href=#skip-to-list>Skip</a><h1>Kettles</h1><div id=skip-to-list>{cards}</div>"
    )
    markdown = content(html).markdown
    assert markdown.count("of brass") == 30
    assert "Skip" not in markdown


@pytest.mark.parametrize(("last", "stays"), [("Tags:", False), ("£4 a night", True)])
def test_a_short_post_ends_with_its_body(last, stays):
    markdown = content(
        "<main><h1>Hello</h1><div class=entry-content><p>We are open.</div><div><p>Posted"
        f"<div class=post-date>3 May 2024</div><p>by<div class=post-author>Ann</div><p>{last}</div>"
    ).markdown
    assert markdown.endswith(last if stays else "# Hello\n\nWe are open.")
