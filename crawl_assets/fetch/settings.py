"""A job's fetch settings made ready to send, with its secrets looked up."""

import base64
import hashlib
import re
from dataclasses import dataclass, field, replace

from crawl_assets.errors import InputError
from crawl_assets.fetch.browser.settings import RenderSettings
from crawl_assets.fetch.hooks import Chain
from crawl_assets.fetch.origins import CredentialOrigins
from crawl_assets.jobs.masking import holds_credential, is_password
from crawl_assets.jobs.model import Fetch, Job, Login
from crawl_assets.jobs.values import SecretRef, Sensitive, is_private
from crawl_assets.store.vault import Vault
from crawl_assets.web.codings import ACCEPT_ENCODING
from crawl_assets.web.cookies import CookieJar
from crawl_assets.web.globs import Globs
from crawl_assets.web.http import AddressGuard, ClientCertificate, Route, check_route
from crawl_assets.web.logout import is_logout_link
from crawl_assets.web.unsafe import naming_globs
from crawl_assets.web.urls import host_of, origin_of
from crawl_assets.web.withholding import WITHHELD, Withholder

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
SITEMAP_BYTES = 64 * 2**20  # the protocol allows 50 MiB, which is above the default `max_body`


@dataclass
class SiteSettings:
    fetch: Fetch
    route: Route
    headers: dict[str, tuple[str, str]] = field(repr=False)  # by lower-case name
    private: frozenset[str]  # lower-case names whose values stay out of the archive
    jar: CookieJar = field(repr=False)
    secrets: Withholder = field(repr=False)
    has_credentials: bool
    identity: str  # the job's name, since two jobs may be two users
    login: Login | None = None
    form_values: dict[str, str] = field(default_factory=dict, repr=False)
    hooks: Chain | None = field(default=None, repr=False)

    @property
    def keeps_cookies(self) -> bool:
        return self.fetch.cookies or self.login is not None

    def headers_with(self, cookie: str) -> dict[str, tuple[str, str]]:
        fixed = f"{self.headers['cookie'][1]}; " if "cookie" in self.headers else ""
        return self.headers | {"cookie": ("Cookie", fixed + cookie)}

    def asker(self, status: int) -> str:
        """Who else may use a robots.txt that came with this status. It holds no secret."""
        if not self.has_credentials and (status < 300 or status in (404, 410)):
            return "anybody"
        # A refusal may be meant for one user agent.
        shown = [pair for name, pair in sorted(self.headers.items()) if name not in self.private]
        way = (shown, self.has_credentials and self.identity, self.fetch.proxy is not None)
        return hashlib.sha256(repr(way).encode()).hexdigest()[:16]

    def max_body_of(self, kind: str) -> int:
        if kind == "sitemap" and "max_body" not in self.fetch.model_fields_set:
            return SITEMAP_BYTES
        return self.fetch.max_body

    def logs_out(self, url: str) -> bool:
        if not self.has_credentials:
            return False
        return is_logout_link(url) or bool(self.login and Globs(self.login.logout).matches(url))


