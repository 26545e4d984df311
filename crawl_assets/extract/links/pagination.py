"""The link to a listing's or an article's next page, found without a rule."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborNode

from crawl_assets.extract.page import Page
from crawl_assets.extract.text import lineage, node_text
from crawl_assets.web.urls import join_url, target_of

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
_MARKS = ("class", "id", "aria-label", "title", "alt")
_NUMBER = re.compile(r"[\[( ]{0,2}(?:(?:page|seite|p\.) )?(?P<number>\d{1,6})[\]).,| ]{0,2}")
_TURNS = re.compile(rf"(?P<label>{_LABEL})|{_NUMBER.pattern}$", re.IGNORECASE)
_SESSION = re.compile(r"[0-9a-f]{26,}")
_DIGITS = re.compile(r"\d{1,18}")
_TOKEN = re.compile(r"\d{1,18}|[^\W\d_]+")
_PAGE_WORD = re.compile(
    r"p|pg|pn|\w*pag[ei]\w*|seite|strona|sayfa|offset|start\w*|from|skip|index|html?|php|aspx?"
)
_PAGE_NUMBER = re.compile(r"(?:pag\w*|offset|start|[?&]p)=\d")
_OF_PAGES = re.compile(
    r"p[aá]g|seite|stron|sayfa|страниц|[页頁]|ページ|offset|start", re.IGNORECASE
)
_CURSOR = re.compile(r"cursor|after|before|token|from|since|until|max|next|continu|offset|start")
_CURRENT = re.compile(r"current|active|selected", re.IGNORECASE)
_NOT_IN_A_ROW = frozenset({"h1", "h2", "h3", "h4", "p", "title", "head"})
# The address of a next page has a number or a query. Most links are spared all else by this.
is_numbered = re.compile(r"[0-9?]").search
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
    """The same, with its element. `anchors` are the links whose href passes `is_numbered`."""
    if anchors is None:
        nodes = page.tree.css("a[href], link[rel~=next i]")
        numbered = (node for node in nodes if is_numbered(node.attributes.get("href") or ""))
        anchors = [_anchor(page, node, node_text(node, 200)) for node in numbered]
    signs: dict[str, dict[str, int]] = {}
    first: dict[str, Anchor] = {}
    for anchor, sign, worth in _signs(page, anchors):
        if anchor.url and worth and len(signs) < _MAX_CANDIDATES:
            signs.setdefault(anchor.url, {})[sign] = worth
            if anchor.url not in first or first[anchor.url].node.tag == "link":
                first[anchor.url] = anchor
    worths = ((url, sum(own.values())) for url, own in signs.items())
    likely = ((url, n) for url, n in worths if n > 0 and not _is_titled(first[url]))
    scores = Counter({url: n + fit for url, n in likely if (fit := _fit(page.url, url))})
    return next((first[url] for url, score in scores.most_common(1) if score >= _ENOUGH), None)


@lru_cache(maxsize=2**12)
def _sign_in(text: str) -> tuple[str, int]:
    """What a link's text is, and its worth. For a number, the number."""
    turns = _TURNS.match(text)
    if text in _ARROWS:
        return "arrow", _ARROW
    if turns and turns["number"]:
        return "number", int(turns["number"])
    if _OTHER_STEP.search(text):
        return "label", -_ENOUGH
    return ("label", _LABELLED) if turns and len(text.split()) <= 5 else ("", 0)


def is_pager_text(text: str) -> bool:
    return len(text) <= MAX_LABEL_CHARS and _sign_in(text)[1] > 0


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
    is_marked = b"next" in page.body or b"Next" in page.body
    for anchor in anchors:
        if len(anchor.text) > MAX_LABEL_CHARS:
            continue
        sign, worth = _sign_in(anchor.text)
        if sign == "number":
            if worth > 1 and _is_after_current(page, anchor, worth):
                yield anchor, sign, _COUNTED
        elif sign:
            yield anchor, sign, worth
        if is_marked and "next" in (anchor.node.attributes.get("rel") or "").lower().split():
            yield anchor, "rel", _DECLARED
        elif is_marked and _is_classed(anchor.node):
            yield anchor, "class", _CLASSED


def _is_titled(anchor: Anchor) -> bool:
    """Whether it leads to something with a title of its own, as a chapter or a post has."""
    title = (anchor.node.attributes.get("title") or "").strip()
    if not title or _sign_in(anchor.text)[0] == "number" or _TURNS.match(title):
        return False
    return title not in _ARROWS and not _OF_PAGES.search(f"{title} {target_of(anchor.url)}")


def _is_classed(link: LexborNode) -> bool:
    """Whether the link, its box or its icon is named next."""
    box = link.parent
    for node in (link, box, link.child):
        attributes = node.attributes if node is not None and node.is_element_node else {}
        if attributes and any("next" in (attributes.get(name) or "").lower() for name in _MARKS):
            return box is None or node is not box or len(box.css("a")) == 1
    return False


def _is_after_current(page: Page, anchor: Anchor, number: int) -> bool:
    """Whether the number before it in its row stands for this page."""
    for node in islice(lineage(anchor.node), 4):
        before = node.prev
        for _ in range(6):
            if before is None or before.tag in _NOT_IN_A_ROW:
                break
            if numbers := _DIGITS.findall(node_text(before, 20)[-30:]):
                return int(numbers[-1]) == number - 1 and _is_current(page, before)
            before = before.prev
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
