"""`crawl reset`: dropping the corpus and keeping every decision."""

from crawl_assets.app.cli.parser.options import Drop, HomeWithRoom, Yes
from crawl_assets.app.cli.terminal import confirm
from crawl_assets.jobs.text import counted, readable


def reset(home: HomeWithRoom, yes: Yes = False, drop: Drop = None) -> None:
    """Delete every crawl, with its archives, tables, journal and Dagster partitions.

    Jobs, targets, rules, budgets, secrets, tokens, topics, changes and events are kept, and so
    are decisions about entities.

    Example: crawl reset --yes
    """
    from crawl_assets.defs.history import forget_in_own_instance
    from crawl_assets.engine.retention import reset as resetting
    from crawl_assets.store.home import has_ledger, home_path

    path, history = home_path(), drop or []
    size = sum(file.bytes for file in resetting.corpus_files(home, history))
    if not has_ledger(path):
        print(f"There is nothing to reset in {path}.")
        return
    resetting.require_quiet(home)
    crawls = len(home.ledger.crawls.all())
    what = counted(crawls, "crawl") + "".join(f" and `{h}`" for h in history)
    if not yes:
        confirm(f"Delete {what} ({readable(size)}) from {path}?", "reset")
    freed = resetting.reset(home, history)
    forget_in_own_instance(home)
    print(f"Deleted {what}, and freed {readable(freed)}.")
