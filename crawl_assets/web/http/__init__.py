"""A lenient HTTP/1.1 and HTTP/2 client behind an address guard. `transport` offers it to httpx."""

from crawl_assets.web.http.client import Client
from crawl_assets.web.http.guard import AddressGuard
from crawl_assets.web.http.messages import ClientCertificate, HttpFailure, Request, Response, Route
from crawl_assets.web.http.routes import check_route

__all__ = [
    "AddressGuard",
    "Client",
    "ClientCertificate",
    "HttpFailure",
    "Request",
    "Response",
    "Route",
    "check_route",
]
