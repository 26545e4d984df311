"""The last stage: compacting a crawl, publishing its dataset and exports, and ending it."""

from collections import Counter
from typing import Any

from crawl_assets.errors import CrawlError
from crawl_assets.export.compact import compact
from crawl_assets.export.dataset.findings import describe_causes
from crawl_assets.export.dataset.publish import has_other_seeds, is_overtaken, publish_dataset
from crawl_assets.export.derived.build import build_used
from crawl_assets.export.events.record import record_events
from crawl_assets.export.publish import publish_exports
from crawl_assets.extract.pipeline.whole_crawl import recount
from crawl_assets.extract.revision import follow_revision
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.current import filed_under
from crawl_assets.store.tables.damage import require_whole
from crawl_assets.store.tables.stored import URLS
from crawl_assets.store.tables.summary import summarise
from crawl_assets.store.warehouse import sized_for

SMALL_CRAWL_BYTES = 2**19  # of its tables, below which one thread publishes it


def levels_are_done(ledger: Ledger, crawl: Crawl) -> bool:
    """A ledger fact: every cell is committed, and the next plan is empty."""
    last = ledger.crawls.last_level(crawl.crawl)
    if last is None or not last.is_last:
        return False
    if crawl.driver == "caller" and not crawl.options.finish:
        return False
    return all(cell.state == "extracted" for cell in ledger.cells.uncompacted(crawl.crawl))


def _limit_reached(context: CrawlContext, summary: dict[str, Any]) -> str | None:
    skipped = summary["reasons"].get("skipped", {})
    if "budget" in skipped:
        levels = context.home.ledger.crawls.levels(context.crawl.crawl)
        limits = {name for level in levels for name in level.counts["limits"]}
        return "max_pages" if "max_pages" in limits else min(limits, default="max_pages")
    return "max_depth" if "depth" in skipped else None


def _nothing_read(crawl: Crawl, summary: dict[str, Any]) -> str:
    if crawl.driver == "import" and not summary["pages"]:
        return "The import was cut off before it had stored its files. Run `crawl import` again."
    causes = [
        f"{count} {outcome} as {reason}"
        + (f" ({summary['examples'][reason]})" if reason in summary["examples"] else "")
        for outcome, reasons in summary["reasons"].items()
        for reason, count in reasons.items()
        if outcome != "fetched"
    ]
    if answers := summary["dataset"]["answers"]:
        causes.insert(0, describe_causes(Counter(answers)))
    verb = "read" if answers else "fetched"
    said = f"No page could be {verb}: {'; '.join(causes) or 'there were no URLs'}."
    if summary["dataset"]["pages"]:
        said += " The dataset and the exports stay as they were."
    return "\n".join([said, *summary["failed_checks"][:3]])


def _is_small(context: CrawlContext) -> bool:
    """The crawl's tables, and the dataset that it is compared with."""
    owners = (context.crawl.crawl, filed_under(context.crawl.job))
    files = (file for owner in owners for file in context.home.ledger.files.live(owner))
    return sum(file.bytes for file in files if file.kind != "warc") < SMALL_CRAWL_BYTES


def finish_crawl(context: CrawlContext) -> Crawl:
    """Safe to repeat, after a kill or after cells have been redone."""
    ledger, journal, name = context.home.ledger, context.journal, context.crawl.crawl
    if not levels_are_done(ledger, context.crawl):
        raise CrawlError(f"{name} has levels left to do. Continue it with `crawl resume {name}`.")
    require_whole(context.home, name)
    follow_revision(context)
    derived: dict[str, Any] = {}
    with journal.phase("publish"), sized_for(context.store.db, is_small=_is_small(context)):
        compact(context)
        summary = summarise(context.home, context.store.db, name)
        limit, urls = _limit_reached(context, summary), context.store.files(URLS)
        is_partial = context.crawl.partial or limit not in (None, "max_depth")
        is_partial = is_partial or has_other_seeds(context) or is_overtaken(context)
        facts = publish_dataset(
            context,
            is_partial,
            lambda: derived.update(build_used(context, feeding_exports=True)),
        )
        if context.store.files(URLS) != urls:  # it has found answers that were not the page
            summary = summarise(context.home, context.store.db, name)
        recount(context, summary)
        summary |= facts | {"partial": is_partial}
        if has_pages := summary["dataset"]["has_pages"]:
            record_events(context)
    if has_pages:
        if context.job.exports:
            with journal.phase("export"):
                summary["exports"] = publish_exports(context, summary)
        if derived := derived | build_used(context, feeding_exports=False):
            summary["derived"] = derived
    with ledger.write():
        current = ledger.crawls.require_epoch(context.crawl)
        ledger.cookies.drop(name)
        error = None if has_pages else _nothing_read(current, summary)
        return ledger.crawls.finish(name, summary, limit, error)
