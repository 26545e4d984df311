"""Keeping a crawl's cookies between its processes: after a kill, and from one cell to the next."""

from collections.abc import Mapping
from contextlib import suppress

from crawl_assets.errors import InputError
from crawl_assets.store.context import CrawlContext
from crawl_assets.web.cookies import CookieJar
from crawl_assets.web.urls import domain_of


def restore_cookies(context: CrawlContext, jar: CookieJar) -> None:
    # Without the key the crawl is a new visitor, which is no reason to stop it.
    with suppress(InputError):
        for site, text in context.home.vault.unseal(
            context.home.ledger.cookies.of(context.crawl.crawl)
        ):
            jar.restore(site, text)


def sealed_cookies(context: CrawlContext, changed: Mapping[str, str]) -> dict[str, str]:
    """A login's cookies are never kept: each process logs in for itself."""
    logins = {domain_of(host) for host, site in context.job.sites.items() if site.login}
    with suppress(InputError):
        if context.crawl.finished_at is None:
            return context.home.vault.seal({s: t for s, t in changed.items() if s not in logins})
    return {}
