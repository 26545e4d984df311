"""The API as an application, and the thread that serves it."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer

from crawl_assets.app.api.authentication import Authenticator
from crawl_assets.app.api.crawls import crawl_routes
from crawl_assets.app.api.errors import answer_errors
from crawl_assets.app.api.middleware import AccessMiddleware, RateLimit
from crawl_assets.app.api.pages.operations import operation_routes
from crawl_assets.app.api.pages.people import people_routes
from crawl_assets.app.api.pages.sign_in import sign_in_routes
from crawl_assets.app.api.rules import allow
from crawl_assets.app.api.search import search_routes
from crawl_assets.app.api.workers.routes import claim_routes
from crawl_assets.store.home import Home
from crawl_assets.store.journal.metrics import home_metrics
from crawl_assets.web.own_pages import OwnPagesOnly

# The middleware checks tokens. This only tells OpenAPI of them.
_BEARER = [Depends(HTTPBearer(auto_error=False))]


def create_app(
    home: Home,
    say: Callable[[str], None],
    is_ready: Callable[[], bool],
    rate: RateLimit | None = None,
) -> FastAPI:
    # Announced now, since an announcement inside a refused request would be rolled back.
    home.liveness.renew()
    # FastAPI's documentation pages would load their scripts from another site.
    app = FastAPI(title="crawl-assets", version=version("crawl-assets"), openapi_url=None)
    callers = app.state.callers = Authenticator(home.ledger)
    app.add_middleware(AccessMiddleware, callers=callers, rate=rate or RateLimit())
    app.add_middleware(OwnPagesOnly, has_login=True)
    answer_errors(app)
    app.include_router(claim_routes(home), dependencies=_BEARER)
    app.include_router(crawl_routes(home, say), dependencies=_BEARER)
    app.include_router(search_routes(home), dependencies=_BEARER)
    for pages in (sign_in_routes(home), people_routes(home), operation_routes(home)):
        app.include_router(pages, include_in_schema=False)

    @app.get("/healthz", responses={503: {"description": "Dagster is starting or restarting."}})
    @allow("anyone", per_second=None)
    async def healthz() -> JSONResponse:
        """Needs no token."""
        if is_ready():
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "starting"}, 503)

    @app.get("/metrics", dependencies=_BEARER, response_class=PlainTextResponse)
    @allow("operator")
    def metrics() -> PlainTextResponse:
        """The numbers of all runs, for Prometheus."""
        return PlainTextResponse(home_metrics(home), media_type="text/plain; version=0.0.4")

    @app.get("/openapi.json", include_in_schema=False)
    @allow("worker")
    def openapi() -> JSONResponse:
        return JSONResponse(app.openapi())

    return app


@contextmanager
def serving(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        log_level="critical",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
        # Longer than clients and proxies keep one, or it may close just as they send a request.
        timeout_keep_alive=130,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
    thread.start()
    try:
        with app.state.callers.kept_fresh():
            yield
    finally:
        server.should_exit = True
        thread.join()
