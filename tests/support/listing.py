"""A small shop with a paged listing, in two designs."""

NAMES = [
    "Storm kettle",
    "Harbour mug",
    "Field lamp",
    "Camp stool",
    "Trail flask",
    "Rope basket",
    "Tin plate",
]
MENU = "".join(f"<li><a href=/c/{n}>Department number {n}</a></li>" for n in range(12))
PICKS = "".join(
    f"<div class=pick><h3><a href=/x/{n}>Pick {n}</a></h3>£1.00</div>" for n in range(4)
)
A_PAGE = 3


def framed(main, title="Shop"):
    return (
        f"<html lang=en-GB><title>{title}</title><nav><ul>{MENU}</ul></nav>"
        f"<div class=sidebar>{PICKS}</div><main><h1>{title}</h1>{main}</main>"
    )


def card(n, box="card", name="name", price="price"):
    stock = "<p>No longer in stock</p>" if n == 1 else "<button>Add to basket</button>"
    return (
        f"<div class={box}><img src=/i/{n}.jpg><h3 class={name}><a href=/p/{n}>{NAMES[n]}</a></h3>"
        f"<p><del>£99.00</del> <span class={price}>£{n + 10}.50</span></p>"
        f"<p>Weight: {n + 1}00</p>{stock}</div>"
    )


def detail(n, price="price", coded=True):
    code = f"<table><tr><th>UPC<td>U-10{n}</table>" * coded
    facts = f"<p class={price}>£{n + 10}.50</p><p>In stock</p><button>Add to basket</button>"
    return framed(f"{facts}{code}<a href=/p/{n}/review>Review</a>", NAMES[n])


def teasers(kind, numbers, folder="news"):
    boxes = (
        f"<div class={kind}><img src=/{n}.jpg><h3><a href=/{folder}/day-{n}>Day {n} at the lock</a>"
        f"</h3><p class={kind}-text>What the keeper saw from the upper gate on day {n}.</p></div>"
        for n in numbers
    )
    return f"<section class={kind}s>{''.join(boxes)}</section>"


def routes(**classes):
    pages = {}
    for number, first in enumerate(range(0, len(NAMES), A_PAGE), 1):
        shown = range(first, min(first + A_PAGE, len(NAMES)))
        more = f"<a rel=next href=/shop?page={number + 1}>Next</a>" * (shown[-1] < len(NAMES) - 1)
        cards = "".join(card(n, **classes) for n in shown)
        pages["/shop" + f"?page={number}" * (number > 1)] = framed(f"<div>{cards}</div>{more}")
    price = classes.get("price", "price")
    return pages | {f"/p/{n}": detail(n, price) for n in range(len(NAMES))}
