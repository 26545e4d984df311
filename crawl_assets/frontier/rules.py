"""The rules that admit or skip a URL, as one SQL expression over an offer's columns.

An offer is one way of reaching a URL. Beside the target's columns it has `moved` (by a redirect or
refresh), `paged` (by a pagination rule) and `refusal` (what the linking page said against it).
"""

from collections.abc import Iterable

from crawl_assets.frontier.folders import in_folders
from crawl_assets.jobs.model import Job, Traps
from crawl_assets.store.tables.earlier_ranks import by_earlier_rank
from crawl_assets.store.tables.outcomes import HOST_OF
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import LEADS
from crawl_assets.store.warehouse import literal, literal_list
from crawl_assets.web.globs import like_pattern
from crawl_assets.web.urls import MAX_URL_LENGTH

MAX_REDIRECTS = 20
MAX_SITEMAP_NESTING = 5
BARE_HOST = "if(starts_with(host, 'www.'), host[5:], host)"
_PATH = "regexp_extract(url, '^https?://[^/]*([^?]*)', 1)"
_TARGET = "regexp_replace(url, '^https?://[^/]*', '')"


def matches_any(globs: Iterable[str]) -> str:
    tests = []
    for glob in globs:
        is_whole_url, pattern = like_pattern(glob)
        escape = " ESCAPE '\\'" if "\\" in pattern else ""
        tests.append(f"{'url' if is_whole_url else _TARGET} LIKE {literal(pattern)}{escape}")
    return f"({' OR '.join(tests) or 'false'})"


def under_domains(domains: list[str]) -> str:
    if len(domains) <= 16:
        tests = (f"ends_with('.' || host, {literal('.' + domain)})" for domain in domains)
        return f"({' OR '.join(tests)})"
    labels = "string_split(host, '.')"
    parents = f"list_transform({labels}, lambda label, n: array_to_string({labels}[n:], '.'))"
    return f"list_has_any({parents}, {literal_list(domains)})"


def _is_trap(traps: Traps) -> str:
    segments = f"list_filter(string_split({_PATH}, '/'), lambda s: s != '')"
    # Numbers repeat in honest paths, such as /2001/01/01/01.
    words = f"list_filter({segments}, lambda s: NOT regexp_full_match(s, '[0-9]+'))"
    repeats = f"list_max(map_values(list_aggregate({words}, 'histogram')))"
    parts = "string_split(url, '/')"
    most_segments, most_repeats = traps.max_path_segments, traps.max_segment_repeats

    def has_more(count: int, mark: str) -> str:
        return f"url LIKE '%//%{f'{mark}%' * min(count + 1, MAX_URL_LENGTH)}'"

    # Each costly test comes after a cheap one that most URLs fail.
    return f"""CASE
        WHEN {has_more(traps.max_query_params - 1, "&")} THEN true
        WHEN NOT {has_more(min(most_repeats, most_segments), "/")} THEN false
        WHEN {has_more(most_segments, "/")} AND len({segments}) > {most_segments} THEN true
        WHEN len({parts}) - list_unique({parts}) < {most_repeats} THEN false
        ELSE coalesce({repeats} > {most_repeats}, false)
    END"""


def verdict(job: Job, max_depth: int, ignored: Iterable[str], scope_hosts: str) -> str:
    """Null for an offer that is admitted, else the reason for skipping it."""
    scope = job.scope
    same_host = f"host = {HOST_OF.format('via')}"
    if scope.domains:
        in_domains = f"({under_domains(scope.domains)} OR seed AND (hops = 0 OR {same_host}))"
    else:
        in_domains = f"(seed OR {BARE_HOST} IN (SELECT host FROM {scope_hosts}))"
    included = matches_any(scope.include) if scope.include else "true"
    if scope.seed_folders:
        included = f"({included} AND {in_folders(scope_hosts)})"
    return f"""CASE
        WHEN strlen(url) > {MAX_URL_LENGTH} THEN 'url_too_long'
        WHEN {matches_any(ignored)} THEN 'ignored'
        WHEN refusal IN ('logout', 'caller') THEN refusal
        WHEN hops > if(kind = 'sitemap', {MAX_SITEMAP_NESTING}, {MAX_REDIRECTS}) THEN 'redirects'
        WHEN kind = 'asset' THEN refusal
        WHEN kind = 'sitemap' AND (ends_with(via, '/robots.txt') OR {same_host}) THEN refusal
        WHEN NOT {in_domains} THEN 'scope'
        WHEN seed OR kind = 'sitemap' THEN refusal
        WHEN {matches_any(scope.exclude)} OR NOT {included} THEN 'scope'
        WHEN refusal IS NOT NULL THEN refusal
        WHEN depth > {max_depth} THEN 'depth'
        WHEN paged THEN NULL
        WHEN {_is_trap(job.frontier.traps)} THEN 'trap'
    END"""


def fetch_order(job: Job, store: CrawlStore) -> list[str]:
    """What one host's queued URLs are sorted by, ascending. A hash makes ties repeatable."""
    frontier = job.frontier
    weights = (f"if({matches_any([glob])}, {w}, 0)" for glob, w in frontier.priority.items())
    terms = [f"-({' + '.join(weights) or 0})"] if frontier.order == "priority" else []
    if frontier.topic:  # a URL's best link counts, even a later one
        terms.append(f"-(SELECT max(promise) FROM {store.source(LEADS)} WHERE lead = key)")
    if frontier.order == "priority":
        terms += by_earlier_rank(store)
    plain = {
        "depth": ["-depth", "-since", "position"],
        "random": [f"hash('{frontier.random_seed} ' || key)"],
    }
    return [*terms, *plain.get(frontier.order, ["depth", "since", "position"]), "hash(key)"]
