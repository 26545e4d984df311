"""Reads one archived page for a job: its links, its records and its text, from one parse."""

import re
import time
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.extract.files.kinds import kind_of_file
from crawl_assets.extract.formats import format_of, looks_like_json
from crawl_assets.extract.items.finding import Scope, root_of
from crawl_assets.extract.items.json_data import parse_json
from crawl_assets.extract.items.records import ItemReader, item_readers
from crawl_assets.extract.links.directives import Policy, policy_of, read_directives
from crawl_assets.extract.links.finder import MAX_LINKS, LinkFinder
from crawl_assets.extract.links.roles import gist_of
from crawl_assets.extract.page import Page
from crawl_assets.extract.reading import Reading
from crawl_assets.jobs.model import Job
from crawl_assets.web.html_limits import html_problem
from crawl_assets.web.page_text import own_text
from crawl_assets.web.stand_ins import STAND_INS, may_be_short, may_stand_in, stand_in
from crawl_assets.web.urls import host_of

if TYPE_CHECKING:
    from crawl_assets.extract.links.follow import Follower

_PLAINLY_HTML = re.compile(rb"\s*+(?:<\?xml[^>]*+>\s*+)?<(?:!doctype )?html", re.IGNORECASE)


class _SiteRules(NamedTuple):
    policy: Policy
    assets: bool
    follower: "Follower | None"
    items: list[ItemReader]


