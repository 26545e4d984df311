"""Who wrote an article: from its markup, its byline, or its meta tags."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates.bylines import LABEL, LEAD_IN, is_personal, names_in
from crawl_assets.extract.templates.nearby import Line, ancestors, hints
from crawl_assets.extract.templates.view import View
from crawl_assets.extract.text import node_text

BYLINE_LINES = 14
MAX_ELEMENTS = 25

_CITATION_TAGS = ("citation_author", "parsely-author", "sailthru.author", "dcterms.creator")
_TAGS = (
    "author", "article:author", "og:article:author", "article:author_name", "dc.creator", "byl",
    "og:author", "authors", "cxenseparse:author", "dc.author", "creator",
)  # fmt: skip
_NAMED = (
    ":is([rel~=author], [itemprop~=author], [class*=author i], "
    "[class*=autor i], [class*=byline i], "
    '[class*=auteur i], [class*=writer i], [class*="posted-by"], '
    "[class*=verfasser i], [id*=author i], "
    '[class*=createdby i], a[href*="/author/"], a[href*="/autor/"], a[href*="/autoren/"], '
    'a[href*="/authors/"], a[href*="/auteur/"], .username, '
    "[data-testid*=author i]):not(meta, link, "
    "body, img, input, svg)"
)
_NAME_INSIDE = ":is([itemprop=name], .fn, [class*=name i], [rel~=author])"
_NOT_A_WRITER = re.compile(
    r"photo|foto|image|\bimg|caption|credit|copyright|quote|testimonial|avatar|authori[sz]|reply"
    r"|tweet|\bbio\b|description|\brole|\bjob|position|social|twitter|label|prefix|follow"
)
_LED_IN = re.compile(
    rf"(?:^|[|•·/,–—-] ?|(?<=\d) |Uhr |[ap]m )(?:{LEAD_IN} |{LABEL} ?)(?=\S)", re.IGNORECASE
)
_ONLY_LABEL = re.compile(rf"(?:{LABEL}|by|von|author|autor(?:in)?|written by)$", re.I)
_SIGNED = re.compile(rf"[(\[]?(?:(?:{LABEL}) ?|{LEAD_IN} |autor(?:in|en)? )(?=\S)", re.I)


# The closing lines of WordPress's classic themes.
_FILED = re.compile(
    r"— (\S[^—]{1,30}) @ \d|(?:was posted on|wurde am) .{0,60}\d (?:by|von) (.{2,40})"
)


def read_authors(view: View, things: list[Thing]) -> Found | None:
    fallback = None
    for found in _candidates(view, things):
        names = [name for name in found.value if not view.is_site(name)]
        # A login or a company in the head often stands where the byline names the writer.
        is_doubtful = found.source != "structure" and not any(map(is_personal, names))
        if names and not is_doubtful:
            return found._replace(value=names)
        if found.value and (fallback is None or (names and view.is_site(fallback.value[0]))):
            fallback = found
    return fallback or _account(view)


def _account(view: View) -> Found | None:
    """A site's own account, where the page shows it as the author and names nobody else."""
    for node in view.tree.css(_NAMED)[:MAX_ELEMENTS]:
        text = node_text(node, 10)
        if re.fullmatch(r"admin\w*|webmaster", text, re.I) and not view.is_aside(node):
            return Found([text], "structure", text)
    return None


def _candidates(view: View, things: list[Thing]) -> Iterator[Found]:
    for thing in things:
        yield from _declared(
            view.structured_data.texts(thing, "author") or view.texts([thing], "creator")
        )
    for tag in _CITATION_TAGS:
        yield from _declared(view.structured_data.meta(tag))
    tagged = [found for tag in _TAGS for found in _declared(view.structured_data.meta(tag))]
    for shown in chain(_from_lines(view), _from_elements(view)):
        # The tag has the cleaner spelling when both name the same person.
        yield from (
            found for found in tagged if found.value[0] in shown.raw and len(shown.value) == 1
        )
        yield shown
    yield from tagged
    for number in "12":
        if re.match(
            "written by|(?:verfasst|geschrieben) von", view.meta(f"twitter:label{number}"), re.I
        ):
            yield from _declared(view.structured_data.meta(f"twitter:data{number}"))
    for line in view.lines_after(200):
        if len(line.text) < 120 and (signed := _SIGNED.match(line.text)):
            if not view.is_off_subject(line):
                yield from _shown(_marked_off(line, signed.end()), line.text, must_be_personal=True)
        elif len(line.text) < 300 and (signed := _FILED.search(line.text)):
            yield from _shown(signed[1] or signed[2], line.text)


