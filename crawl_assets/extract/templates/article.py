"""The `article` template."""

import re
from datetime import date
from itertools import islice

from crawl_assets.extract.content import language_of, main_content
from crawl_assets.extract.lists.repeats import layout_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.structured_data import Found, Thing
from crawl_assets.extract.templates import kinds
from crawl_assets.extract.templates.authors import read_authors
from crawl_assets.extract.templates.product import is_product
from crawl_assets.extract.templates.published import read_published
from crawl_assets.extract.templates.titles import plain
from crawl_assets.extract.templates.view import View, view_of
from crawl_assets.extract.text import node_text

# Characters of text that make an article, by how much else says that it is one.
MIN_TEXT_WITH_BYLINE = 80
MIN_TEXT_ALONE = 400
MAX_LINK_DENSITY = 0.5

_OTHER_WORKS = ("Recipe", "Review", "HowTo", "PodcastEpisode", "CreativeWork")
_PAGES = ("WebPage", "ItemPage", "MedicalWebPage", "AboutPage", "FAQPage")
_READ_MORE = re.compile(
    r">\s*(?:[Rr]ead [Mm]ore|Continue [Rr]eading|[Ww]eiterlesen|Lire la suite|Le(?:er|es) m[áe]\w+)"
)
_TEASER_LINKS = ":is(h1, h2, h3, h4) a[href], a[href] :is(h2, h3, h4)"


def read_article(page: Page) -> dict[str, Found] | None:
    """The fields that the page has, or None if it is not an article."""
    if not kinds.is_readable(page):
        return None
    view = view_of(page)
    title = view.title.found
    if title is None or kinds.is_utility(view) or is_product(view):
        return None
    own = _own_articles(view)
    things = _about_the_page(view, own)
    content = main_content(page)
    language = language_of(page)
    fields = {
        "title": title,
        "author": read_authors(view, things),
        **read_published(view, things, language),
        "text": Found(content.text, "structure", content.text) if content.text else None,
        "language": Found(language, "structure", language) if language else None,
        "section": _section(view, own),
        "image": view.image(own),
    }
    record = {name: found for name, found in fields.items() if found}
    return record if _is_article(page, view, bool(own), record) else None


def read_byline(page: Page, language: str | None) -> tuple[list[str] | None, date | None]:
    """The authors and the day of any page. A date that merely occurs in its text is not one."""
    view = view_of(page)
    things = _about_the_page(view, _own_articles(view))
    authors = read_authors(view, things)
    day = read_published(view, things, language, guess=False).get("published_on")
    return authors.value if authors else None, day.value if day else None


def _about_the_page(view: View, own: list[Thing]) -> list[Thing]:
    things = view.structured_data.things
    untyped = [thing for thing in things() if not thing["@type"] and len(thing) > 2]
    return own + things(*_OTHER_WORKS)[:1] + things(*_PAGES)[:2] + untyped[:3]


def _own_articles(view: View) -> list[Thing]:
    """The nodes for this article, and not for those that it lists."""
    articles = view.structured_data.things("Article")[:100]
    key = plain(view.title.text)
    headlines = [
        plain(next((found.value for found in view.texts([thing], "headline", "name")), ""))
        for thing in articles
    ]
    pairs = list(zip(articles, headlines, strict=True))
    own = [thing for thing, headline in pairs if headline and (key in headline or headline in key)]
    if own or len(set(headlines) - {""}) > 1:
        return own[:4]
    return articles if len(articles) <= 3 else []


def _is_article(page: Page, view: View, is_marked: bool, record: dict[str, Found]) -> bool:
    content = main_content(page)
    # Scripts that write a word in a character or two say more in less.
    size = min(len(content.text[:2000].encode()), 2 * len(content.text))
    is_dated, is_signed = "published_on" in record, "author" in record
    if kinds.is_at_home(view) and (
        "home" in view.body_classes or not (is_dated and is_signed and view.title.heading)
    ):
        return False
    if is_marked and is_dated and not view.body_classes & {"archive", "search-results"}:
        return True
    if kinds.is_declared_listing(view):
        return False
    is_declared = is_marked or (view.meta("og:type").lower() == "article" and is_dated)
    is_declared = is_declared or bool(view.body_classes & {"single-post", "single"})
    if not is_declared and (content.link_density > MAX_LINK_DENSITY or _lists_teasers(view)):
        return False
    if is_declared:
        return size > 0
    if _READ_MORE.search(page.text) and _is_mostly_a_list(view):
        return False
    if size < 1000 and view.tree.css_first("input[type=password]") and not is_dated:
        return False
    return size >= (MIN_TEXT_WITH_BYLINE if is_dated or is_signed else MIN_TEXT_ALONE)


def _is_mostly_a_list(view: View) -> bool:
    repeat = layout_of(view.tree, is_listing=kinds.is_later_page(view)).repeat
    if not repeat or repeat.share < 0.6:
        return False
    return all(any(_READ_MORE.search(n.html or "") for n in nodes) for nodes in repeat.records)


def _lists_teasers(view: View) -> bool:
    """Whether linked headings follow the title, with no text of the page's own before them."""
    prose = teasers = 0
    for line in view.lines_after(120):
        branch = list(islice(view.branch(line.parent), 4))
        tags = {around.tag for around in branch}
        links = [around.attributes.get("href") or "#" for around in branch if around.tag == "a"]
        is_title = tags & {"h1", "h2", "h3", "h4"} or (len(line.runs) == 1 and len(line.text) > 25)
        if is_title and links and not links[0].startswith("#"):
            teasers += 1
        elif len(line.text) > 60 and not links:
            prose += len(line.text)
        if prose > 500 + 350 * teasers or (prose > 250 and not teasers):
            return False
        if teasers >= 5:
            return True
    return teasers >= 3 and prose > 0 and view.tree.css_first(_TEASER_LINKS) is not None


def _section(view: View, things: list[Thing]) -> Found | None:
    declared = view.texts(things, "articleSection")
    declared += view.structured_data.meta(
        "article:section", "parsely-section", "section", "category"
    )
    if declared:
        return declared[0]
    title = plain(view.title.text)
    for trail in view.structured_data.things("BreadcrumbList")[:1]:
        steps = view.structured_data.values(trail, "itemListElement")[1:20]  # after the home page
        names = view.texts([step for step in steps if isinstance(step, dict)], "name", "item.name")
        for found in reversed(names):
            name = plain(found.value)
            if (name not in title and title not in name) or len(name) * 2 < len(title):
                return found
    links = [node for node in view.tree.css("a[rel~=category]")[:10] if not view.is_aside(node)]
    for node in links or view.tree.css("[class*=breadcrumb i] a")[:0:-1]:
        text = node_text(node)
        if re.search(r"\w", text) and len(text) < 60 and plain(text) != title:
            return Found(text, "structure", text)
    return None
