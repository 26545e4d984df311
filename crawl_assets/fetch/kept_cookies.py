"""Keeping a crawl's cookies between its processes: after a kill, and from one cell to the next."""

from collections.abc import Mapping
from contextlib import suppress

from crawl_assets.errors import InputError
from crawl_assets.store.context import Work
from crawl_assets.web.cookies import CookieJar
from crawl_assets.web.urls import domain_of


def restore_cookies(work: Work, jar: CookieJar) -> None:
    # Without the key the crawl is a new visitor, which is no reason to stop it.
    with suppress(InputError):
        for site, text in work.home.vault.unseal(work.home.ledger.cookies.of(work.crawl.crawl)):
            jar.restore(site, text)


def sealed_cookies(work: Work, changed: Mapping[str, str]) -> dict[str, str]:
    """A login's cookies are never kept: each process logs in for itself."""
    logins = {domain_of(host) for host, site in work.job.sites.items() if site.login}
    with suppress(InputError):
        if work.crawl.finished_at is None:
            return work.home.vault.seal({s: t for s, t in changed.items() if s not in logins})
    return {}
