"""Turning a template into an answer. Every value is escaped."""

import hashlib
import secrets
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from crawl_assets.store.ledger.users import ROLES

SESSION_COOKIE = "crawl_session"
MAX_REASON_CHARACTERS = 1000
TEMPLATES = Path(__file__).with_name("templates")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _moment(seconds: float | None) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S") if seconds else ""


def _listed(value: object) -> object:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _labelled(row: Markup, headings: list[str]) -> Markup:
    """A narrow screen has no row of headings, so each cell carries its own."""
    first, *cells = str(row).split("<td")
    labels = (f'<td data-label="{escape(heading.lstrip("#"))}"' for heading in headings)
    return Markup(first + "".join(map("".join, zip(labels, cells, strict=True))))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters.update(
        moment=_moment, listed=_listed, labelled=_labelled, number="{:,}".format
    )
    templates.globals.update(roles=ROLES, nonce=secrets.token_hex, max_reason=MAX_REASON_CHARACTERS)
    return templates


def proof_of(cookie: str, purpose: str) -> str:
    """What only one who knows the cookie can tell, and what does not give the cookie away."""
    return hashlib.sha256(f"{purpose} {cookie}".encode()).hexdigest()


def is_proven(proof: str, cookie: str | None, purpose: str) -> bool:
    return bool(
        cookie and secrets.compare_digest(proof.encode(), proof_of(cookie, purpose).encode())
    )


def set_cookie(request: Request, response: Response, name: str, value: str, **more: Any) -> None:
    is_secure = request.url.scheme == "https"
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=is_secure, **more)


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    # A visitor gets a cookie that stands for nobody, so that signing in has a CSRF token too.
    cookie = request.cookies.get(SESSION_COOKIE) or secrets.token_urlsafe(32)
    text = _templates().get_template(f"{template}.html")
    caller, path = getattr(request.state, "caller", None), request.scope["path"]
    html = text.render(me=caller, path=path, csrf=proof_of(cookie, "csrf"), **values)
    response = HTMLResponse(html.encode(errors="replace"), status, _HEADERS)
    if template == "sign_in" and not request.cookies.get(SESSION_COOKIE):
        set_cookie(request, response, SESSION_COOKIE, cookie)
    return response


def see(address: str) -> Response:
    return RedirectResponse(address, 303, _HEADERS)
