"""Making a crawl's report, and putting it in place."""

from pathlib import Path

from crawl_assets.errors import DiskFullError, InputError, for_user
from crawl_assets.export.atomic_write import replacing
from crawl_assets.export.report.facts import gather
from crawl_assets.export.report.page import render
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl


def report_html(home: Home, crawl: Crawl) -> str:
    crawl.require_tables()
    with home.duckdb() as db:
        return render(gather(home, db, crawl))


def write_report(home: Home, crawl: Crawl, to: Path | None) -> Path:
    """Into `CRAWL.html`, unless `to` names a file."""
    path = (to or Path()).expanduser()
    path = path / f"{crawl.crawl}.html" if path.is_dir() else path
    text = report_html(home, crawl)
    try:
        with replacing(path, lambda: None) as draft:
            draft.write_text(text, "utf-8", errors="replace")
    except (OSError, InputError) as error:
        if isinstance(failure := for_user(error), DiskFullError):
            raise failure from error
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"The report cannot be written to {path}: {cause}.") from error
    return path
