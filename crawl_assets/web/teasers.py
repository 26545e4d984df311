"""Cards of other pages inside a page's own article, such as related or recently viewed products.

They change with those pages and with the visitor's path. A listing's cards are its content.
"""

from selectolax.lexbor import LexborHTMLParser, LexborNode

_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_HEADLINE = f":is({', '.join(_HEADINGS)}) > a[href]"
LONGEST_CARD = 200  # characters, without spaces
SHORTEST_OWN_TEXT = 200
# More than a shelf or two of them make a listing, whatever stands above it.
MOST_CARDS = 16


def _size(node: LexborNode) -> int:
    return sum(map(len, node.text().split()))


def _is_card(node: LexborNode) -> bool:
    """A picture and a headline that lead to the same other page, and few words."""
    link = node.css_first(_HEADLINE)
    target = link.attributes["href"] if link else None
    if not target or "#" in target or node.css_first("h1") or _size(node) > LONGEST_CARD:
        return False
    return any(a.attributes["href"] == target and a.css_first("img") for a in node.css("a[href]"))


def _heading_before(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before and not before.is_element_node and not (before.text_content or "").strip():
        before = before.prev
    if before and before.is_element_node:
        heading = before.css_first(", ".join(_HEADINGS))
        if heading and _size(heading) == _size(before):
            return before
    return None


def remove_teasers(tree: LexborHTMLParser) -> None:
    """With their heading. Under no heading of their own, they are what the page is there for."""
    articles = tree.tags("article")
    if len(articles) < 2 or not (own := next((a for a in articles if a.css_first("h1")), None)):
        return
    cards = [node for node in own.css("article") if _is_card(node)]
    if not 0 < len(cards) <= MOST_CARDS or _size(own) - sum(map(_size, cards)) < SHORTEST_OWN_TEXT:
        return
    held: dict[int, int] = {}  # by an element, the text of the cards in it
    for card in cards:
        node, size = card, _size(card)
        while node.mem_id != own.mem_id and node.parent:
            held[node.mem_id] = held.get(node.mem_id, 0) + size
            node = node.parent
    found: dict[int, LexborNode] = {}
    for box in cards:
        while box.parent and held.get(box.parent.mem_id) == _size(box.parent):
            box = box.parent
        if heading := _heading_before(box):
            found |= {box.mem_id: box, heading.mem_id: heading}
    for node in found.values():
        node.decompose(recursive=False)
