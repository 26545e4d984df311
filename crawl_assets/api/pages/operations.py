"""The admins' pages of shards, checkpoints and the audit log."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from crawl_assets.api.pages.forms import Change, page_for
from crawl_assets.api.pages.people import PAGE_ROWS
from crawl_assets.api.pages.render import render, see
from crawl_assets.driver import shards
from resources.home import Home


def operation_routes(home: Home) -> APIRouter:
    router, ledger = APIRouter(prefix="/admin"), home.ledger

    @router.get("/shards")
    @page_for("admin")
    def shard_list(request: Request) -> Response:
        nodes = ledger.nodes.live(home.presence.living())
        return render(request, "shards", shards=shards.list_shards(home), nodes=nodes)

    @router.post("/shards/{shard}/{action}")
    @page_for("admin")
    def change_shard(
        shard: int, action: shards.Change, generation: int, change: Change
    ) -> Response:
        try:
            shards.change_shard(
                home, shard, action, actor=change.actor, reason=change.reason, expected=generation
            )
        except shards.ShardConflictError as error:
            raise HTTPException(409, str(error)) from None
        return see("/admin/shards")

    @router.get("/audit")
    @page_for("admin")
    def audit(
        request: Request, before: Annotated[int | None, Query(ge=0, lt=2**31)] = None
    ) -> Response:
        entries = ledger.audit.entries(before=before, limit=PAGE_ROWS + 1)
        more = f"?before={entries[PAGE_ROWS - 1].id}" if len(entries) > PAGE_ROWS else None
        return render(request, "audit", entries=entries[:PAGE_ROWS], more=more)

    return router
