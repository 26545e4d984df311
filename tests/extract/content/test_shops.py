"""What a shop or a service offers stays, however its page holds it."""

import pytest

from crawl_assets.extract.content.main import Content
from crawl_assets.extract.page import Page

# Enough styles for the model to judge the page.
FRAME = "".join(f"<div class=bar-{name}><a href=/{name}>{name}</a></div>" for name in "abcdefghijk")
DETAILS = (
    "It is turned from one piece of ash, and oiled twice. Wash it by hand, and dry it at once."
)
CARDS = "".join(
    f"<div class=tile><div class=name><a href=/p/{n}>Bowl {n} in ash</a></div>"
    f"<div class=cost>${n}.50</div></div>"
    for n in range(20, 36)
)
PROSE = "".join(
    f"<h2 class=ask>Why choose wood, part {n}?</h2><p class=answer>A wooden bowl keeps bread fresh "
    f"for {n} days, and it grows more handsome with use. We have made ours in one workshop for "
    "many years, from trees that fell in the valley, and no two of them are quite alike.</p>"
    for n in range(2, 10)
)


def markdown(inner, path, css=None):
    html = f"<title>Bowls</title>{FRAME}<main><h1>Bowls</h1>{inner}</main>"
    return Content(Page(f"https://a.example/{path}", html.encode()), css).markdown


@pytest.mark.parametrize(
    "dialog",
    [
        "<div role=dialog><aside><header><h5>{}</h5></header><p>{}</p></aside></div>",
        "<dialog><h2>{}</h2><div class=popup-body><p>{}</p></div></dialog>",
        "<div class=info-modal hidden><h2 class=modal-title>{}</h2><p class=modal-text>{}</div>",
    ],
)
@pytest.mark.parametrize(
    ("heading", "stays"), [("Description", True), ("Product details", True), ("Join us", False)]
)
def test_a_products_details_in_a_dialog_stay_and_other_dialogs_go(dialog, heading, stays):
    intro = "<p class=lead>A wide, low bowl for fruit or bread, which suits any kitchen table.</p>"
    inner = f"<p class=price>$40</p>{intro}{dialog.format(heading, DETAILS[:80])}{PROSE}"
    found = markdown(inner, "products/bowl")
    assert (heading in found, DETAILS[:80] in found) == (stays, stays)


def test_what_is_hidden_in_or_beside_such_a_dialog_stays_out():
    dialogs = (
        "<div class=modals><div class=info-modal><h2>Description</h2>"
        f"<p>{DETAILS}</p><p class=sr-only>Something went wrong</p></div>"
        "<div role=dialog><p>Your session is about to expire</p></div>"
        "<div class=age-modal><p>You must be of legal age</p></div></div>"
    )
    found = markdown(dialogs + PROSE, "products/bowl")
    assert DETAILS in found
    assert not any(words in found for words in ("went wrong", "expire", "legal age"))
    assert markdown(dialogs + PROSE, "products/bowl", ".info-modal p").count("wooden bowl") == 0


def test_quick_views_of_other_products_stay_out():
    view = f"<div role=dialog><h3>Description</h3><p>{DETAILS}</p></div>"
    assert DETAILS not in markdown(PROSE + view * 3, "products/bowl")


def test_a_grid_under_a_product_is_no_part_of_it():
    declared = '<script type="application/ld+json">{"@type": "Product"}</script>'
    inner = f"{declared}<p>{DETAILS * 7}</p><section class=related-products>{CARDS}</section>"
    assert "Bowl 20" not in markdown(inner, "products/bowl")


def test_a_grid_of_products_stays_beside_a_long_text_about_them():
    found = markdown(f"<div class=grid>{CARDS}</div><div class=about>{PROSE}</div>", "bowls")
    assert all(f"Bowl {n} in ash" in found and f"{n}.50" in found for n in range(20, 36))


def test_a_list_of_prices_stays():
    rows = "".join(
        f"<div class=row><div class=what>Repair {n}</div><div class=sum>${n}0</div></div>"
        for n in range(3, 9)
    )
    found = markdown(f"<div class=text>{PROSE}</div><div class=pricing>{rows}</div>", "repairs")
    assert all(f"Repair {n}" in found and f"${n}0" in found for n in range(3, 9))


@pytest.mark.parametrize("count", [2, 16], ids=["by rules", "by the model"])
@pytest.mark.parametrize(
    ("control", "rest"),
    [
        ("<span class='btn disabled'>Add to basket</span>", ""),
        ("<p><a href=/cart>Add to cart</a></p>", ""),
        ("<span class='btn disabled'>Sold out</span>", "\n\nSold out"),
    ],
)
def test_a_list_of_cards_is_headings_with_their_facts_and_no_buttons(count, control, rest):
    cards = "".join(
        f"<li><div><a href=/{n}><img src=/{n}.jpg alt=Ash></a></div><h3>Bowl {n}</h3>"
        f"<div><p>${n}.50</p>{control}</div>"
        for n in range(count)
    )
    intro = f"<p>{DETAILS * (count // 2)}</p>"
    found = markdown(f"{intro}<div><label>Sort by</label></div><ol>{cards}</ol>", "bowls")
    picture = "[![Ash](https://a.example/0.jpg)](https://a.example/0)"
    assert f"once.\n\n### Bowl 0\n\n{picture}\n\n$0.50{rest}\n\n### Bowl 1\n" in found


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Add to basket</p>", "Add to basket"),
        ("<ol><li>Pick a bowl<li><a href=/b>Add to basket</a><li>Pay</ol>", "3. Pay"),
        ("<table><tr><th>Shop<th>Cost<tr><td><a href=/b>Buy now</a><td>$4</table>", ") | $4 |"),
    ],
)
def test_a_sentence_step_or_cell_that_names_a_button_stays(html, expected):
    assert expected in markdown(f"<p>{DETAILS}</p>{html}<p>{DETAILS}</p>", "help")