class PageReader:
    def __init__(
        self, job: Job, *, hashed: bool = True, topics: dict[str, str] | None = None
    ) -> None:
        """`topics` holds the model of each topic that the job names."""
        self._topics = None
        if topics:
            from crawl_assets.extract.topics.scoring import TopicJudge

            self._topics = TopicJudge(job, topics)
        self._job, self._hashed = job, hashed
        self._documents = job.document_settings
        self._reads_files = job.keeps_documents and self._documents.files
        self._links = LinkFinder(job)
        self._items = [item_readers(job, name) for name in job.items]
        self._rules: dict[str | None, _SiteRules] = {}

    def read(self, page: Page, *, is_last: bool = False) -> Reading:
        """The page's last reader may spoil its tree, which saves a second parse."""
        try:
            reading = self._read(page)
            if self._topics and reading.problem not in STAND_INS:
                self._topics.judge(page, reading)
        except RecursionError:  # JSON is read and written by recursion
            return Reading(problem="too_deep")
        if reading.is_html:
            return _judged(page, page.tree if is_last else page.parse(), reading)
        return reading

    def items_for(self, host: str) -> list[ItemReader]:
        return self._rules_for(host).items

    def _read(self, page: Page) -> Reading:
        reading = Reading()
        if not 200 <= page.status < 300:
            return reading
        rules = self._rules_for(host_of(page.url))
        self._links.resolver.start_page()
        form = format_of(page.body, page.content_type)
        if page.kind == "asset" or form == "css":
            if form != "html" and (form == "css" or page.url.partition("?")[0].endswith(".css")):
                wanted = rules.assets or page.kind == "asset"
                reading.links = self._links.in_style_sheet(page) if wanted else []
        elif page.kind == "sitemap" or _is_listing(page, form):
            refusal = read_directives(page, rules.policy, False).refusal
            reading.links, reading.problem = self._links.in_listing(page, refusal, reading.roles)
            return reading  # a listing has its own, higher, limit on links
        elif page.status == 200 and (not page.body or page.body.isspace()):
            reading.problem = "empty"
        elif self._reads_files and (kind := kind_of_file(page, form)):
            reading.noindex = read_directives(page, rules.policy, False).noindex
            if reading.noindex:
                reading.problem = "noindex"
            else:
                self._convert(page, kind, reading)
        elif form == "json" or (form == "html" and looks_like_json(page.body)):
            self._read_json(page, rules, reading)
        elif form == "html":
            brackets = page.census.brackets if page.census else None
            reading.problem = html_problem(page.markup, brackets)
            if not reading.problem:
                reading.is_html = True
                self._read_parsed(root_of(page), rules, rules.items, reading)
        if len(reading.links) > MAX_LINKS or self._links.resolver.is_spent:
            reading.links, reading.problem = reading.links[:MAX_LINKS], "too_many_links"
        return reading

    def _read_json(self, page: Page, rules: _SiteRules, reading: Reading) -> None:
        items = [item for item in rules.items if item.reads_json and item.applies_to(page.url)]
        if not page.body or not (items or (rules.follower and rules.follower.reads_json)):
            return
        try:
            data = parse_json(page.text)
        except ValueError:
            reading.problem = "bad_json"
            return
        self._read_parsed(root_of(page, data), rules, items, reading)

    def _read_parsed(
        self, root: Scope, rules: _SiteRules, items: list[ItemReader], reading: Reading
    ) -> None:
        page, is_html = root.page, root.shared.is_html
        directives = read_directives(page, rules.policy, is_html)
        if directives.noindex and any(item.names(page.url) for item in items):
            directives.noindex = False
        reading.links = self._links.in_page(
            root, directives, rules.follower, rules.assets, reading.roles
        )
        reading.noindex = directives.noindex
        for item in () if directives.noindex else items:
            for record in item.records(root) if item.applies_to(page.url) else ():
                if record.refusal:
                    reading.rejects.append(record)
                else:
                    reading.records.append((item.name, record.row))
                    reading.origins.append(record.origins)
        if is_html and not {"next", "page"}.isdisjoint(reading.roles.of.values()):
            # A single record may be no more than the title of an empty page.
            records = reading.values() if reading.records[1:] else []
            reading.roles.gist = gist_of(page, reading.links, records)
        reading.problem = root.shared.problem
        if directives.noindex and (items or self._job.keeps_documents):
            reading.problem = reading.problem or "noindex"
        if self._job.keeps_documents and is_html and not directives.noindex:
            self._convert(page, "html", reading)
        data = vars(page).get("_structured_data_of")  # if anything has asked for it
        if data and data.broken_blocks and not reading.problem:
            reading.problem = "bad_json_ld"
            reading.error = f"JSON-LD blocks that could not be read: {data.broken_blocks}"

    def _convert(self, page: Page, kind: str, reading: Reading) -> None:
        from crawl_assets.extract.documents import read_document

        began = time.perf_counter()
        made = read_document(page, kind, self._documents, hashed=self._hashed)
        reading.document, reading.chunks = made.document, made.chunks
        reading.problem, reading.error = reading.problem or made.problem, made.error
        reading.convert_seconds = time.perf_counter() - began

    def _rules_for(self, host: str) -> _SiteRules:
        site = host if host in self._job.sites else None
        if site not in self._rules:
            items = [readers.get(site, readers[None]) for readers in self._items]
            self._rules[site] = _site_rules(self._job, site, items)
        return self._rules[site]


def _judged(page: Page, tree: LexborHTMLParser, reading: Reading) -> Reading:
    """With its own text, or with no more than its links if it only stands in for the page."""
    own = own_text(tree)
    is_suspect = may_be_short(own.text) and may_stand_in(tree, page.body)
    if is_suspect and (reason := stand_in(page.parse())):
        if reason == "challenge":  # whose links are a way past it
            return Reading(problem=reason)
        return Reading(reading.links, replace(reading.roles, gist=None), problem=reason)
    reading.own_text = own
    return reading


def _site_rules(job: Job, host: str | None, items: list[ItemReader]) -> _SiteRules:
    fetch = job.fetch_for(host or "")
    follow = job.sites[host].follow if host else None
    follow = job.follow if follow is None else follow
    follower = None
    if follow is not None:
        from crawl_assets.extract.links.follow import Follower

        follower = Follower(follow)
    return _SiteRules(policy_of(fetch), fetch.assets, follower, items)


def _is_listing(page: Page, form: str) -> bool:
    if form == "json" or _PLAINLY_HTML.match(page.body):
        return False
    from crawl_assets.web.sitemaps import looks_like_listing

    return looks_like_listing(page.body, page.content_type)
