"""What a shop or a service offers stays, however its page holds it."""

import pytest

from crawl_assets.extract.content import main_content
from crawl_assets.extract.page import Page

# Enough styles for the model to judge the page.
FRAME = "".join(f"<div class=bar-{name}><a href=/{name}>{name}</a></div>" for name in "abcdefghijk")
DETAILS = (
    "It is turned from one piece of ash, and oiled twice. Wash it by hand, and dry it at once."
)
PROSE = "".join(
    f"<h2 class=ask>Why choose wood, part {n}?</h2><p class=answer>A wooden bowl keeps bread fresh "
    f"for {n} days, and it grows more handsome with use. We have made ours in one workshop for "
    "many years, from trees that fell in the valley, and no two of them are quite alike.</p>"
    for n in range(2, 10)
)


def markdown(inner, path):
    html = f"<title>Bowls</title>{FRAME}<main><h1>Bowls</h1>{inner}</main>"
    return main_content(Page(f"https://a.example/{path}", html.encode())).markdown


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


def test_a_grid_of_products_stays_beside_a_long_text_about_them():
    cards = "".join(
        f"<div class=tile><div class=name><a href=/p/{n}>Bowl {n} in ash</a></div>"
        f"<div class=cost>${n}.50</div></div>"
        for n in range(20, 36)
    )
    found = markdown(f"<div class=grid>{cards}</div><div class=about>{PROSE}</div>", "bowls")
    assert all(f"Bowl {n} in ash" in found and f"{n}.50" in found for n in range(20, 36))


def test_a_list_of_prices_stays():
    rows = "".join(
        f"<div class=row><div class=what>Repair {n}</div><div class=sum>${n}0</div></div>"
        for n in range(3, 9)
    )
    found = markdown(f"<div class=text>{PROSE}</div><div class=pricing>{rows}</div>", "repairs")
    assert all(f"Repair {n}" in found and f"${n}0" in found for n in range(3, 9))
