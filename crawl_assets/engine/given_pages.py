"""A crawl whose requests are answered from given pages, and never reach a network."""

import mimetypes
import os
from collections.abc import Mapping
from http.client import responses
from pathlib import Path
from urllib.parse import urlsplit

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.errors import InputError
from crawl_assets.jobs.model import Fetch, Job
from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.web.http import AddressGuard, Client, Request, Response
from crawl_assets.web.urls import seed_url

Page = str | bytes | os.PathLike[str] | int
_KEPT = ("assets", "max_body", "user_agent")  # the rest of `fetch` is about reaching a site


def _media_type(name: str, body: bytes) -> str:
    if body.lstrip()[:1] in (b"{", b"["):
        return "application/json"
    return mimetypes.guess_type(name)[0] or "text/html"


def _response(url: str, page: Page) -> Response:
    status, name, charset = 200, urlsplit(url).path, ""
    if isinstance(page, int):
        status, body = page, b""
    elif isinstance(page, str):
        body, charset = page.encode(), "; charset=utf-8"
    elif isinstance(page, bytes):
        body = page
    else:
        body, name = Path(page).read_bytes(), Path(page).name
    # A page's address may end in .php or .pl, which is not what it answers with.
    is_html = body.lstrip()[:1] == b"<" and not name.endswith((".xml", ".svg", ".rss", ".atom"))
    media_type = "text/html" if is_html or not body else _media_type(name, body)
    fields = {"content-type": media_type + charset, "content-length": str(len(body))}
    line = f"HTTP/1.1 {status} {responses.get(status, '')}"
    return Response(status, line, list(fields.items()), body, "192.0.2.1", None)


class _GivenPages(Client):
    def __init__(self, job: Job, pages: Mapping[str, Page]) -> None:
        super().__init__(AddressGuard([]))
        self._rules = job.url_rules()
        self.answers = {}
        for url, page in pages.items():
            try:
                self.answers[self.key(url)] = _response(url, page)
            except (ValueError, TypeError, OSError) as error:
                raise InputError(f"The page {url!r} cannot be used: {error}.") from None

    def key(self, url: str) -> str:
        link = self._rules.link(seed_url(url))
        return link.key if link else url

    async def send(self, request: Request, *, timeout: float, max_body: int) -> Response:
        return self.answers.get(self.key(request.url)) or _response(request.url, 404)


def _offline(job: Job) -> Job:
    """Without what would wait, need a secret, or deliver anything beyond the home."""
    fetch = Fetch(delay=0, retries=0, **{name: getattr(job.fetch, name) for name in _KEPT})
    sites = {
        host: site.model_copy(update={"fetch": Fetch(), "login": None})
        for host, site in job.sites.items()
    }
    unset = {name: Job.model_fields[name].default for name in ("exports", "alerts", "browser")}
    return job.model_copy(update={"fetch": fetch, "sites": sites, **unset})


def crawl_given_pages(home: Home, job: Job, pages: Mapping[str, Page]) -> Crawl:
    """From the job's own seeds if one of them is given, and otherwise from every page."""
    if not pages:
        raise InputError("Give at least one page, as {URL: HTML}.")
    client = home.client = _GivenPages(job, pages)
    job = _offline(job).model_copy(update={"start_file": None})
    if not any(client.key(url) in client.answers for url in job.start_urls):
        job = job.model_copy(update={"start": [seed_url(url) for url in pages]})
    name = request_crawl(home, job, gather_seeds(job, print), owned=True).crawl
    journal = Journal(name, "crawl", home.lake.free_bytes, crawl=name)
    return run_crawl(home, take_crawl(home, name), journal)
