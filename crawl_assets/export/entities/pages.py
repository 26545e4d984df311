"""Reading a crawl's archived pages for their schema.org data and their articles' text."""

from crawl_assets.export.entities.schema_org import MAY_HAVE_DATA, PageData
from crawl_assets.export.entities.staging import Staging
from crawl_assets.extract.archived import Fetched, load_page
from crawl_assets.extract.formats import is_html
from crawl_assets.extract.links.directives import policy_of, read_directives
from crawl_assets.extract.templates.article import read_article
from crawl_assets.extract.text import storable
from crawl_assets.extract.training.pages import html_copies
from crawl_assets.store.tables.stored import ATTEMPTS, PROBLEMS
from crawl_assets.web.urls import host_of


def note_pages(notes: Staging, *, schema_org: bool, articles: bool) -> None:
    """A page that stopped the parser during extraction is not tried again."""
    context = notes.context
    context.crawl.require_bodies()
    was_read = f"""key NOT IN (
        SELECT key FROM {context.store.source(PROBLEMS)}
        WHERE reason NOT IN ('too_many_links', 'bad_json_ld'))"""
    query = html_copies(context.store.source(ATTEMPTS), was_read)
    for fetched in map(Fetched._make, notes.read(query)):
        if not fetched.has_content:
            continue
        page = load_page(context.home.lake, fetched)
        if not is_html(page) or not (articles or MAY_HAVE_DATA.search(page.text)):
            continue
        policy = policy_of(context.job.fetch_for(host_of(page.url)))
        if read_directives(page, policy, True).noindex:
            continue
        try:
            if schema_org and MAY_HAVE_DATA.search(page.text):
                PageData(page, notes).note()
            if articles and (found := (read_article(page) or {}).get("text")):
                notes.text(page.url, None, "text", storable(found.value))
        except RecursionError:
            notes.left_out["pages_too_deep"] += 1
