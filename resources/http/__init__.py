"""A lenient HTTP/1.1 client behind an address guard. `transport` offers it to httpx."""

from resources.http.client import Client
from resources.http.guard import AddressGuard
from resources.http.messages import HttpFailure, Request, Response, Route
from resources.http.routes import check_route

__all__ = ["AddressGuard", "Client", "HttpFailure", "Request", "Response", "Route", "check_route"]
