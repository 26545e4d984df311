"""Signing in, with a token or with GitHub, and signing out."""

import secrets

from fastapi import APIRouter, HTTPException, Request, Response

from crawl_assets.app.api.auth.accounts import Accounts
from crawl_assets.app.api.auth.github import CALLBACK_PATH, GitHub, configured_github
from crawl_assets.app.api.pages.forms import Fields, page_for
from crawl_assets.app.api.pages.render import (
    SESSION_COOKIE,
    TEMPLATES,
    is_proven,
    proof_of,
    render,
    see,
    set_cookie,
)
from crawl_assets.app.api.rules import allow
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.sessions import SESSION_SECONDS
from crawl_assets.store.ledger.tokens import digest_of

# Holds the PKCE verifier. The state is derived from it, which ties both to one browser.
VERIFIER_COOKIE = "crawl_github"
VERIFIER_SECONDS = 600


def origin_of(request: Request) -> str:
    return str(request.base_url).rstrip("/")


def sign_in_routes(home: Home) -> APIRouter:
    router, ledger, github = APIRouter(), home.ledger, configured_github(home.settings)

    def require_github() -> GitHub:
        if github is None:
            raise HTTPException(404, "Sign-in with GitHub is not set up here.")
        return github

    def enter(request: Request, name: str, token: str | None = None) -> Response:
        ledger.sessions.close(request.cookies.get(SESSION_COOKIE, ""))
        response, cookie = see("/account"), ledger.sessions.open(name, token)
        set_cookie(request, response, SESSION_COOKIE, cookie, max_age=SESSION_SECONDS)
        return response

    @router.get("/style.css")
    @allow("anyone")
    def style() -> Response:
        return Response((TEMPLATES / "style.css").read_bytes(), media_type="text/css")

    @router.get("/")
    @page_for("anyone")
    def front(request: Request) -> Response:
        return see("/account" if request.state.caller else "/sign-in")

    @router.get("/sign-in")
    @page_for("anyone")
    def sign_in_page(request: Request) -> Response:
        return render(request, "sign_in", has_github=bool(github), error=None)

    @router.post("/sign-in")
    @page_for("anyone")
    def sign_in(request: Request, fields: Fields) -> Response:
        token = fields.get("token", "").strip()
        if caller := ledger.tokens.caller(digest_of(token)):
            return enter(request, caller.name, token)
        error = "That token is unknown, or has been replaced."
        return render(request, "sign_in", 422, has_github=bool(github), error=error)

    @router.post("/sign-out")
    @page_for("anyone")
    def sign_out(request: Request, _: Fields) -> Response:
        ledger.sessions.close(request.cookies[SESSION_COOKIE])
        response = see("/sign-in")
        response.delete_cookie(SESSION_COOKIE)
        return response

    @router.get("/sign-in/github")
    @page_for("anyone")
    def to_github(request: Request) -> Response:
        verifier = secrets.token_urlsafe(48)
        state = proof_of(verifier, "state")
        response = see(require_github().authorization_url(origin_of(request), state, verifier))
        set_cookie(request, response, VERIFIER_COOKIE, verifier, max_age=VERIFIER_SECONDS)
        return response

    @router.get(CALLBACK_PATH)
    @page_for("anyone")
    def from_github(request: Request, state: str = "", code: str = "") -> Response:
        github, verifier = require_github(), request.cookies.get(VERIFIER_COOKIE, "")
        if not is_proven(state, verifier, "state"):
            raise HTTPException(403, "This sign-in was begun elsewhere or too long ago. Try again.")
        if not code:
            raise HTTPException(403, "GitHub did not grant the sign-in.")
        try:
            identity = github.identify(origin_of(request), code, verifier)
        except CrawlError as error:
            raise HTTPException(403 if isinstance(error, InputError) else 502, str(error)) from None
        accounts = Accounts(ledger, "sign-in:github", "signed in with GitHub")
        response = enter(request, accounts.admit_from_github(*identity, github.needs_approval))
        response.delete_cookie(VERIFIER_COOKIE)
        return response

    return router
