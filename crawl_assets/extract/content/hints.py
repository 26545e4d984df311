"""What an element's tag, role, class and id say about its part in the page."""

import re
from functools import lru_cache

BODY = 1  # names itself as the article's text
CAPTION = 2  # describes a picture
DETAIL = 4  # about the article: byline, date, tags
INSERT = 8  # clutter beside an article, but perhaps the whole point of a listing
CHROME = 16  # the site's frame: never content
COMMENTS = 32
HIDDEN = 64
NOTE = 128  # the author's own box: a warning, a tip, footnotes
PANEL = 1 << 20  # what a tab or a question unfolds, so content even while it is hidden
CLUTTER = INSERT | CHROME | COMMENTS | HIDDEN
UNFOLDED = "data-unfolded"  # marks a panel that a tab or a button shows
AS_PLAIN = "plain"  # as its value, marks a part of a dialog, whose names no longer hold
PRICE = re.compile(r"[$€£¥₹](?: ?\d|(?<=\d.)|(?<=\d .))")  # sign first, for speed

TAG_HINTS = {
    "nav": CHROME,
    "footer": CHROME,
    "dialog": CHROME,
    "menu": CHROME,
    "aside": INSERT,
    "form": INSERT,
    "header": DETAIL,
    "figcaption": CAPTION,
}
ROLE_HINTS = {
    **dict.fromkeys(["navigation", "banner", "contentinfo", "search", "menu", "menubar"], CHROME),
    **dict.fromkeys(["dialog", "alertdialog", "toolbar", "tooltip", "complementary"], CHROME),
    **dict.fromkeys(["note", "doc-tip", "doc-notice"], NOTE),
    "tabpanel": PANEL,
}
PROPERTY_HINTS = {
    **dict.fromkeys(["articleBody", "reviewBody"], BODY),
    **dict.fromkeys(["author", "datePublished", "dateModified", "publisher", "keywords"], DETAIL),
    **dict.fromkeys(["caption", "copyrightHolder"], CAPTION),
    "comment": COMMENTS,
}

