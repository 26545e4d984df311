"""Fetching one page outside any crawl, as politely as within one. Nothing is archived."""

from collections import deque
from contextlib import closing

from crawl_assets.errors import CrawlError
from crawl_assets.fetch.fetcher import Fetcher
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.scrape import MAX_REDIRECTS, Answer, answer_of
from crawl_assets.fetch.sender import Exchange
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.fetch.task import Row, Task
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.posts import redirected
from crawl_assets.store.home import Home
from crawl_assets.web.globs import Globs
from crawl_assets.web.renderings import DOM_TYPE, dom_headers
from crawl_assets.web.urls import Link

POLL_SECONDS = 0.05


class _LastExchange(Recorder):
    written = 0

    def __init__(self) -> None:
        self.rows = deque()
        self.exchange: Exchange | None = None

    async def archive(self, task: Task, exchange: Exchange, row: Row) -> None:
        if task.target["kind"] == "page":
            self.exchange = exchange


def fetch_one(home: Home, job: Job, link: Link, post: str | None = None) -> Answer:
    """Follows redirects. The link's host is trusted as a seed's is, and no other is added."""
    settings = JobSettings(job, home.vault, link.url)
    settings.uses_workers = False  # somebody is waiting for this one page
    ignored, recorder = Globs(list(home.ledger.rules.ignored())), _LastExchange()
    urls = job.url_rules()
    tasks = [_task(link, post, 0)]
    with closing(Fetcher(home, settings, recorder)) as fetcher:
        fetcher.begin([], set(), [])
        for hops in range(1, MAX_REDIRECTS + 2):
            url = tasks[0].target["url"]
            if ignored and ignored.matches(url):
                raise CrawlError(f"{url} was not fetched: a `crawl ignore` rule matches it.")
            recorder.rows.clear()
            fetcher.follow(tasks)
            tasks = _wait(fetcher)
            finals = [row for row in recorder.rows if row["final"] and row["kind"] == "page"]
            if not finals:
                break  # it has been asked before, on the way here
            row = finals[-1]
            if row["reason"] not in (None, "not_ready", "unconfirmed"):
                cause = ": ".join(filter(None, (row["reason"], row.get("error"))))
                raise CrawlError(f"{url} was not fetched ({cause}).")
            if not (target := urls.link(row.get("location") or "")):
                return _answer(row, recorder.exchange)
            target, post = redirected(target, row["status"], row["key"], row["post"])
            tasks = tasks or [_task(target, post, hops)]
    raise CrawlError(f"{link.url} was not fetched: it redirects without end.")


def _task(link: Link, post: str | None, hops: int) -> Task:
    place = {"key": link.key, "url": link.url, "host": link.host, "kind": "page", "shard": 0}
    route = {"depth": 0, "via": None, "hops": hops, "seed": True, "post": post, "carry": None}
    return Task(place | route)


def _wait(fetcher: Fetcher) -> list[Task]:
    """Until it is idle. Gives the redirect within the host, if there was one."""
    redirects: list[Task] = []
    while True:
        fetcher.attention.clear()
        found, is_idle = fetcher.poll()
        redirects += found
        if is_idle:
            return redirects
        fetcher.attention.wait(POLL_SECONDS)


def _answer(row: Row, exchange: Exchange | None) -> Answer:
    assert exchange and exchange.response
    answer = answer_of(row["url"], exchange.response, exchange.max_body)._replace(post=row["post"])
    if not (rendering := exchange.rendering):
        return answer
    headers = dom_headers(answer.headers, rendering.moved_to)
    return answer._replace(body=rendering.formats["dom"], content_type=DOM_TYPE, headers=headers)
