"""A page that somebody has saved as a file."""

from dataclasses import replace
from pathlib import Path

from crawl_assets.errors import InputError
from crawl_assets.extract.formats import format_of
from crawl_assets.extract.page import Page
from crawl_assets.files import read_file
from crawl_assets.jobs.items import FollowRule
from crawl_assets.jobs.model import Job
from crawl_assets.web.html_limits import html_problem
from crawl_assets.web.urls import join_url

MAX_FILE_BYTES = 64 * 2**20
NOWHERE = "https://example.invalid/"
_TYPES = {".html": "text/html", ".htm": "text/html", ".json": "application/json"}


def saved_page(path: Path, job: Job, url: str | None) -> Page:
    """With no `url`, its links start from the address that it states, or from the job's seed."""
    body = _read(path)
    content_type = _TYPES.get(Path(path.name.lower().removesuffix(".gz")).suffix, "")
    if not content_type and format_of(body, "") == "other":
        if b"<" not in body[:4096] or b"\0" in body[:4096] or body.startswith(b"%PDF"):
            raise InputError(f"{path} is not HTML, JSON or XML.")
        content_type = "text/html"
    page = Page(url or next(iter(job.start_urls), NOWHERE), body, content_type)
    if url is None and format_of(body, content_type) == "html" and not html_problem(page.markup):
        for node in page.tree.css("link[rel=canonical], meta[property='og:url']"):
            stated = node.attributes.get("href") or node.attributes.get("content")
            if own := stated and join_url(page.url, stated):
                return replace(page, url=own)
    return page


def _read(path: Path) -> bytes:
    body = read_file(path, "page", MAX_FILE_BYTES)
    if body.startswith(b"\x1f\x8b"):
        from crawl_assets.web.codings import BodyError, decode_body

        try:
            body = decode_body(body, "gzip", MAX_FILE_BYTES)
        except BodyError as error:
            raise InputError(f"{path}: cannot unpack the page: {error}") from None
    if not body.strip():
        raise InputError(f"{path} is empty.")
    return body


def matching_everything(job: Job) -> Job:
    """The job without its `match` globs, for a page whose URL is not known."""

    def opened(rules: list[FollowRule] | None) -> list[FollowRule] | None:
        return rules and [rule.model_copy(update={"match": []}) for rule in rules]

    sites = {
        host: site.model_copy(
            update={
                "follow": opened(site.follow),
                "items": {n: i.model_copy(update={"match": None}) for n, i in site.items.items()},
            }
        )
        for host, site in job.sites.items()
    }
    items = {name: item.model_copy(update={"match": []}) for name, item in job.items.items()}
    return job.model_copy(update={"items": items, "sites": sites, "follow": opened(job.follow)})
