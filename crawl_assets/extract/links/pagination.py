"""The link to a listing's or an article's next page, found without a rule."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborNode

from crawl_assets.extract.page import Page
from crawl_assets.extract.text import node_text
from crawl_assets.web.urls import join_url

_NEXT = (
    r"next|older|more results|(?:load|show|see|view) more\b|weiter|nächste|naechste|ältere|vor\b"
    r"|vorwärts|mehr laden|suivant|page suivante|plus ancien|siguiente|página siguiente|próxim"
    r"|proxim|seguinte|següent|successiv|pagina successiva|prossim|avanti|volgende|nästa|næste"
    r"|neste|seuraava|następn|dalej|starsze|další|ďalš|naslednj|sljede|slede|következő|următo"
    r"|pagina următoare|înainte|sonraki|ileri|επόμεν|след|далее|дальше|впер[её]д|наступн|далі"
    r"|напред|kitas|nākam|järgmi|berikutnya|selanjutnya|trang sau|tiếp|ถัดไป|หน้าถัดไป|अगल"
    r"|التالي|الصفحة التالية|بعدی|صفحه بعد|הבא|לעמוד הבא|下一?[页頁]|后一?页|次|다음"
)
_LABEL = rf"\W*(?:(?:go )?to (?:the )?)?(?:{_NEXT})"
_OTHER_STEP = re.compile(
    r"\b(?:day|week|month|year|tag|woche|monat|jahr|jour|semaine|mois|mes|mese|semana|article|post"
    r"|story|chapter|topic|thread|product|image|photo|artikel|beitrag|lesen)\b|記事|weiterlesen",
    re.IGNORECASE,
)
_BACKWARDS = re.compile(r"prev|^[<«‹←]", re.IGNORECASE)
DATED = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d(?:[-/_]\d\d?|[01]\d[0-3]\d)(?:[-/_]\d\d?)?/?(?:\.\w+)?(?:$|&)"
    r"|[?&](?:month|week|day|date)=",
    re.IGNORECASE,
)
_ARROWS = frozenset([*">›»→⟩〉＞▶►▸❯⇒➔➜", ">>", "->", "-->"])
_MARKED = ", ".join(
    f"[{name}*=next i]" for name in ("rel", "class", "id", "aria-label", "title", "alt")
)
_NUMBER = re.compile(r"\W{0,2}(?:(?:page|seite|p\.) )?(?P<number>\d{1,6})\W{0,2}")
_TURNS = re.compile(rf"(?P<label>{_LABEL})|{_NUMBER.pattern}$", re.IGNORECASE)
_SESSION = re.compile(r"[0-9a-f]{26,}")
_DIGITS = re.compile(r"\d{1,18}")
_TOKEN = re.compile(r"\d{1,18}|[^\W\d_]+")
_PAGE_WORD = re.compile(
    r"p|pg|pn|\w*pag[ei]\w*|seite|strona|sayfa|offset|start\w*|from|skip|index|html?|php|aspx?"
)
_PAGE_NUMBER = re.compile(r"(?:pag\w*|offset|start|[?&]p)=\d")
_CURSOR = re.compile(r"cursor|after|before|token|from|since|until|max|next|continu|offset|start")
_CURRENT = re.compile(r"current|active|selected", re.IGNORECASE)
MAX_LABEL_CHARS = 40
# What each sign is worth. A link needs ENOUGH: a label or a mark, and an address that fits.
_DECLARED, _LABELLED, _COUNTED, _CLASSED, _ARROW = 3, 3, 3, 2, 1
_FOLLOWS, _MAY_FOLLOW, _ENOUGH = 3, 1, 4
_MAX_CANDIDATES = 200


class Anchor(NamedTuple):
    node: LexborNode
    url: str
    text: str


def next_page(page: Page) -> str | None:
    """The address of the page's next page. The next chapter or article is not one."""
    found = next_link(page)
    return found.url if found else None


def next_link(page: Page, anchors: Sequence[Anchor] | None = None) -> Anchor | None:
    """The same, with its element. `anchors` are the links that pass `may_turn_page`."""
    if anchors is None:
        texts = ((node, node_text(node, 200)) for node in page.tree.css("a[href]"))
        anchors = [_anchor(page, node, text) for node, text in texts if may_turn_page(text)]
    signs: dict[str, dict[str, int]] = {}
    first: dict[str, Anchor] = {}
    for anchor, sign, worth in _signs(page, anchors):
        if anchor.url and len(signs) < _MAX_CANDIDATES:
            signs.setdefault(anchor.url, {})[sign] = worth
            if anchor.url not in first or first[anchor.url].node.tag == "link":
                first[anchor.url] = anchor
    scores = Counter(
        {url: sum(own.values()) + fit for url, own in signs.items() if (fit := _fit(page.url, url))}
    )
    return next((first[url] for url, score in scores.most_common(1) if score >= _ENOUGH), None)


