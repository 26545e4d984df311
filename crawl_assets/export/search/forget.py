"""Taking pages out of the index once their crawls have left the lake."""

from collections.abc import Collection

from crawl_assets.export.search.place import FOLDER
from crawl_assets.store.home import Home


def forget_dropped(home: Home, jobs: Collection[str] | None = None) -> None:
    """Of these jobs, or of all. A home without an index imports nothing for it."""
    if home.settings.search_url or (home.path / FOLDER).exists():
        from crawl_assets.export.search.update import update_jobs

        update_jobs(home, jobs)
