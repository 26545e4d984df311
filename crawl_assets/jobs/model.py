"""The job document: what to crawl, how far, how politely, and what to extract and export."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, ValidationError, model_validator

from crawl_assets.jobs import checks
from crawl_assets.jobs.alerts import Alerts
from crawl_assets.jobs.browser import Browser, Capture, Render
from crawl_assets.jobs.data_checks import Checks
from crawl_assets.jobs.documents import Documents, DocumentsEntry
from crawl_assets.jobs.exports import Export
from crawl_assets.jobs.graph import GraphEntry
from crawl_assets.jobs.items import FollowRule, Item, ItemName, ItemOverride
from crawl_assets.jobs.names import check_name
from crawl_assets.jobs.plugins import HookUse, refuse
from crawl_assets.jobs.posts import PostSeed
from crawl_assets.jobs.retention import Retention
from crawl_assets.jobs.schedule import Schedule
from crawl_assets.jobs.selectors import Css, Glob
from crawl_assets.jobs.topics import TopicVersion
from crawl_assets.jobs.values import Bytes, Seconds, Section, Sensitive, is_private
from crawl_assets.web.urls import UrlRules

DEFAULT_USER_AGENT = "crawl-assets/0.1"
# Counts go into 64-bit columns.
_MAX_COUNT = 10**15


class Scope(Section):
    """Seeds pass every rule here. With no `domains`, the scope is the seeds' hosts on any port,
    with or without `www`, and the hosts that seeds redirect to.
    """

    domains: list[checks.Domain] = Field(
        [], description="Domains to stay on, with their subdomains. Default: the seeds' hosts."
    )
    include: list[Glob] = Field([], description="If given, a URL must match one of these globs.")
    exclude: list[Glob] = Field([], description="Globs to skip. They win over `include`.")
    seed_folders: bool = Field(False, description="Stays in the folders that the seeds lead to.")


class Traps(Section):
    max_path_segments: int = Field(40, ge=1, le=10_000, description="Most segments in a path.")
    max_segment_repeats: int = Field(
        3, ge=1, le=10_000, description="Most times that a segment, other than a number, may occur."
    )
    max_query_params: int = Field(40, ge=1, le=10_000, description="Most parameters in a query.")


class Frontier(Section):
    """Redirects, next pages and assets cost no depth, and a page in a sitemap is at depth 1. A URL
    is charged to the budgets once, however many retries and redirects it takes. Seeds are
    charged but always fetched, and assets and sitemaps are free.

    Hosts get even shares of a level. Every order but `breadth` must see a page's links before it
    chooses again, so it takes more and smaller levels. Under `priority`, link rank in the job's
    last crawl breaks ties.
    """

    max_depth: int = Field(10, ge=0, le=10**9, description="Most links from a seed to a page.")
    max_pages: int | None = Field(
        10_000, ge=1, le=_MAX_COUNT, description="Most URLs to fetch in a crawl. Null: no limit."
    )
    max_pages_per_host: int | None = Field(
        None, ge=1, le=_MAX_COUNT, description="Most URLs to fetch from one host in a crawl."
    )
    order: Literal["breadth", "depth", "priority", "random"] = Field(
        "breadth", description="Which queued URLs go first."
    )
    priority: dict[Glob, FiniteFloat] = Field(
        {}, description="URL globs and their weights. A URL's weights are summed; higher is first."
    )
    topic: TopicVersion | None = Field(
        None, description="A topic's version, such as climate@7. Links that promise it go first."
    )
    random_seed: int = Field(
        0, ge=-_MAX_COUNT, le=_MAX_COUNT, description="The seed of the random order."
    )
    sitemaps: bool = Field(False, description="Also queues the URLs in each site's sitemaps.")
    skip_waste: bool = Field(True, description="Skips URLs of a shape that gives no real page.")
    max_age: Seconds | None = Field(
        None, description="Recrawls cheaply: a page that seems unchanged is asked only this often."
    )
    drop_params: list[checks.Parameter] = Field(
        [], description="Query parameters to drop, besides the usual tracking and session ones."
    )
    keep_params: list[checks.Parameter] = Field(
        [], description="Query parameters to keep, although they would be dropped."
    )
    level_size: int = Field(
        100_000, ge=1, le=1_000_000, description="Most URLs in one level. The rest stay queued."
    )
    traps: Traps = Field(Traps(), description="Limits past which a URL is skipped as a `trap`.")


class ClientCert(Section):
    file: checks.FileName = Field(description="A PEM file of the certificate and its issuers.")
    key_file: checks.FileName | None = Field(
        None, description="A PEM file of the private key, unless `file` holds that too."
    )
    passphrase: Sensitive | None = Field(None, description="Opens the key, if it is encrypted.")


class Fetch(Section):
    delay: Seconds = Field(1.0, description="The gap from a host's response to its next request.")
    per_host: int = Field(1, ge=1, le=64, description="Requests in flight to one host.")
    timeout: Seconds = Field(30.0, gt=0, description="The limit on a whole request and response.")
    max_body: Bytes = Field(16 * 2**20, description="The largest body, as received and as decoded.")
    retries: int = Field(2, ge=0, le=20, description="Further tries after a failure, 429 or 5xx.")
    max_wait: Seconds = Field(
        300.0,
        description="The longest Crawl-delay or Retry-After that is waited for. "
        "Past it, the host's URLs are skipped as `crawl_delay` or `retry_after`.",
    )
    user_agent: checks.UserAgent = Field(
        DEFAULT_USER_AGENT, description="The User-Agent. Its first word is the robots.txt token."
    )
    headers: dict[checks.HeaderName, checks.HeaderValue] = Field(
        {}, description="Headers to add to each request."
    )
    allow_addresses: list[checks.Network] = Field(
        [], description="Private networks that may be reached. It holds for the whole job."
    )
    trust_start: bool = Field(
        True, description="Lets the hosts under `start` be private. It holds for the whole job."
    )
    via: Literal["local", "workers"] = Field(
        "local", description="Who sends the requests: the crawl itself, or outside workers."
    )
    recheck: float = Field(
        0.02, ge=0, le=1, description="The share of workers' answers that the crawl fetches again."
    )
    assets: bool = Field(False, description="Also archives each page's images, styles and scripts.")
    render: Render = Field("never", description="Which pages go through a browser.")
    capture: Capture = Field(Capture(), description="What the browser does with each of them.")
    cookies: bool = Field(True, description="Keeps the cookies that each site sets.")
    meta_robots: Literal["obey", "follow", "ignore"] = Field(
        "obey",
        description="`follow` ignores nofollow, and `ignore` also ignores noindex. "
        "robots.txt is always obeyed.",
    )
    revalidate: bool = Field(
        True, description="Sends If-None-Match and If-Modified-Since for pages crawled before."
    )
    ca_file: checks.FileName | None = Field(
        None, description="A PEM file of certificate authorities to trust."
    )
    client_cert: ClientCert | None = Field(
        None, description="A TLS client certificate. It goes only where a private header would."
    )
    proxy: checks.Proxy | None = Field(
        None, description="An HTTP or SOCKS5 proxy's URL, or `none`. Default: the usual variables."
    )
    http2: bool = Field(True, description="Uses HTTP/2 with an HTTPS site that offers it.")
    hooks: list[HookUse] = Field(
        [], description="Plugins that each request passes in order, and its response in reverse."
    )


class BasicLogin(Section):
    username: checks.Username = Field(description="The user's name.")
    password: Sensitive = Field(description="The user's password.")


class FormLogin(Section):
    """The form is sent with its hidden fields before the host's first page. No script is run.

    A redirect to the login page, a 401, a 403 or a match of `logged_out` leads to a new login. A
    password that is refused at first is not tried again, and four later logins that did not help
    are the last, so that the account is not locked.
    """

    url: checks.Url = Field(description="The page with the form.")
    fields: dict[str, Sensitive] = Field(description="What to fill in, by each input's name.")
    css: Css | None = Field(None, description="Picks the form, if the page has several.")
    logged_out: Css | None = Field(
        None, description="A CSS selector that matches only once the session has ended."
    )


class Login(Section):
    """Exactly one of `basic`, `cookies` and `form`.

    A file of cookies is a Netscape `cookies.txt`, or JSON from a browser extension or Playwright.
    With `basic` or `cookies`, a 401 fails the URL as `login`, and five of them fail the rest of the
    host unless the login has opened a page.
    """

    basic: BasicLogin | None = Field(None, description="HTTP basic authentication.")
    cookies: checks.FileName | None = Field(None, description="A file of a browser's cookies.")
    form: FormLogin | None = Field(None, description="A form to fill in and submit.")
    logout: list[Glob] = Field([], description="Further globs of logout links, never followed.")

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if sum(way is not None for way in (self.basic, self.cookies, self.form)) != 1:
            raise ValueError("needs exactly one of basic, cookies and form")
        return self


class Site(Section):
    """What differs for one host name, whatever its scheme and port. Subdomains are other hosts.

    Its headers add to the job's, and its `hooks` replace them.
    """

    fetch: Fetch = Field(Fetch(), description="The fetch settings that differ for this host.")
    login: Login | None = Field(None, description="How to log in to this host.")
    follow: list[FollowRule] | None = Field(None, description="Replaces the job's `follow`.")
    items: dict[str, ItemOverride] = Field({}, description="What differs about each item here.")


class OnChange(Section):
    """A narrower scope, a lower `max_depth`, and an item that is changed or removed are costly.

    Any other change is free, and holds from the next level. A finished crawl is never touched.
    """

    urls: Literal["drop", "keep"] | None = Field(
        None, description="For queued URLs that a narrower scope would not admit. Default: refuse."
    )
    records: Literal["keep", "discard", "extract"] | None = Field(
        None, description="For records that an item made before it changed. Default: refuse."
    )


class Job(Section):
    """What to crawl, how politely, and what to extract and export. Only `name` is required.

    A duration is written as `250ms`, `1s`, `5m`, `2h`, `1d`, `1w` or `2y`, and a size as `500kB` or
    `16MiB`. A bare number is seconds or bytes. A path starts from the job file's folder. A secret
    is `!secret NAME`. In a glob only `*` is special, and it matches `/` too. A glob with a scheme
    must match the whole URL, and any other the whole path and query.

    One value may stand for a list of one. Where text is due, `no` and `1.10` stay as written. Quote
    a value that starts with `*` or `#`. Anchors and aliases work, and an unknown or repeated key is
    an error.

    `start_file` is a path or an `s3://` or `gs://` address of text, CSV, TSV, xlsx or a packed
    source, gzipped or not. Its column is the one headed `url` or `seed`, or else the one that holds
    URLs. A bad line is reported, and the rest go on.
    """

    name: Annotated[str, AfterValidator(check_name)] = Field(
        description="The job's name. With - as _, it is also the SQL schema of its items."
    )
    start: list[checks.Url | PostSeed] = Field([], description="The URLs or POSTs to start from.")
    start_file: checks.FileName | None = Field(
        None, description="A file of more URLs to start from, read anew for each crawl."
    )
    scope: Scope = Field(Scope(), description="Which URLs belong to the crawl.")
    follow: list[FollowRule] | None = Field(
        None, description="Which links to follow. Default: every link in scope."
    )
    frontier: Frontier = Field(Frontier(), description="How far to go, and in what order.")
    fetch: Fetch = Field(Fetch(), description="How to make requests.")
    browser: Browser = Field(Browser(), description="The browsers that `fetch.render` uses.")
    sites: dict[checks.Host, Site] = Field({}, description="What differs for one host.")
    documents: DocumentsEntry = Field(False, description="Keeps each page and file as Markdown.")
    search: bool = Field(False, description="Indexes the pages for `crawl search`.")
    ranks: bool = Field(False, description="Computes link rank when a crawl ends.")
    items: dict[ItemName, Item] = Field({}, description="The kinds of record to extract, by name.")
    graph: GraphEntry = Field(
        None, description="Feeds the entity graph, as a job with entity fields does anyway."
    )
    checks: Checks = Field(Checks(), description="When a crawl may drop nothing from a host.")
    on_drift: Literal["keep", "export"] = Field(
        "keep", description="For a host that has drifted: keep its last good records, or export."
    )
    exports: list[Export] = Field([], description="Where to deliver tables when a crawl ends.")
    schedule: Schedule | None = Field(
        None, description="When `crawl up` starts a crawl, once the job has been applied."
    )
    on_change: OnChange = Field(
        OnChange(), description="What `crawl apply` does to an unfinished crawl at a costly change."
    )
    alerts: Alerts = Field(Alerts(), description="Which changes raise an alert, and who is told.")
    retention: Retention = Field(Retention(), description="Which of its old crawls are kept.")
    # Not a key of the document.
    folder: str = Field(".", description="The folder that relative paths start from.")

    @model_validator(mode="wrap")
    @classmethod
    def _keys_agree(cls, data: Any, validate: Any) -> Any:
        if problems := list(checks.cross_problems(data)):
            try:
                validate(data)
            except ValidationError as failure:
                refuse(problems, failure.errors())
            refuse(problems)
        return validate(data)

    @property
    def keeps_documents(self) -> bool:
        return bool(self.documents) or self.search

    @property
    def document_settings(self) -> Documents:
        return self.documents if isinstance(self.documents, Documents) else Documents()

    @property
    def reads_sitemaps(self) -> bool:
        return self.frontier.sitemaps or bool(self.frontier.max_age)

    @property
    def schema_name(self) -> str:
        return self.name.replace("-", "_")

    @property
    def start_urls(self) -> list[str]:
        return [seed if isinstance(seed, str) else seed.url for seed in self.start]

    @property
    def url_globs(self) -> list[str]:
        """The globs with which it asks for URLs."""
        matches = (glob for item in self.items.values() for glob in item.match)
        return [*self.scope.include, *matches]

    def has_credentials_for(self, host: str) -> bool:
        site = self.sites.get(host)
        headers = self.fetch.headers | site.fetch.headers if site else self.fetch.headers
        is_known = self.fetch.client_cert or (site and (site.login or site.fetch.client_cert))
        return bool(is_known) or any(is_private(*pair) for pair in headers.items())

    def url_rules(self) -> UrlRules:
        return UrlRules(self.frontier.drop_params, self.frontier.keep_params)

    def path(self, relative: str) -> Path:
        return Path(self.folder) / Path(relative).expanduser()

    def fetch_for(self, host: str) -> Fetch:
        """The job's fetch settings, with those that the host's entry in `sites` spells out."""
        site = self.sites.get(host)
        if site is None:
            return self.fetch
        changes = {name: getattr(site.fetch, name) for name in site.fetch.model_fields_set}
        replaced = {name.lower() for name in site.fetch.headers}
        kept = {name: v for name, v in self.fetch.headers.items() if name.lower() not in replaced}
        changes["headers"] = kept | site.fetch.headers
        own = {
            name: v for name, v in site.fetch.capture if name in site.fetch.capture.model_fields_set
        }
        changes["capture"] = self.fetch.capture.model_copy(update=own)
        return self.fetch.model_copy(update=changes)

    def to_json(self) -> str:
        # Unset keys stay unset, since a site overrides only the keys that it names.
        return self.model_dump_json(exclude_unset=True, by_alias=True)
