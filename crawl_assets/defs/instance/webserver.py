"""Dagster's webserver, which has no login, closed to other sites' pages."""

from dagster_webserver import app, cli
from dagster_webserver.webserver import DagsterWebserver
from starlette.middleware import Middleware

from crawl_assets.web.own_pages import OwnPagesOnly


class _Webserver(DagsterWebserver):
    def build_middleware(self) -> list[Middleware]:
        return [Middleware(OwnPagesOnly), *super().build_middleware()]


if __name__ == "__main__":
    # Its command has no option for middleware.
    app.DagsterWebserver = _Webserver  # type: ignore[misc]
    cli.main()
