"""The admins' pages of shards, checkpoints and the audit log."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from crawl_assets.app.api.errors import blaming
from crawl_assets.app.api.pages.forms import Change, FormRoute, page_for
from crawl_assets.app.api.pages.people import PAGE_ROWS
from crawl_assets.app.api.pages.render import render, see
from crawl_assets.engine import shards
from crawl_assets.engine.checkpoint.create import create_checkpoint
from crawl_assets.engine.checkpoint.plan import plan_of
from crawl_assets.engine.checkpoint.repository import Repository
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.home import Home

# Each costs the reading of a list of all its files.
CHECKPOINTS_SHOWN = 20


def _checkpoints_in(place: str) -> dict[str, Any]:
    rows, ids = [], []
    faults: list[str] = []
    try:
        repository = Repository(place)
        ids = repository.ids()
        rows = list(repository.readable(reversed(ids[-CHECKPOINTS_SHOWN:]), faults.append))
    except (CrawlError, OSError) as error:
        faults.append(str(error))
    return {"rows": rows, "faults": faults, "older": max(len(ids) - CHECKPOINTS_SHOWN, 0)}


def operation_routes(home: Home) -> APIRouter:
    router, ledger = APIRouter(prefix="/admin", route_class=FormRoute), home.ledger

    @router.get("/shards")
    @page_for("admin")
    def shard_list(request: Request) -> Response:
        nodes = ledger.nodes.live(home.liveness.living())
        return render(request, "shards", shards=shards.list_shards(home), nodes=nodes)

    @router.post("/shards/{shard}/{action}")
    @page_for("admin")
    def change_shard(
        shard: int, action: shards.Change, generation: int, change: Change
    ) -> Response:
        with blaming(None, 409, shards.ShardConflictError):
            shards.change_shard(
                home, shard, action, actor=change.actor, reason=change.reason, expected=generation
            )
        return see("/admin/shards")

    @router.get("/checkpoints")
    @page_for("admin")
    def checkpoints(request: Request) -> Response:
        found = _checkpoints_in(plan.to) if (plan := plan_of(ledger)) else {}
        return render(request, "checkpoints", plan=plan, now=ledger.now(), **found)

    @router.post("/checkpoints")
    @page_for("admin")
    def take_checkpoint(change: Change) -> Response:
        """Only to the scheduled place, so that a session cannot send the ledger elsewhere."""
        if (plan := plan_of(ledger)) is None:
            raise InputError("First name a place, with `crawl checkpoint schedule DEST`.")
        name = create_checkpoint(home, plan.to, keep=plan.keep).manifest.id
        ledger.audit.add(change.actor, "checkpoint.create", name, change.reason, {"to": plan.to})
        return see("/admin/checkpoints")

    @router.get("/audit")
    @page_for("admin")
    def audit(
        request: Request, before: Annotated[int | None, Query(ge=0, lt=2**31)] = None
    ) -> Response:
        entries = ledger.audit.entries(before=before, limit=PAGE_ROWS + 1)
        more = f"?before={entries[PAGE_ROWS - 1].id}" if len(entries) > PAGE_ROWS else None
        return render(request, "audit", entries=entries[:PAGE_ROWS], more=more)

    return router