_WORDS = {
    CAPTION: "caption captions credit credits cutline attribution bildunterschrift legende",
    DETAIL: """byline bylines author authors date timestamp meta metadata postmeta postinfo posted
        published updated pubdate tags taglist categories topics keywords kicker eyebrow dek deck
        standfirst subtitle subheadline excerpt rating ratings copyright autor datum labels""",
    INSERT: """related recommended recommend recommendations recommendation recirc recirculation
        promo promos promoted promotion teaser teasers trending popular latest recent similar widget
        widgets aside sponsored sponsor banner cta bio readmore gallery slideshow carousel
        slider player playlist poll pullquote disclaimer disclosure feedback donate donation toc
        pagination pager paging prev previous next print tools actions suggested suggestions ticker
        upsell register registration login signin search btn button yarpp
        crp relatedposts authorbox relacionados relacionadas lightbox overlay secondary""",
    CHROME: """nav navbar navigation navheader navfooter navbox menu submenu megamenu breadcrumb
        breadcrumbs footer printfooter masthead topbar toolbar sidebar sphinxsidebar share sharing
        shares sharedaddy sharebar sharethis addthis addtoany social socials newsletter subscribe
        signup optin cookie cookies consent gdpr modal popup dialog ad ads advert adverts
        advertisement advertising adsense adsbygoogle adunit adslot dfp outbrain taboola skip
        skiplink jumplink cookiebanner
        cookiebar cookienotice noprint nocontent werbung anzeige publicidad publicidade dropdown""",
    HIDDEN: "headerlink editsection tooltiptext hovercard",
    COMMENTS: """comment comments commentlist disqus respond replies kommentar kommentare
        comentarios commentaires""",
}
_WORD_HINTS = {word: hint for hint, words in _WORDS.items() for word in words.split()}
_PAIRS = {
    BODY: """article-body article-content article-text entry-content entry-body entry-text
        post-content post-body post-text post-entry story-body story-content story-text body-text
        body-copy content-body news-content news-text news-body blog-content main-text""",
    DETAIL: """post-info entry-info article-info reading-time read-time photo-source image-source
        article-header entry-header post-header post-terms""",
    INSERT: """read-more more-stories more-from more-news more-articles more-link most-read
        also-read read-also see-also about-author author-box author-info author-description
        pull-quote call-to follow-us you-may also-like right-column right-col right-rail""",
    PANEL: """tab-pane tab-panel tabs-panel tab-content accordion-body accordion-content
        accordion-panel faq-answer faq-content toggle-content collapsible-content""",
    CHROME: """site-header global-header side-bar sign-up edit-link jump-link jump-to skip-link
        mw-indicators""",
    HIDDEN: """sr-only screen-reader visually-hidden element-invisible hash-link header-anchor
        tooltip-text tooltip-content popover-content""",
}
_PAIR_HINTS = {
    tuple(pair.split("-")): hint for hint, pairs in _PAIRS.items() for pair in pairs.split()
}
_WHOLE_NAMES = dict.fromkeys(["hidden", "hide", "visuallyhidden", "invisible", "offscreen"], INSERT)
_NOTES = re.compile(
    r"(?:(?:[\w-]*[-_])?(?:admonition|admonitionblock|callout|notecard)|markdown-alert"
    r"|custom-block|note|warning|caution|danger|important|tip"
    r"|(?:[\w-]*-)?(?:alert|aside|macro|notice|hint)-+(?:warning|caution|danger|note|tip|info))"
)
_NOTE_ENDS = tuple(set(re.findall("[a-z]{3,}", _NOTES.pattern)))  # far quicker to look for
# After one of these, a name tells of a state or a subject: "has-sidebar", "tag-cookies".
_QUALIFIERS = frozenset(
    "has no not non with without is tag category format topic hide".split()  # noqa: SIM905
)
# Page builders call every piece of an article a widget.
_BUILDERS = re.compile(r"elementor-widget|siteorigin-widget|so-widget|hs_cos_wrapper|textwidget")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PART = re.compile(r"[^\W_]+")
_SCRAP = re.compile(r"\d+(?:x\d+)?|(?<![a-zA-Z])[a-z](?![a-z])|[A-Z](?![a-z])")
LONGEST_NAMES = 500  # characters read of a class or id; also bounds the memory of the caches


@lru_cache(maxsize=8192)
def hint_of_names(names: str) -> int:
    """The hints in a class or id attribute."""
    hint = 0
    for name in names.split():
        hint |= _hint_of_name(name)
    return hint & ~NOTE if hint & (CHROME | HIDDEN) else hint


def _unless_generated(part: re.Match[str]) -> str:
    """A hash such as that of "css-1d8ad8q" may spell a short word by chance."""
    is_hash = len(part[0]) <= 8 and len(_SCRAP.findall(part[0])) > 1
    return "" if is_hash else part[0]


@lru_cache(maxsize=32768)
def _hint_of_name(name: str) -> int:
    if name in _WHOLE_NAMES:
        return _WHOLE_NAMES[name]
    hint, previous = 0, ""
    note = NOTE if name.endswith(_NOTE_ENDS) and _NOTES.fullmatch(name) else 0
    if "widget" in name or "hs_cos" in name:
        name = _BUILDERS.sub("", name)
    for word in _WORD.findall(name):
        word = word.lower()
        if word in _QUALIFIERS:
            break
        if word == "footer" and previous in ("card", "item", "tile"):
            return hint | DETAIL | note
        hint |= _WORD_HINTS.get(word, 0) | _PAIR_HINTS.get((previous, word), 0)
        previous = word
    if hint and (plain := _PART.sub(_unless_generated, name)) != name:
        return _hint_of_name(plain) | note
    return (hint & ~BODY if hint != BODY else hint) | note
