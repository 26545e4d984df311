"""Open a page's tabs and accordions, and put each label before the text that it shows."""

from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.content.hints import UNFOLDED
from crawl_assets.extract.content.outline import HEADINGS
from crawl_assets.extract.text import element_beside, lineage

MAX_CONTROLS = 2000
_REACH = 12  # elements between a tab and a panel inside it
_LONGEST_QUESTION = 200
_HIDDEN = "div:is([hidden], [style*=display][style*=none], [style*=visibility])"
_TABS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], [data-toggle=pill]"
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "href")
_TITLES = HEADINGS | {"dt", "summary", "th"}


def unfold(tree: LexborHTMLParser, body: LexborNode) -> None:
    folds = _Folds(tree, body)
    folds.open_tabs()
    folds.open_radio_tabs()
    folds.open_accordions()
    folds.open_answers()


class _Folds:
    def __init__(self, tree: LexborHTMLParser, body: LexborNode) -> None:
        self._tree, self._body = tree, body

    @cached_property
    def _by_id(self) -> dict[str | None, LexborNode]:
        return {node.id: node for node in reversed(self._body.css("[id]"))}

    def _target(self, control: LexborNode) -> LexborNode | None:
        attributes = control.attributes
        names = (value.removeprefix("#") for name in _TARGETS if (value := attributes.get(name)))
        return next(filter(None, map(self._by_id.get, names)), None)

    def open_tabs(self) -> None:
        sets: dict[LexborNode, dict[int, LexborNode]] = {}
        for tab in self._body.css(_TABS)[:MAX_CONTROLS]:
            strip = tab.parent
            if strip and strip.tag == "li":
                strip = strip.parent
            if strip:
                sets.setdefault(strip, {})[tab.mem_id] = tab
        for strip, members in sets.items():
            tabs = list(members.values())
            panels = [self._target(tab) for tab in tabs]
            if not any(panels) and len(in_order := _panels_after(strip)) == len(tabs):
                panels = list(in_order)
            for tab, panel in zip(tabs, panels, strict=True):
                if panel and _holds(tab, panel):  # it is its own label
                    _show(panel)
                elif panel and panel != strip:
                    self._label(panel, tab)

    def open_radio_tabs(self) -> None:
        """Tabs made without scripts: a row of labels, and then as many panels."""
        rows = (label.parent for label in self._body.css("label[for] + label[for]")[:MAX_CONTROLS])
        for row in filter(None, dict.fromkeys(rows)):
            labels = [child for child in row.iter() if child.tag == "label"]
            after = element_beside(labels[-1]) or element_beside(row)
            if after is None or not (row.parent and row.parent.css_first("input[type=radio]")):
                continue
            for panels in (_elements(after), [n for n in _elements(row) if n.tag == after.tag]):
                if len(panels) == len(labels) and all(p.tag in ("div", "section") for p in panels):
                    for label, panel in zip(labels, panels, strict=True):
                        self._label(panel, label)
                    break

    def _label(self, panel: LexborNode, control: LexborNode) -> None:
        words = " ".join(control.text().split())
        control.decompose(recursive=False)
        _show(panel)
        if words and (first := panel.first_child) and not panel.text().lstrip().startswith(words):
            line, bold = self._tree.create_node("p"), self._tree.create_node("b")
            bold.insert_child(words)
            line.insert_child(bold)
            first.insert_before(line)

    def open_accordions(self) -> None:
        for node in self._body.css("[hidden]"):
            # A page that is streamed in parts hides each, as S:0, until a script has placed it.
            if node.attributes["hidden"] == "until-found" or (node.id or "").startswith("S:"):
                _show(node)
        for control in self._body.css("button, [aria-expanded=false]")[:MAX_CONTROLS]:
            attributes, parent = control.attributes, control.parent
            if parent is None or attributes.get("aria-haspopup") not in (None, "false"):
                continue
            is_title = parent.tag in _TITLES and control.text().strip() == parent.text().strip()
            names = f"{attributes.get('class')} {attributes.get('data-toggle')}".lower()
            is_fold = any(word in names for word in ("accordion", "collaps", "faq", "question"))
            if "aria-controls" in attributes and (target := self._target(control)):
                is_fold = is_fold or "hidden" in target.attrs
            if not (is_title or is_fold or "aria-expanded" in attributes):
                continue
            panel = self._target(control) or element_beside(control) or element_beside(parent)
            if panel and is_text(panel):
                _show(panel)
            elif not is_title:
                continue
            if control.tag == "button":
                control.insert_after(" ")
                control.unwrap()

    def open_answers(self) -> None:
        """Text hidden under each of several questions. Under a lone one, it thanks for feedback."""
        answers = list(filter(_follows_question, self._body.css(_HIDDEN)[:MAX_CONTROLS]))
        if len(answers) > 1:
            for panel in filter(is_text, answers):
                _show(panel)


def _follows_question(panel: LexborNode) -> bool:
    before = element_beside(panel, "prev")
    asked = before.text(strip=True) if before else ""
    return len(asked) < _LONGEST_QUESTION and asked.endswith(("?", "？"))


def _elements(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def _holds(outer: LexborNode, inner: LexborNode) -> bool:
    return any(node.mem_id == outer.mem_id for node in islice(lineage(inner), _REACH))


def _panels_after(strip: LexborNode) -> list[LexborNode]:
    for around in islice(lineage(strip.parent), 3):
        if (first := around.css_first("[role=tabpanel]")) and first.parent:
            siblings = _elements(first.parent)
            return [node for node in siblings if node.attributes.get("role") == "tabpanel"]
    return []


def is_text(panel: LexborNode) -> bool:
    """As against a menu or a form, which buttons open too."""
    if panel.tag in ("nav", "button") or panel.css_first("nav, input, select, [role=menu]"):
        return False
    size = len(panel.text(strip=True))
    return size > 2 * sum(len(link.text(strip=True)) for link in panel.css("a")[:100])


def _show(panel: LexborNode) -> None:
    panel.attrs[UNFOLDED] = "true"
