"""Raised text, lowered text and formulas, written on one line without changing what they say."""

import re

from selectolax.lexbor import LexborNode

_RAISED = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
# A power, an index, the marks of footnotes, or cents with their currency.
_FIGURES = re.compile(r"[-−–+=()0-9]*[0-9][-−–+=()0-9]*(?:, ?[0-9]+)*(?: ?[$€£¥]| [^\W\d]{1,3})?")
# These read the same on the line: ordinals, abbreviations, signs, [1], and ".95" after a price.
_AS_THEY_ARE = re.compile(
    r"st|nd|rd|th|[eè]re?s?|[eè]mes?|es?|re|de|[oaºª]s?|mes?|lles?|TM|SM|MD|MC"
    r"|\W*|\[.*\]|[.,][0-9]{2}\D*|[A-Z]{0,3}[$€£¥]"
)
_WORDS = re.compile(r"[A-Z]{3}|.*[^\W\d_]{4}.*")
_SHAPES = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "{%s}^{%s}",
    "msub": "{%s}_{%s}",
    "msubsup": "{%s}_{%s}^{%s}",
    "mover": "{%s}^{%s}",
    "munder": "{%s}_{%s}",
    "munderover": "{%s}_{%s}^{%s}",
}
_LONE = re.compile(r"(?<![}\w\]])\{(\w)\}(?=[_^])")
_MAX_DEPTH = 60


def shifted(text: str, tag: str) -> str:
    """The text of a <sup> or <sub>: `³¹`, or `^(n+1)` where there are no such characters."""
    inner = " ".join(text.split())
    is_raised = tag == "sup"
    if _FIGURES.fullmatch(inner) or inner in ("+", "-", "−"):
        return text.translate(_RAISED if is_raised else _LOWERED)
    if not inner or (is_raised and _AS_THEY_ARE.fullmatch(inner)):
        return text
    if is_raised and _WORDS.fullmatch(inner):  # a badge or a unit
        return f" {text}"
    mark = "^" if is_raised else "_"
    is_bare = len(inner) == 1 or (not is_raised and inner.isalpha())
    return (mark + inner if is_bare else f"{mark}({inner})") + " " * text[-1].isspace()


def tex_of(math: LexborNode) -> str:
    """A MathML formula as TeX: its author's own, where the page still has that."""
    source = math.css_first('annotation[encoding*="tex" i]')
    tex = source.text() if source else math.attributes.get("alttext")
    tex = " ".join((tex or _LONE.sub(r"\1", _tex(math, 0))).split())
    styled = re.fullmatch(r"\{\\(?:display|text)style (.*)\}", tex)
    return styled[1].strip() if styled else tex


def _tex(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    if tag in ("annotation", "annotation-xml", "mphantom", "-comment"):
        return ""
    children = [child for child in node.iter() if child.is_element_node]
    if not children or depth > _MAX_DEPTH:
        text = node.text().strip().strip("\u2061\u2062\u2063")
        text = re.sub(r"[{}%#&$]", r"\\\g<0>", text)
        return f" {text} " if len(text) > 1 and tag != "mn" else text
    parts = [_tex(child, depth + 1) for child in children]
    if (shape := _SHAPES.get(tag)) and shape.count("%s") == len(parts):
        return shape % tuple(parts)
    if tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    if tag == "msqrt":
        return rf"\sqrt{{{''.join(parts)}}}"
    if tag == "mfenced":
        get = node.attributes.get
        return f"{get('open', '(') or ''}{','.join(parts)}{get('close', ')') or ''}"
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts)
