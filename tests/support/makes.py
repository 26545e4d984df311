"""Small sites in the markup of several makes, each with the same records over three pages."""

from tests.support.listing import NAMES

PROSE = "The water stood a metre above the quay on Friday, and the ferry stayed in port. "
TOWNS = ["Leeds", "York", "Hull"]
FRAME = "<div class=top>Orders placed before noon leave our yard by the river on the same day</div>"


def page(main, title="Shop"):
    return f"<html lang=en-GB><title>{title}</title>{FRAME * 3}<div><h1>{title}</h1>{main}</div>"


def site(card, detail=None, box="<div>{}</div>"):
    """The last page holds one record."""
    pages = {}
    for number, first in enumerate(range(0, len(NAMES), 3), 1):
        cards = "".join(card(n, NAMES[n]) for n in range(len(NAMES))[first : first + 3])
        more = f"<a href=/list?page={number + 1}>Next</a>" * (number < 3)
        pages["/list" + f"?page={number}" * (number > 1)] = page(box.format(cards) + more)
    return pages | {f"/p/{n}": page(detail(n), name) for n, name in enumerate(NAMES) if detail}


def sale_card(n, name):
    old = "<span class=regular-price>£99.00</span> <span>-20%</span>" * (n == 1)
    return f"""<article class=product-miniature><img src=/{n}.jpg><h2><a href=/p/{n}>{name}</a></h2>
        <div class=product-price-and-shipping>{old} <span class=price>£1{n}.50</span></div>
        {"<p>Sold out" * (n == 1)}</article>"""


def taxed_card(n, name):
    return f"""<div class=product-thumb><img src=/{n}.jpg><h4><a href=/p/{n}>{name}</a></h4>
        <p class=price>£1{n}.50 <span class=price-tax>Ex Tax: £{n + 1}.00</span></p></div>"""


def linked_card(n, name):
    return f"""<a href=/p/{n} class="group block"><img src=/{n}.jpg><p class=mt-4>{name}</p>
        <p class=mt-1><span>£</span>1{n}<sup>50</sup></p></a>"""


def bare_row(n, name):
    return f"<tr><td><img src=/{n}.jpg><td><a href=/p/{n}><b>{name}</b></a><td>£1{n}.50"


def facts(n):
    return f"""<table><tr><td>Price<td>£1{n}.50<tr><td>EAN<td>400638133393{n}
        <tr><th>In stock<td>{"No" if n == 1 else "Yes"}</table>"""


def teaser(n, name):
    return f"""<div class={"blurb" if n else "lead"}><h2>{name}</h2><p class=date>{n + 1} May 2024
        <p class=excerpt>{PROSE[n:] * 6}</p><a href=/p/{n}>Read more</a></div>"""


def post(n):
    return f"<p class=byline>By Ann Lee, {n + 1} May 2024</p><p>{PROSE * 6}</p>"


def vacancy(n, name):
    return f"""<div class=card><h2><a href=/p/{n}>{name}</a></h2><p class=town>{TOWNS[n % 3]}
        <p class=salary>£3{n},000<p class=days>{n + 2} days
        <p><a href=mailto:j{n}@a.example>Write</a>
        <p>By Ann Lee on <time datetime=2024-05-0{n + 1}>{n + 1} May</time></div>"""