def _declared(founds: list[Found]) -> Iterator[Found]:
    founds = founds[:200]
    names = [name for found in founds for name in names_in(found.value, is_declared=found.machine)]
    if names:
        raw = "; ".join(found.raw for found in founds)
        yield Found(list(dict.fromkeys(names)), founds[0].source, raw)


def _shown(text: str, raw: str, *, must_be_personal: bool = False) -> Iterator[Found]:
    names = names_in(text)
    if names and (is_personal(names[0]) or not must_be_personal):
        yield Found(names, "structure", raw)


def _from_lines(view: View) -> Iterator[Found]:
    """Bylines close to the heading that open with a word such as `by`."""
    after = list(view.lines_after(BYLINE_LINES))
    for line in chain(after, view.lines_before[:4]):
        if (
            len(line.text) < 200
            and (lead := _LED_IN.search(line.text))
            and not view.is_off_subject(line)
        ):
            text = _marked_off(line, lead.end())
            is_marked = len(line.runs) > 1 or lead[0].rstrip().endswith((":", "："))
            yield from _shown(
                text, line.text, must_be_personal=not is_marked or text.count(" ") > 1
            )
    for label, line in pairwise(after):
        if _ONLY_LABEL.match(label.text) and not view.is_off_subject(line):
            yield from _shown(_marked_off(line, 0), line.text)


def _marked_off(line: Line, start: int) -> str:
    """The text from `start`, cut where an element ends with no `and` or comma to carry it on."""
    text, position = "", 0
    for run in line.runs:
        piece = run.text[max(start - position, 0) :]
        position += len(run.text) + 1
        if not piece:
            continue
        if (
            text
            and not re.search(r"(?:[,&/]|\b(?:and|und|et))(?: ?\|)", f"{text}|")
            and not re.match(r"[,&]|(?:and|und|et)\b", piece)
        ):
            break
        text = f"{text} {piece}"
    return text.strip()


def _from_elements(view: View) -> Iterator[Found]:
    """Elements that are named for an author, innermost first."""
    nodes = [node for node in view.tree.css(_NAMED)[:MAX_ELEMENTS] if not view.holds_heading(node)]
    outer = {around.mem_id for node in nodes for around in ancestors(node.parent, 6)}
    for node in sorted(nodes, key=lambda node: node.mem_id in outer):
        if _NOT_A_WRITER.search(hints(node)) or view.is_aside(node):
            continue
        if any(around.tag in ("figure", "blockquote") for around in ancestors(node, 4)):
            continue
        inner = node.css_first(_NAME_INSIDE) or node
        text = node_text(inner)
        if (link := inner.css_first("a")) and is_personal(name := node_text(link)):
            text = name if text.startswith(name) and text[len(name) :][:1].isalpha() else text
        if len(text) > 50 and (lead := node.css_first("h2, h3, h4, h5, strong, b, a")):
            text = node_text(lead)
        for found in _shown(text, text, must_be_personal=text.count(" ") > 3 or "," in text):
            fellows = [
                name
                for other in nodes
                if other.mem_id != node.mem_id
                and (other.tag, hints(other)) == (node.tag, hints(node))
                and {around.mem_id for around in ancestors(other, 3)}
                & {around.mem_id for around in ancestors(node, 3)}
                for name in names_in(node_text(other))
                if is_personal(name)
            ]
            yield found._replace(value=list(dict.fromkeys(found.value + fellows)))
