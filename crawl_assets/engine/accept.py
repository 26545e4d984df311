"""Finding what the checks held back, for someone who says that the change is real."""

from crawl_assets.errors import InputError
from crawl_assets.export.dataset.results import checks_of
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl


def done_crawls(home: Home, job: str) -> list[Crawl]:
    """Newest first, and at least one."""
    if done := home.ledger.crawls.all(job=job, states=["done"]):
        return done
    raise InputError(f"No crawl of a job named {job!r} is done. `crawl status` lists the crawls.")


def crawl_to_accept(home: Home, job: str, hosts: list[str]) -> Crawl:
    # A partial crawl since then has not looked at what was held back.
    for crawl in done_crawls(home, job):
        failed = {c.host for c in checks_of(home, crawl.crawl, 10**6) if not c.passed}
        if failed or not crawl.partial:
            break
    if not failed:
        raise InputError(f"No check failed in {crawl.crawl}, so there is nothing to accept.")
    if None not in failed and (passed := set(hosts) - failed):
        raise InputError(f"No check failed on {min(passed)} in {crawl.crawl}.")
    return crawl
