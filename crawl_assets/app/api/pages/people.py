"""A volunteer's own page, and the admins' pages of users and workers."""

from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Request, Response

from crawl_assets.app.api.auth.accounts import Accounts, checked_role, list_accounts
from crawl_assets.app.api.pages.forms import Change, FormRoute, Submitted, page_for
from crawl_assets.app.api.pages.render import SESSION_COOKIE, render, see
from crawl_assets.app.api.pages.sign_in import origin_of
from crawl_assets.app.api.rules import caller_of
from crawl_assets.store.home import Home

PAGE_ROWS = 100
Offset = Annotated[int, Query(ge=0)]


def _page_of(rows: Sequence[Any], offset: int) -> dict[str, Any]:
    end = offset + PAGE_ROWS
    return {"rows": rows[offset:end], "more": f"?offset={end}" if end < len(rows) else None}


def people_routes(home: Home) -> APIRouter:
    router, ledger = APIRouter(route_class=FormRoute), home.ledger

    def accounts(change: Submitted) -> Accounts:
        return Accounts(ledger, change.actor, change.reason)

    def made_at(name: str) -> float | None:
        return token.created_at if (token := ledger.tokens.named(name)) else None

    def token_page(request: Request, name: str, token: str) -> Response:
        if name == caller_of(request).name:
            ledger.sessions.follow_token(request.cookies[SESSION_COOKIE], token)
        return render(request, "token", name=name, token=token, origin=origin_of(request))

    def new_token(request: Request, name: str, change: Submitted) -> Response:
        """The form says which token it was shown with, so an old page replaces no newer one."""
        with ledger.write():
            if change["replaces"] not in ("", str(made_at(name))):
                error = "The token has been replaced since that form was shown, and stays as it is."
                raise HTTPException(409, error)
            token = accounts(change).replace_token(name)
            return token_page(request, name, token)

    def back_to(name: str) -> Response:
        return see(f"/admin/users/{quote(name)}")

    @router.get("/account")
    @page_for("worker")
    def account(request: Request) -> Response:
        name = caller_of(request).name
        token, work = ledger.tokens.named(name), ledger.workers.of(name)
        return render(request, "account", token=token, work=work)

    @router.post("/account/token")
    @page_for("worker")
    def replace_own_token(request: Request, change: Change) -> Response:
        return new_token(request, change.actor, change)

    @router.get("/admin/users")
    @page_for("admin")
    def users(request: Request, offset: Offset = 0) -> Response:
        return render(request, "users", **_page_of(list_accounts(ledger), offset))

    @router.post("/admin/users")
    @page_for("admin")
    def add_user(request: Request, change: Change) -> Response:
        token = accounts(change).add_user(change["name"], checked_role(change["role"]))
        return token_page(request, change["name"], token)

    @router.get("/admin/users/{name}")
    @page_for("admin")
    def user(request: Request, name: str) -> Response:
        account = next((found for found in list_accounts(ledger) if found.name == name), None)
        if not account and name not in {worker.name for worker in ledger.workers.all()}:
            raise HTTPException(404, f"There is no user or token named {name[:80]!r}.")
        work, entries = ledger.workers.of(name), ledger.audit.entries(subject=name, limit=20)
        facts: dict[str, Any] = {"account": account, "work": work, "entries": entries}
        return render(request, "user", name=name, made_at=made_at(name), **facts)

    @router.post("/admin/users/{name}/role")
    @page_for("admin")
    def set_role(name: str, change: Change) -> Response:
        accounts(change).set_role(name, checked_role(change["role"]))
        return back_to(name)

    @router.post("/admin/users/{name}/suspend")
    @page_for("admin")
    def suspend(name: str, change: Change) -> Response:
        accounts(change).set_suspended(name, True)
        return back_to(name)

    @router.post("/admin/users/{name}/resume")
    @page_for("admin")
    def resume(name: str, change: Change) -> Response:
        accounts(change).set_suspended(name, False)
        return back_to(name)

    @router.post("/admin/users/{name}/token")
    @page_for("admin")
    def replace_token(request: Request, name: str, change: Change) -> Response:
        return new_token(request, name, change)

    @router.post("/admin/users/{name}/remove")
    @page_for("admin")
    def remove(name: str, change: Change) -> Response:
        accounts(change).remove(name)
        return see("/admin/users")

    @router.get("/admin/workers")
    @page_for("admin")
    def workers(request: Request, offset: Offset = 0) -> Response:
        states = {account.name: account.state for account in list_accounts(ledger)}
        return render(request, "workers", states=states, **_page_of(ledger.workers.all(), offset))

    @router.post("/admin/users/{name}/withdraw")
    @page_for("admin")
    def withdraw_results(request: Request, name: str, change: Change) -> Response:
        from crawl_assets.app.api.workers.withdraw import withdraw

        done = withdraw(home, name, change.actor, change.reason)
        return render(request, "withdrawn", name=name, done=done)

    return router
