"""A job's fetch settings made ready to send, with its secrets looked up."""

import base64
import re
from dataclasses import dataclass, field

from crawl_assets.errors import InputError
from crawl_assets.fetch.browser.settings import RenderSettings
from crawl_assets.fetch.hooks import Chain
from crawl_assets.jobs.model import Fetch, Job, Login
from crawl_assets.jobs.values import SecretRef, Sensitive, is_private
from crawl_assets.store.vault import Vault
from crawl_assets.web.codings import ACCEPT_ENCODING
from crawl_assets.web.cookies import CookieJar
from crawl_assets.web.globs import Globs
from crawl_assets.web.http import AddressGuard, Route, check_route
from crawl_assets.web.unsafe import naming_globs
from crawl_assets.web.urls import host_of

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
SITEMAP_BYTES = 64 * 2**20  # the protocol allows 50 MiB, which is above the default `max_body`


@dataclass
class SiteSettings:
    fetch: Fetch
    route: Route
    headers: dict[str, tuple[str, str]] = field(repr=False)  # by lower-case name
    private: frozenset[str]  # lower-case names whose values stay out of the archive
    login: Login | None = None
    form_values: dict[str, str] = field(default_factory=dict, repr=False)
    hooks: Chain | None = field(default=None, repr=False)

    @property
    def keeps_cookies(self) -> bool:
        return self.fetch.cookies or self.login is not None

    def headers_with(self, cookie: str) -> dict[str, tuple[str, str]]:
        fixed = f"{self.headers['cookie'][1]}; " if "cookie" in self.headers else ""
        return self.headers | {"cookie": ("Cookie", fixed + cookie)}

    def max_body_of(self, kind: str) -> int:
        if kind == "sitemap" and "max_body" not in self.fetch.model_fields_set:
            return SITEMAP_BYTES
        return self.fetch.max_body

    def logs_out(self, url: str) -> bool:
        if self.login is None:
            return False
        from crawl_assets.web.forms import is_logout_link

        return is_logout_link(url) or Globs(self.login.logout).matches(url)


class JobSettings:
    """Making one checks every secret, certificate and cookie file, before any request."""

    def __init__(self, job: Job, vault: Vault) -> None:
        self.job = job
        self._vault = vault
        self.jar = CookieJar()
        self.named_actions = naming_globs(job.url_globs)
        self.guard = AddressGuard(map(host_of, job.start_urls), job.fetch.allow_addresses)
        self.uses_workers = any(job.fetch_for(host).via == "workers" for host in ("", *job.sites))
        self._default = self._prepare("")
        self._sites = {host: self._prepare(host) for host in job.sites}
        renders = any(
            site.fetch.render != "never" for site in (self._default, *self._sites.values())
        )
        self.rendering = RenderSettings(job, self._reveal) if renders else None

    def of(self, host: str) -> SiteSettings:
        return self._sites.get(host, self._default)

    def _reveal(self, value: Sensitive) -> str:
        if isinstance(value, SecretRef):
            return self._vault.reveal(value.secret, self.job.name)
        return value

    def _header_value(self, name: str, value: Sensitive) -> str:
        text = self._reveal(value)
        if re.search(r"[\r\n\0]", text):
            raise InputError(f"The value of the header {name} holds a line break.")
        return text.encode().decode("latin-1")

    def _prepare(self, host: str) -> SiteSettings:
        fetch = self.job.fetch_for(host)
        site = self.job.sites.get(host)
        login = site.login if site else None
        given: dict[str, Sensitive] = {
            "User-Agent": fetch.user_agent,
            "Accept": ACCEPT,
            "Accept-Encoding": ACCEPT_ENCODING,
            **fetch.headers,
        }
        if login and login.basic:
            pair = f"{self._reveal(login.basic.username)}:{self._reveal(login.basic.password)}"
            given["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        if login and login.cookies:
            self.jar.load(self.job.path(login.cookies), host)
        private = {
            name.lower()
            for name, value in given.items()
            if is_private(name, value)
            or (site and name in site.fetch.headers and not name.lower().startswith("accept"))
        }
        if fetch.via == "workers":
            from crawl_assets.fetch.remote.privacy import require_public

            require_public(host, fetch, login, private)
        route = Route(
            str(self.job.path(fetch.ca_file)) if fetch.ca_file else None,
            self._reveal(fetch.proxy) if fetch.proxy else None,
        )
        check_route(route)
        headers = {name.lower(): (name, self._header_value(name, v)) for name, v in given.items()}
        form = login.form.fields if login and login.form else {}
        values = {name: self._reveal(value) for name, value in form.items()}
        for use in fetch.hooks:
            use.require(self.job.name)
        hooks = Chain(fetch.hooks, self._reveal, fetch.timeout) if fetch.hooks else None
        withheld = frozenset({*private, "cookie"})
        return SiteSettings(fetch, route, headers, withheld, login, values, hooks)
