"""Pages that are neither an article nor a product: errors, logins, home pages and listings."""

import re

from crawl_assets.extract.page import Page
from crawl_assets.extract.templates.titles import parts_of
from crawl_assets.extract.templates.view import View

_UTILITY_TITLE = re.compile(
    r"(?:(?:oops|sorry|error|fehler|erreur|http)\W+)*(?:(?:40[0134]"
    r"|410|50[023])\W*(?:error|fehler)?\W*)?"
    r"(?:(?:the |this |that |die |diese )?(?:page|file|article|product|seite|artikel|produkt|página"
    r"|pagina)? ?(?:was |wurde |could |can)?(?:not (?:be )?found|’t be found|nicht gefunden"
    r"|introuvable|non trouvée|no encontrada|não encontrada|non trovata|niet gevonden)"
    r"|nothing found|страница не найдена|access denied|forbidden|internal server error|error"
    r"|service unavailable|just a moment|attention required|log ?in|sign ?(?:in|up)|register"
    r"|(?:log|sign) ?in to .{1,30}|anmeld(?:en|ung)|connexion|iniciar sesión|my account|mein konto"
    r"|(?:your |shopping )*(?:cart|basket|bag)|warenkorb|panier|checkout|search|suche"
    r"|(?:search results|suchergebnisse|résultats de recherche)\b.*|privacy(?: policy| notice)?"
    r"|cookie policy|terms (?:of (?:use|service)|(?:and"
    r"|&) conditions)|impressum|imprint|agb|sitemap"
    r"|datenschutz(?:erklärung)?|mentions légales|contact(?: us)?|kontakt"
    r"|(?:category|tag|author|archives?|kategorie|schlagwort)(?: archives?)?: .*)?\W*",
    re.I,
)
_HOME_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?)?/?(?:(?:index|home|default)(?:\.\w+)?/?)?", re.I
)
_LISTING_PATH = re.compile(
    r"/(?:tags?|category|categories|kategorie|schlagwort|author|autor|topics?|collections)/[^/]+/?$"
    r"|/(?:page|seite)/\d+/?$|/(?:search|suche)/?$|^/\d{4}(?:/\d\d)?/?$"
)
_LATER_PAGE = re.compile(
    r"[/?&_-](?:paged?|pg|seite|pagina|offset|start)[/=_-]?(?:[2-9]|[1-9]\d{1,5})(?:[/&.]|$)", re.I
)
_LISTING_CLASSES = {"archive", "search-results", "catalog-category-view", "template-collection"}


def is_readable(page: Page) -> bool:
    return 200 <= page.status < 300


def is_utility(view: View) -> bool:
    """An error, login, basket, search or legal page, by what it calls itself."""
    titles = [view.title.text]
    titles += parts_of(view.tab_title[:400])[:1] if view.title.heading is None else []
    return "error404" in view.body_classes or any(
        len(title) < 100 and re.search(r"\w", title) and _UTILITY_TITLE.fullmatch(title)
        for title in titles
    )


def is_at_home(view: View) -> bool:
    query = re.sub(r"(?:utm_\w+|lang|ref)=[^&]*&?", "", view.url.query)
    return not query and bool(_HOME_PATH.fullmatch(view.url.path))


def is_later_page(view: View) -> bool:
    return bool(_LATER_PAGE.search(f"{view.url.path}?{view.url.query}".rstrip("?")))


def is_declared_listing(view: View) -> bool:
    return bool(
        view.body_classes & _LISTING_CLASSES
        or view.structured_data.things("CollectionPage", "SearchResultsPage")
        or _LISTING_PATH.search(view.url.path)
    )
