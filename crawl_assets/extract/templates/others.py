"""The parts of a product's page that are about other products."""

import re
from itertools import islice
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode

from crawl_assets.extract.templates.nearby import Line, ancestors, hints
from crawl_assets.extract.templates.stock_words import is_buy
from crawl_assets.extract.templates.view import View, is_teaser
from crawl_assets.extract.text import element_beside, node_text
from crawl_assets.web.urls import join_url

MAX_CARD_CHARACTERS = 400
MAX_CARD_ELEMENTS = 200
MAX_CARD_LINKS = 20

_DIGIT = re.compile(r"\d")
_BUTTON_HINT = re.compile(r"\b(?:btn|button|buy)\b")
_SHELF_HINT = re.compile(
    r"\b(?:carousel|swiper|slick|tiles?|product ?card|bundles?|add ?ons?|suggest\w*|recomm\w*"
    r"|similar\w*|alternatives?|complementary)\b"
)
_SHELF_TITLE = re.compile(
    r"\b(?:(?:also|may|might) (?:like|love|need|bought|viewed|consider)|bought together"
    r"|(?:related|similar|recommended|other|more) (?:products|items|models)|recently viewed"
    r"|recommended for you|complete (?:the|your) \w+|(?:pairs?|goes) well with|best ?sellers"
    r"|zusammen gekauft|kauften auch|auch gefallen|ähnliche (?:produkte|artikel)"
    r"|achetés ensemble|aimerez aussi|(?:produits|articles) similaires"
    r"|comprados juntos|produc?tos relacionados|comprati insieme|prodotti correlati"
    r"|gerelateerde producten|podobne produkty|похожие товары)\b",
    re.I,
)


def shelf_under(line: Line) -> LexborNode | None:
    """The section that the line opens, if it is a title such as "You may also like"."""
    if len(line.text) > 60 or not _SHELF_TITLE.search(line.text):
        return None
    around = list(ancestors(line.parent, 6))
    if any(node.tag in ("a", "button", "li") for node in around[:3]):
        return None  # it leads to the section
    least = len(line.text) + 10
    return next((node for node in around if len(node_text(node, MAX_CARD_ELEMENTS)) > least), None)


def signs_of_another(view: View, node: LexborNode, shelves: set[int]) -> int:
    """How many things say that the node describes another product. None is proof by itself."""
    branch = list(islice(view.branch(node), 12))
    is_named = any(_SHELF_HINT.search(hints(around)) for around in branch)
    is_titled = any(around.mem_id in shelves for around in ancestors(node))
    return is_named + is_titled + _is_linked(view, branch[:8])


def _is_linked(view: View, branch: list[LexborNode]) -> bool:
    """Whether it is in a link to another page, or beside a picture and a name that lead to one."""
    box = None
    for around in branch:
        text = node_text(around, MAX_CARD_ELEMENTS)
        if len(text) > MAX_CARD_CHARACTERS:
            break
        if around.tag == "a" and _leads_away(view, around):
            return not (is_buy(text) or _BUTTON_HINT.search(hints(around)))
        box = around
    links = box.css("a[href]")[:MAX_CARD_LINKS] if box else []
    named = {_card_link(link) for link in links if link.text().strip()}
    return any(
        _card_link(link) in named and link.css_first("img") and _leads_away(view, link)
        for link in links
    )


def _leads_away(view: View, link: LexborNode) -> bool:
    url = (href := _card_link(link)) and join_url(view.base_url, href)
    return bool(url and urlsplit(url).path != view.url.path)


def is_in_card(view: View, node: LexborNode) -> bool:
    """Whether the node is in one of a row of like boxes, each of which links to a product."""
    for around in islice(view.branch(node), 8):
        link = _card_link(around)
        if link is None:
            continue
        if is_teaser(around):  # which may be the only one
            return True
        kind = (around.tag, hints(around).split()[:1])
        for neighbour in (element_beside(around, "next"), element_beside(around, "prev")):
            if neighbour is None or (neighbour.tag, hints(neighbour).split()[:1]) != kind:
                continue
            is_like = _outline(neighbour) == _outline(around) and _DIGIT.search(neighbour.text())
            if is_like and _card_link(neighbour) not in (None, link):
                return True
    return False


def _card_link(node: LexborNode) -> str | None:
    link = node if node.tag == "a" else node.css_first("a[href]")
    href = (link.attributes.get("href") or "") if link else ""
    return href if href and not href.startswith(("#", "javascript:")) else None


def _outline(node: LexborNode) -> list[str | None]:
    return [child.tag for child in islice(node.iter(), 2)]
