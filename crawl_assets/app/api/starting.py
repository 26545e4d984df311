"""Turning a request into a durable crawl."""

import hashlib
from collections.abc import Callable

from crawl_assets.app.api.errors import blaming
from crawl_assets.app.api.models import CrawlRequest
from crawl_assets.app.api.refused import Refused
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.engine.outbox.webhooks import guard_of
from crawl_assets.engine.scheduled import applied_job
from crawl_assets.engine.webhook_levels import submit_level
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.requests import Answered
from crawl_assets.store.ledger.targets import BUILT_IN_JOB
from crawl_assets.web.urls import host_of, is_address, seed_url


def _urls(ledger: Ledger, asked: CrawlRequest) -> list[str] | None:
    """None leaves the job its own seeds."""
    urls = list(asked.seeds or [])
    if asked.from_targets:
        urls += ledger.targets.enabled(asked.job) or ledger.targets.enabled(BUILT_IN_JOB)
        if not urls:
            cause = "No target is enabled for this job. Add one with `crawl target add`."
            raise Refused(422, cause, "from_targets")
    if asked.seeds == [] and not urls and asked.driver != "caller":
        raise Refused(422, "is empty. Leave it out to use the job's own seeds.", "seeds")
    return urls or None


def _callback_url(job: Job, text: str) -> str:
    """A host name is judged by its address each time that it is called."""
    if "://" not in text:
        raise Refused(422, "must start with https:// or http://", "callback_url")
    url = seed_url(text)
    host = host_of(url)
    if is_address(host) and not guard_of(job).allows(host, host.strip("[]")):
        cause = f"{host} is private. Allow it in the job's `fetch.allow_addresses`."
        raise Refused(422, cause, "callback_url")
    return url


def _answered(ledger: Ledger, key: str | None, digest: str) -> str | None:
    before = ledger.requests.answered(key) if key else None
    if before and before.digest != digest:
        raise Refused(409, "was used before, with another body.", "Idempotency-Key")
    return before.crawl if before else None


def start_crawl(
    home: Home, asked: CrawlRequest, key: str | None, warn: Callable[[str], None]
) -> str:
    ledger, driver = home.ledger, asked.driver or "run"
    digest = hashlib.sha256(asked.model_dump_json().encode()).hexdigest()
    if name := _answered(ledger, key, digest):
        return name
    with blaming("job"):
        job = applied_job(ledger, asked.job)
    urls = _urls(ledger, asked)
    options = CrawlOptions(
        max_depth=asked.max_depth,
        from_targets=bool(asked.from_targets),
        own_seeds=bool(urls),
        callback_url=asked.callback_url and _callback_url(job, asked.callback_url),
    )
    with blaming("seeds"):
        seeds = [] if driver == "caller" else gather_seeds(job, warn, urls and map(seed_url, urls))
    with ledger.write():
        if name := _answered(ledger, key, digest):
            return name
        with blaming("job"):
            name = request_crawl(home, job, seeds, driver=driver, options=options).crawl
        if driver == "caller" and urls:
            with blaming("seeds"):
                submit_level(home, name, 0, urls)
        if key:
            ledger.requests.remember(key, Answered(digest, name))
    return name
