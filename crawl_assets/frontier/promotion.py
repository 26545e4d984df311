"""A URL that was fetched as an asset, and so not read, is fetched again if a link leads to it."""

from crawl_assets.frontier.admit import TARGET_COLUMNS, Admission, link_offers
from crawl_assets.jobs.model import Job
from crawl_assets.store.tables.outcomes import latest_seen
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, LINKS, SEEN
from crawl_assets.store.warehouse import scalar

_MEDIA = "^(image|font|audio|video)/|css|script|font|manifest|vtt|wasm"


def promote_assets(store: CrawlStore, job: Job, admission: Admission) -> None:
    """Adds to the plan's decisions. Most assets are images, which nobody reads."""
    if not any(job.fetch_for(host).assets for host in ("", *job.sites)):
        return
    readable = f"""
        CREATE OR REPLACE TEMP TABLE readable AS
        SELECT DISTINCT key FROM {store.source(ATTEMPTS)}
        WHERE kind = 'asset' AND final AND outcome = 'fetched' AND status < 400
            AND NOT regexp_matches(lower(coalesce(content_type, '')), '{_MEDIA}')"""
    if not scalar(store.db, readable):
        return
    seen = f"(FROM {latest_seen(store.source(SEEN))} WHERE reason IS NULL)"
    links = f"""(
        FROM {store.source(LINKS)} WHERE kind != 'asset' AND coalesce(dst_key, dst) IN (
            SELECT key FROM {seen} SEMI JOIN readable USING (key) WHERE kind = 'asset'))"""
    store.db.execute(f"""
        INSERT INTO decided BY NAME
        SELECT {TARGET_COLUMNS}, position, moved, false AS lowered,
            if(moved, 'none', 'page') AS charge
        FROM (FROM {link_offers(links, seen, admission.max_depth)} ANTI JOIN decided USING (key))
        WHERE kind = 'page' AND ({admission.verdict()}) IS NULL
        QUALIFY row_number() OVER (PARTITION BY key ORDER BY depth, position, via) = 1""")
