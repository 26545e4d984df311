"""The origins that a job's credentials are meant for."""

from collections.abc import Iterable

from crawl_assets.jobs.model import Job
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.tables.stored import SEEDS
from crawl_assets.web.urls import domain_of, host_of, origin_of


def with_tls(origin: str) -> set[str]:
    """A site on port 80 may move to 443. Nothing leads the other way."""
    host = host_of(origin)
    return {origin, f"https://{host}"} if origin == f"http://{host}" else {origin}


class CredentialOrigins:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._seeds: set[str] = set()
        self._named: dict[str, set[str]] = {}  # by host of `sites`
        self._began_with_tls = False
        self._logins = {host for host, site in job.sites.items() if site.login}
        self._login_domains = set(map(domain_of, self._logins))
        self._passed: set[str] = set()
        self.add_seeds(job.start_urls)

    def pass_through(self, origin: str, form_url: str) -> None:
        """A login may lead over other origins, any of which can set its session's cookie."""
        if origin.startswith("https:") or form_url.startswith("http:"):
            self._passed.add(origin)

    def add_seeds(self, urls: Iterable[str]) -> None:
        for url in urls:
            origins = with_tls(origin_of(url))
            self._seeds |= origins
            self._began_with_tls |= url.startswith("https:")
            if (host := host_of(url)) in self._job.sites:
                self._named.setdefault(host, set()).update(origins)

    def takes_the_jobs(self, origin: str) -> bool:
        return origin in self._seeds

    def takes_the_sites(self, host: str, origin: str) -> bool:
        """`sites` names a host, so its seeds and its login form say which origins are meant."""
        login = self._job.sites[host].login
        form = origin_of(login.form.url) if login and login.form else None
        if form and origin in with_tls(form):
            return True
        if host in self._named:
            return origin in self._named[host]
        is_tls_meant = self._began_with_tls or (form or "").startswith("https:")
        return origin.startswith("https:") or not is_tls_meant

    def takes_cookies(self, host: str, origin: str) -> bool:
        """A cookie knows no port or scheme, and a login's may be for its whole domain."""
        if origin in self._passed:
            return True
        if host in self._logins:
            return self.takes_the_sites(host, origin)
        if origin.startswith("https:") or domain_of(host) not in self._login_domains:
            return True
        return origin in self._seeds or not self._began_with_tls


def stored_seed_origins(context: CrawlContext) -> list[str]:
    """Those of a start file and of targets too. An API's caller cannot add to the job's own."""
    crawl, store = context.crawl, context.store
    if context.job.start and (crawl.options.own_seeds or crawl.driver == "caller"):
        return []
    query = f"SELECT DISTINCT regexp_extract(url, '^https?://[^/]*') FROM {store.source(SEEDS)}"
    return [origin for (origin,) in store.db.execute(query).fetchall()]
