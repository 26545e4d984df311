"""`GET /api/search`. It reads only the index, so it answers while the ledger is down."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from crawl_assets.app.api.refused import Refused
from crawl_assets.app.api.rules import allow
from crawl_assets.errors import CrawlError
from crawl_assets.export.search.index import MAX_RESULTS
from crawl_assets.export.search.place import open_index
from crawl_assets.store.home import Home


class SearchResult(BaseModel):
    url: str
    title: str
    snippet: str = Field(description="Plain text from the page. Escape it to show it as HTML.")
    score: float
    job: str


class SearchAnswer(BaseModel):
    results: list[SearchResult] = Field(description="Best first.")


def search_routes(home: Home) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/search", responses={503: {"description": "The index cannot be read."}})
    @allow("operator", outlasts_ledger=True)
    def search_pages(
        q: Annotated[str, Query(description="Any text.")],
        job: Annotated[str | None, Query(description="Only this job's pages.")] = None,
        limit: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 10,
    ) -> SearchAnswer:
        """Search the pages of the jobs that have `search: true`."""
        from crawl_assets.export.search.query import search

        try:
            with open_index(home.path, home.settings) as index:
                found = search(index, q, job=job or None, limit=limit)
        except CrawlError as error:
            raise Refused(503, str(error)) from None
        return SearchAnswer(results=[SearchResult(**result._asdict()) for result in found])

    return router
