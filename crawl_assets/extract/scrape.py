"""The Markdown of one page or file, or the reason that it has none."""

import pickle
import sys
from typing import NamedTuple

from crawl_assets.errors import CrawlError
from crawl_assets.extract.content.blocks import join_blocks
from crawl_assets.extract.content.inline import fence_for, without_links
from crawl_assets.extract.content.main import Content
from crawl_assets.extract.files.kinds import kind_of_file
from crawl_assets.extract.files.reader import read_file
from crawl_assets.extract.formats import format_of, looks_like_json
from crawl_assets.extract.page import Page
from crawl_assets.web.html_limits import html_problem
from crawl_assets.web.stand_ins import may_stand_in, stand_in


class Markdown(NamedTuple):
    text: str
    warning: str | None = None


def markdown_of(page: Page, css: str | None = None, *, links: bool = True) -> Markdown:
    if not 200 <= page.status < 300:
        raise CrawlError(f"{page.url} answered {page.status}.")
    form, warning = format_of(page.body, page.content_type), None
    if kind := kind_of_file(page, form):
        content = read_file(page, kind)
        text = join_blocks(content.blocks)
        warning = content.problem and f"{content.problem}: {content.error}"
    elif form in ("json", "xml") or (form == "html" and looks_like_json(page.body)):
        fence = fence_for(page.text, 3)
        text = f"{fence}{'xml' if form == 'xml' else 'json'}\n{page.text.strip()}\n{fence}"
    elif form != "html":
        raise CrawlError(f"{page.url} is neither a page nor a kind of file that can be read.")
    elif problem := html_problem(page.markup):
        raise CrawlError(f"{page.url} cannot be read ({problem}).")
    elif may_stand_in(page.tree, page.body) and (reason := stand_in(page.parse())):
        raise CrawlError(f"{page.url} answered with a stand-in for the page ({reason}).")
    else:
        text = Content(page, css).markdown
        if css and not page.tree.css_first(css):
            warning = f"{css} matches nothing, so this is the page's main content."
    if not text:
        cause = warning or "It may need a browser: see `fetch.render`."
        raise CrawlError(f"{page.url} has no text. {cause}")
    return Markdown(text if links else without_links(text), warning)


if __name__ == "__main__":  # for a server, which a file must not crash or hold up
    given, with_links = pickle.load(sys.stdin.buffer)
    try:
        answer: object = tuple(markdown_of(given, links=with_links))
    except CrawlError as error:
        answer = str(error)
    pickle.dump(answer, sys.stdout.buffer)
