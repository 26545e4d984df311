"""Building derived assets: as a crawl finishes, or one alone. Both are safe to repeat."""

import pkgutil

from crawl_assets.errors import InputError
from crawl_assets.export.dataset.publish import republish
from crawl_assets.export.derived.registry import DERIVED, Counts, Derived, built_for
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.tables.assertions import ASSERTIONS
from crawl_assets.store.tables.stored import URLS


def build_used(context: CrawlContext, *, feeding_exports: bool) -> dict[str, Counts]:
    """And what was built of the crawl before is built again or dropped, so that none is stale."""
    built, before, files = {}, built_for(context.crawl), context.home.ledger.files
    for one in (one for one in DERIVED if one.feeds_exports == feeding_exports):
        if one.is_used(context.job) or (one.suits_any_job and one.name in before):
            built[one.name] = one.build(context)
        elif one.name in before and one.tables:
            files.retire(files.live(context.crawl.crawl, one.tables))
            if one.forgetter:
                pkgutil.resolve_name(one.forgetter)(context.home, [context.job.name])
    return built


def build_alone(context: CrawlContext, derived: Derived) -> Counts | None:
    """For a crawl that has finished. None when its job has no use for the asset."""
    ledger, name = context.home.ledger, context.crawl.crawl
    if context.crawl.state != "done":
        raise InputError(f"{name} is {context.crawl.state}, and {derived.name} needs a done crawl.")
    if not context.store.files(URLS):
        raise InputError(
            f"Cells of {name} have been done again. Materialise its `exports` first, "
            "or let `crawl up` do so."
        )
    if not (derived.suits_any_job or derived.is_used(context.job)):
        return None
    counts = derived.build(context)
    if tables := [ASSERTIONS[name] for name in derived.tables if name in ASSERTIONS]:
        republish(context, tables)
    with ledger.write():
        built = built_for(ledger.crawls.get(name)) | {derived.name: counts}
        ledger.crawls.add_to_summary(name, derived=built)
    return counts
