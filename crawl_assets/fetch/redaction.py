"""An exchange as the archive may hold it: with no credential in its address or its bodies."""

import hashlib
from dataclasses import replace

from crawl_assets.fetch.hooks import CHANGED_BY
from crawl_assets.fetch.sender import Exchange
from crawl_assets.fetch.task import Row
from crawl_assets.web.codings import CODING_HEADERS, BodyError, decode_body, decode_start
from crawl_assets.web.http import Request, Response
from crawl_assets.web.urls import origin_of
from crawl_assets.web.withholding import Withholder

_MIN_SESSION_CHARS = 16


def needs_redaction(exchange: Exchange, row: Row) -> bool:
    return exchange.site.has_credentials or row["kind"] == "resource"


def redacted(exchange: Exchange, row: Row) -> Exchange:
    """The page in a browser gets the original. `row` is made to describe the copy."""
    assert exchange.response
    site, request = exchange.site, exchange.request
    secrets, is_scripts = site.secrets, row["kind"] == "resource"
    if site.has_credentials:  # a page that prints its request would give the session away
        cookies = (v.split("; ") for n, v in request.headers if n.lower() == "cookie")
        pairs = (pair for each in cookies for pair in each)
        secrets.learn(p for p in pairs if len(p.partition("=")[2]) >= _MIN_SESSION_CHARS)
    if is_scripts:
        request = _request(request, secrets, site.has_credentials)
    if not site.has_credentials:
        return replace(exchange, request=request)
    response = _response(exchange, exchange.response, is_scripts)
    if response.body is not exchange.response.body and row.get("sha256"):
        row["sha256"] = hashlib.sha256(response.body).hexdigest()
    if rendering := exchange.rendering:
        formats = {
            kind: secrets.from_bytes(data) if kind in ("dom", "mhtml") else data
            for kind, data in rendering.formats.items()
        }
        rendering = replace(rendering, formats=formats)
    return replace(exchange, request=request, response=response, rendering=rendering)


def _request(request: Request, secrets: Withholder, learns: bool) -> Request:
    body = secrets.from_request(request.body, learns)
    headers = [
        (n, secrets.from_url(v) if n.lower() == "referer" else v) for n, v in request.headers
    ]
    return replace(request, url=script_url(request.url, secrets), headers=headers, body=body)


def script_url(url: str, secrets: Withholder) -> str:
    return secrets.from_text(secrets.from_url(url))


def _response(exchange: Exchange, response: Response, is_scripts: bool) -> Response:
    secrets, limit = exchange.site.secrets, exchange.max_body
    origin = origin_of(exchange.request.url)
    headers = [(name, secrets.from_text(value, origin)) for name, value in response.headers]
    coding, body = response.coding, response.body
    try:
        plain = decode_body(body, coding, limit) if coding else body
    except BodyError:
        plain = decode_start(body, coding, limit)
    clean = plain
    if is_scripts and "json" in response.fields.get("content-type", ""):
        clean = secrets.from_json_answer(clean)
    if (clean := secrets.from_bytes(clean, origin)) != plain:
        headers = [pair for pair in headers if pair[0].lower() not in CODING_HEADERS]
        headers, body = [*headers, (CHANGED_BY, "withholding")], clean
    return replace(response, headers=headers, body=body)