class JobSettings:
    """Making one checks every secret, certificate and cookie file, before any request."""

    def __init__(self, job: Job, vault: Vault, typed: str | None = None) -> None:
        """`typed` is a URL that the user gave beside the job."""
        self.job = job
        self._vault = vault
        for seed in job.start:
            self._reveal(str(seed))  # which refuses one from a printed job
        self.jar = CookieJar()
        self.named_actions = naming_globs(job.url_globs)
        self._strangers_jar = CookieJar()  # for origins that a login's cookies are not meant for
        self._secrets = Withholder()
        extra = [typed] if typed else []
        self.origins = CredentialOrigins(job)
        self.origins.add_seeds(() if job.start else extra)
        trusted = map(host_of, [*job.start_urls, *extra]) if job.fetch.trust_start else ()
        self.guard = AddressGuard(trusted, job.fetch.allow_addresses)
        self.uses_workers = any(job.fetch_for(host).via == "workers" for host in ("", *job.sites))
        self._default = self._prepare("")
        self._sites = {host: self._prepare(host) for host in job.sites}
        every = [self._default, *self._sites.values()]
        self.has_credentials = any(site.has_credentials for site in every)
        self._limited: dict[tuple[str, bool, bool, bool], SiteSettings] = {}
        renders = any(site.fetch.render != "never" for site in every)
        self.rendering = RenderSettings(job, self._reveal) if renders else None

    def of(self, host: str) -> SiteSettings:
        """With all that the job gives for the host. A request is made with `at`."""
        return self._sites.get(host, self._default)

    def at(self, url: str, host: str) -> SiteSettings:
        """With only the credentials that are meant for this URL's origin."""
        if not self.has_credentials:
            return self.of(host)
        origin, origins = origin_of(url), self.origins
        has_entry = host in self._sites
        return self._limit(
            host if has_entry else "",
            origins.takes_the_jobs(origin),
            has_entry and origins.takes_the_sites(host, origin),
            origins.takes_cookies(host, origin),
        )

    def for_strangers(self) -> SiteSettings:
        return self._limit("", False, False, True)

    def _limit(self, host: str, jobs: bool, sites: bool, cookies: bool) -> SiteSettings:
        if known := self._limited.get(key := (host, jobs, sites, cookies)):
            return known
        whole, entry = self.of(host), self.job.sites.get(host)
        own = {name.lower() for name in entry.fetch.headers} if entry else set()
        own |= {"authorization"} if whole.login and whole.login.basic else set()
        headers = {
            name: pair
            for name, pair in whole.headers.items()
            if name not in whole.private or name == "user-agent" or (sites if name in own else jobs)
        }
        own_keys = entry.fetch.model_fields_set if entry else set()
        keeps_hooks = sites if "hooks" in own_keys else jobs
        keeps_cert = sites if "client_cert" in own_keys else jobs
        limited = self._limited[key] = replace(
            whole,
            route=whole.route if keeps_cert else replace(whole.route, certificate=None),
            headers=headers,
            hooks=whole.hooks and (whole.hooks if keeps_hooks else whole.hooks.without_secrets()),
            jar=self.jar if cookies else self._strangers_jar,
            has_credentials=whole.has_credentials and (jobs or sites),
        )
        return limited

    def _reveal(self, value: Sensitive) -> str:
        if isinstance(value, SecretRef):
            return self._vault.reveal(value.secret, self.job.name)
        if WITHHELD in value:
            raise InputError(
                f"Job {self.job.name} has {WITHHELD} in place of a value, as a printed job does. "
                "Write the value there, or `!secret NAME`."
            )
        return value

    def _reveal_key(self, value: Sensitive) -> str:
        """A value that is taken out of any answer that repeats it."""
        text = self._reveal(value)
        self._secrets.add(text)
        return text

    def _header_value(self, name: str, value: Sensitive) -> str:
        text = self._reveal(value)
        if is_private(name, value) and name.lower() != "cookie":
            self._secrets.add(text.rpartition(" ")[2] if text.count(" ") == 1 else text)  # Bearer …
        if re.search(r"[\r\n\0]", text):
            raise InputError(f"The value of the header {name} holds a line break.")
        return text.encode().decode("latin-1")

    def _certificate(self, fetch: Fetch) -> ClientCertificate | None:
        if (given := fetch.client_cert) is None:
            return None
        return ClientCertificate(
            str(self.job.path(given.file)),
            str(self.job.path(given.key_file)) if given.key_file else None,
            self._reveal(given.passphrase) if given.passphrase else None,
        )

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
            pair = f"{self._reveal(login.basic.username)}:{self._reveal_key(login.basic.password)}"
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
            self._certificate(fetch),
            fetch.http2,
        )
        check_route(route)
        headers = {name.lower(): (name, self._header_value(name, v)) for name, v in given.items()}
        form = login.form.fields if login and login.form else {}
        values = {
            name: self._reveal_key(value) if is_password(name, value) else self._reveal(value)
            for name, value in form.items()
        }
        for use in fetch.hooks:
            use.require(self.job.name)
        hooks = Chain(fetch.hooks, self._reveal_key, fetch.timeout) if fetch.hooks else None
        has_secret_hook = any(holds_credential(use.model_extra) for use in fetch.hooks)
        return SiteSettings(
            fetch,
            route,
            headers,
            frozenset({*private, "cookie"}),
            self.jar,
            self._secrets,
            bool(private or login or has_secret_hook or route.certificate),
            self.job.name,
            login,
            values,
            hooks,
        )
