"""The job document: what to crawl, how far, how politely, and what to extract and export."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from crawl_assets.jobs.exports import Export
from crawl_assets.jobs.items import FollowRule, Item, ItemOverride
from crawl_assets.jobs.values import Bytes, Seconds, Section, Sensitive

DEFAULT_USER_AGENT = "crawl-assets/0.1"


class Scope(Section):
    domains: list[str] = []
    include: list[str] = []
    exclude: list[str] = []


class Traps(Section):
    max_path_segments: int = Field(40, ge=1)
    max_segment_repeats: int = Field(3, ge=1)
    max_query_params: int = Field(40, ge=1)


class Frontier(Section):
    max_depth: int = Field(10, ge=0)
    max_pages: int | None = Field(10_000, ge=1)
    max_pages_per_host: int | None = Field(None, ge=1)
    order: Literal["breadth", "depth", "priority", "random"] = "breadth"
    priority: dict[str, float] = {}
    random_seed: int = 0
    sitemaps: bool = False
    drop_params: list[str] = []
    keep_params: list[str] = []
    level_size: int = Field(100_000, ge=1, le=1_000_000)
    traps: Traps = Traps()


class Fetch(Section):
    delay: Seconds = 1.0
    per_host: int = Field(1, ge=1, le=64)
    timeout: Seconds = Field(30.0, gt=0)
    max_body: Bytes = 16 * 2**20
    retries: int = Field(2, ge=0, le=20)
    max_wait: Seconds = 300.0
    user_agent: str = DEFAULT_USER_AGENT
    headers: dict[str, Sensitive] = {}
    allow_addresses: list[str] = []
    assets: bool = False
    cookies: bool = True
    revalidate: bool = True
    ca_file: str | None = None
    proxy: Sensitive | None = None


class BasicLogin(Section):
    username: Sensitive
    password: Sensitive


class FormLogin(Section):
    url: str
    fields: dict[str, Sensitive]
    css: str | None = None
    logged_out: str | None = None


class Login(Section):
    basic: BasicLogin | None = None
    cookies: str | None = None
    form: FormLogin | None = None
    logout: list[str] = []


class Site(Section):
    fetch: Fetch = Fetch()
    login: Login | None = None
    follow: list[FollowRule] | None = None
    items: dict[str, ItemOverride] = {}


class Job(Section):
    name: str
    start: list[str] = []
    start_file: str | None = None
    scope: Scope = Scope()
    follow: list[FollowRule] | None = None
    frontier: Frontier = Frontier()
    fetch: Fetch = Fetch()
    sites: dict[str, Site] = {}
    documents: bool = False
    items: dict[str, Item] = {}
    exports: list[Export] = []
    # Not a key of the document: the folder that its relative paths start from.
    folder: str = "."

    @property
    def schema_name(self) -> str:
        return self.name.replace("-", "_")

    def path(self, relative: str) -> Path:
        return Path(self.folder) / Path(relative).expanduser()

    def fetch_for(self, host: str) -> Fetch:
        """The job's fetch settings, with those that the host's entry in `sites` spells out."""
        site = self.sites.get(host)
        if site is None:
            return self.fetch
        changes = {name: getattr(site.fetch, name) for name in site.fetch.model_fields_set}
        changes["headers"] = self.fetch.headers | site.fetch.headers
        return self.fetch.model_copy(update=changes)

    def to_json(self) -> str:
        # Unset keys stay unset, since a site overrides only the keys that it names.
        return self.model_dump_json(exclude_unset=True, by_alias=True)
