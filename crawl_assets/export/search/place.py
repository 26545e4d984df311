"""Where a home's index is. Finding it takes no ledger."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crawl_assets.errors import InputError
from crawl_assets.export.search.index import Index
from crawl_assets.settings import Settings, read_settings

FOLDER = "search"


@contextmanager
def open_index(home_path: Path, settings: Settings | None = None) -> Iterator[Index]:
    url = (settings or read_settings()).search_url
    index: Index
    if not url:
        from crawl_assets.export.search.embedded import TantivyIndex

        index = TantivyIndex(home_path / FOLDER)
    elif url.lower().startswith(("http://", "https://")):
        from crawl_assets.export.search.opensearch import OpenSearchIndex

        index = OpenSearchIndex(url)
    else:
        raise InputError(
            "CRAWL_SEARCH_URL must be an OpenSearch address, such as http://localhost:9200/pages. "
            "Unset it to keep the index in the home."
        )
    with closing(index):
        yield index