@lru_cache(maxsize=2**14)
def may_turn_page(text: str) -> bool:
    """Whether a link's text is a label, an arrow or a page's number."""
    return len(text) <= MAX_LABEL_CHARS and (text in _ARROWS or _TURNS.match(text) is not None)


def is_called_previous(anchor: Anchor) -> bool:
    """A blog may count its pages backwards in time, and so call its later pages previous."""
    node = anchor.node
    if "next" in (node.attributes.get("rel") or "") or node.parent is None:
        return False
    names = [one.attributes.get("class") or "" for one in (node, node.parent)]
    return "next" not in "".join(names) and any(map(_BACKWARDS.search, [anchor.text, *names]))


def _anchor(page: Page, node: LexborNode, text: str = "") -> Anchor:
    href = (node.attributes.get("href") or "").partition("#")[0].strip()
    return Anchor(node, (href and join_url(page.base_url, page.as_sent(href))) or "", text)


def _signs(page: Page, anchors: Sequence[Anchor]) -> Iterator[tuple[Anchor, str, int]]:
    numbered = []
    for anchor in anchors:
        if anchor.text in _ARROWS:
            yield anchor, "arrow", _ARROW
        elif (turns := _TURNS.match(anchor.text)) and turns["number"]:
            numbered.append((anchor, int(turns["number"])))
        elif _OTHER_STEP.search(anchor.text):
            yield anchor, "label", -_ENOUGH
        elif turns and len(anchor.text.split()) <= 5:
            yield anchor, "label", _LABELLED
    for anchor, number in numbered[:_MAX_CANDIDATES]:
        if number > 1 and _fit(page.url, anchor.url) and _is_after_current(page, anchor, number):
            yield anchor, "number", _COUNTED
    if b"next" not in page.body and b"Next" not in page.body:
        return
    for node in page.tree.css(_MARKED)[:_MAX_CANDIDATES]:
        if "next" in (node.attributes.get("rel") or "").lower().split():
            yield _anchor(page, node), "rel", _DECLARED
        elif link := _link_at(node):
            yield _anchor(page, link), "class", _CLASSED


def _link_at(node: LexborNode) -> LexborNode | None:
    """The link that an element is, is the icon of, or is the box of."""
    for one in (node, node.parent):
        if one is not None and one.tag == "a":
            return one
    inside = node.css("a[href]")
    return inside[0] if len(inside) == 1 else None


def _is_after_current(page: Page, anchor: Anchor, number: int) -> bool:
    """Whether the number before it in its row stands for this page."""
    node: LexborNode | None = anchor.node
    for _ in range(4):
        if node is None:
            break
        before = node.prev
        for _ in range(6):
            if before is None:
                break
            if numbers := _DIGITS.findall(node_text(before, 20)[-30:]):
                return int(numbers[-1]) == number - 1 and _is_current(page, before)
            before = before.prev
        node = node.parent
    return False


def _is_current(page: Page, node: LexborNode) -> bool:
    links = [] if node.tag in ("-text", "-comment") else node.css("a[href]")
    if not links or _anchor(page, links[-1]).url in ("", page.url):
        return True
    marks = (f"{one.attributes.get('class')} {list(one.attributes)}" for one in (node, links[-1]))
    return any(map(_CURRENT.search, marks))


def _fit(here: str, there: str) -> int:
    """How well an address suits the page after this one. 0 if it cannot be that."""
    try:
        old, new = urlsplit(here), urlsplit(there)
    except ValueError:
        return 0
    if (old.hostname or "").removeprefix("www.") != (new.hostname or "").removeprefix("www."):
        return 0
    targets = (unquote(f"{url.path}?{url.query}").lower() for url in (old, new))
    before, after = (Counter(_TOKEN.findall(_SESSION.sub("", target))) for target in targets)
    lost, gained = list(before - after), list(after - before)
    if not gained:
        return 0
    was, now = ([int(word) for word in words if word.isdecimal()] for words in (lost, gained))
    words = [word for word in gained if not word.isdecimal()]
    names_page = any(map(_PAGE_WORD.fullmatch, words))
    if DATED.search(there) and not (names_page or _PAGE_NUMBER.search(there)):
        return 0  # a calendar
    if len(now) == 1 and len(lost) == len(was) <= 1 and (not words or names_page) and now > was:
        return _FOLLOWS
    if old.path.rstrip("/") == new.path.rstrip("/"):
        return _MAY_FOLLOW if now or _CURSOR.search(new.query.lower()) else 0
    return _MAY_FOLLOW if now and (names_page or not words or len(lost) == len(was)) else 0
