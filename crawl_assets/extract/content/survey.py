"""A quick look at a page before it is read: what it declares, and where its prose lies."""

import re
from dataclasses import dataclass, field
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_assets.extract.content.hints import COMMENTS, LONGEST_NAMES, hint_of_names
from crawl_assets.extract.text import class_of, lineage

_MANUAL_GENERATORS = re.compile(
    r"docutils|sphinx|docbook|mkdocs|docusaurus|doxygen|javadoc|rustdoc|asciidoc|texi|makeinfo"
    r"|mdbook|gitbook|vitepress|vuepress|starlight|antora|docfx|pdoc|mediawiki",
    re.I,
)
KINDS = {
    "article": ("Article", "NewsArticle", "BlogPosting", "TechArticle"),
    "product": ("Product", "ProductGroup"),
    "forum": ("DiscussionForumPosting", "QAPage", "SocialMediaPosting"),
    "list": ("CollectionPage", "ItemList"),
}
_TYPE = re.compile(r'"@type": ?"(\w+)"')
_SUMMARY = re.compile(r'"description": ?"([^"]{40,2000})')
_FORUM_PATH = re.compile(r"forum|thread|topic(?!s/\D)|/t/|community|discuss|/questions/|/comments/")
_LONG_PARAGRAPH = 100  # bytes, so that dense scripts need fewer characters
_FULLY_READ_PARAGRAPHS = 200
_VOTES_READ = 40
_LEAST_VOTES = 3


@dataclass
class Survey:
    titles: list[str] = field(default_factory=list)
    description: str = ""
    summaries: str = ""  # the descriptions in its JSON-LD
    site: str = ""
    kinds: set[str] = field(default_factory=set)  # of KINDS, those that it declares
    path: str = ""
    depth: int = 0  # of its path
    is_article: bool = False
    is_manual: bool = False
    landmark: int | None = None  # the mem_id of <main>
    frame: set[int] = field(default_factory=set)  # elements that hold <main> or an <h1>
    holders: set[int] = field(default_factory=set)  # those, and the ones that hold prose


def survey_page(tree: LexborHTMLParser, url: str) -> Survey:
    parts = [part for part in url.partition("?")[0].split("/")[3:] if part]
    survey = Survey(path="/".join(["", *parts]), depth=len(parts))
    scripts = tree.css('script[type="application/ld+json"]')
    data = " ".join(script.text() for script in scripts)
    types = set(_TYPE.findall(data))
    survey.summaries = " ".join(_SUMMARY.findall(data)[:3])
    survey.kinds = {kind for kind, names in KINDS.items() if types.intersection(names)}
    survey.kinds |= {"forum"} if _FORUM_PATH.search(url) else set()
    for meta in tree.tags("meta"):
        attributes = meta.attributes
        name = (attributes.get("property") or attributes.get("name") or "").lower()
        content = attributes.get("content") or ""
        if name in ("og:title", "twitter:title"):
            survey.titles.append(" ".join(content.split()))
        elif name in ("og:description", "description"):
            survey.description = survey.description or " ".join(content.split())
        elif name == "og:site_name":
            survey.site = " ".join(content.split())
        elif name == "og:type":
            survey.kinds |= {"product"} if "product" in content else set()
            survey.is_article |= "article" in content
        elif name == "article:published_time":
            survey.is_article = True
        elif name == "generator" and _MANUAL_GENERATORS.search(content):
            survey.is_manual = True
    if not survey.kinds and not survey.is_article and _is_voted_thread(tree):
        survey.kinds.add("forum")
    if tree.head and (title := tree.head.css_first("title")):
        survey.titles.append(" ".join(title.text().split()))
    landmarks = tree.tags("main") or tree.css("[role=main]")
    if landmarks:
        survey.landmark = landmarks[0].mem_id
    for node in landmarks[:1] + tree.tags("h1")[:3]:
        add_lineage(node, survey.frame)
    if survey.is_manual and landmarks:  # Sphinx's sidebar directive is the author's text
        for node in landmarks[0].css("section aside.sidebar, section .sidebar-title"):
            add_lineage(node, survey.frame)
    survey.holders = set(survey.frame)
    for number, node in enumerate(tree.tags("p")):
        parent = node.parent
        if parent and parent.mem_id not in survey.holders:
            # <p> can nest, so reading the descendants of them all would be quadratic.
            text = node.text(deep=number < _FULLY_READ_PARAGRAPHS)
            if _is_long(text):
                add_lineage(parent, survey.holders)
    for node in tree.tags("br"):
        if (before := node.prev) and _is_long(before.text_content or ""):
            add_lineage(node.parent, survey.holders)
    for node in tree.tags("blockquote"):
        if "twitter-" in (node.attributes.get("class") or ""):
            add_lineage(node, survey.holders)
    return survey


def _is_voted_thread(tree: LexborHTMLParser) -> bool:
    """Readers vote on the post as on each reply. Under an article, they vote on comments alone."""
    votes = tree.css("[class*=vote], [aria-label*=vote]")[:_VOTES_READ]
    in_comment = list(map(_is_in_comment, votes))
    return sum(in_comment) >= _LEAST_VOTES and not in_comment[0]


def _is_in_comment(node: LexborNode) -> bool:
    names = (class_of(outer)[:LONGEST_NAMES] for outer in islice(lineage(node), 8))
    return any(hint_of_names(own) & COMMENTS for own in names)


def find_more_holders(tree: LexborHTMLParser, survey: Survey) -> bool:
    """Look for prose outside paragraphs, which costs more. Say whether there is any."""
    known = len(survey.holders)
    for node in tree.css("div, span, td, li, font, section"):
        if node.mem_id not in survey.holders and _is_long(node.text(deep=False)):
            add_lineage(node, survey.holders)
    return len(survey.holders) > known


def _is_long(text: str) -> bool:
    return len(text.strip().encode()) >= _LONG_PARAGRAPH


def add_lineage(node: LexborNode | None, found: set[int]) -> None:
    while node is not None and (key := node.mem_id) not in found:
        found.add(key)
        node = node.parent
