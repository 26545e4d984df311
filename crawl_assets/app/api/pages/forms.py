"""What a form sends. None is read without its CSRF token, and no change without its reason."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request

from crawl_assets.app.api.pages.render import MAX_REASON_CHARACTERS, SESSION_COOKIE, is_proven
from crawl_assets.app.api.rules import Endpoint, allow, caller_of
from crawl_assets.store.ledger.users import Role

MAX_FORM_BYTES = 2**16


def page_for(role: Role | Literal["anyone"]) -> Callable[[Endpoint], Endpoint]:
    return allow(role, is_page=True, max_bytes=MAX_FORM_BYTES)


async def _fields(request: Request) -> dict[str, str]:
    fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
    cookie = request.cookies.get(SESSION_COOKIE)
    if not is_proven(fields.get("csrf", ""), cookie, "csrf"):
        error = "The form's CSRF token is missing or stale. Load its page again, and send it anew."
        raise HTTPException(403, error)
    return fields


Fields = Annotated[dict[str, str], Depends(_fields)]


@dataclass(frozen=True)
class Submitted:
    actor: str
    reason: str
    fields: dict[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()


async def _change(request: Request, fields: Fields) -> Submitted:
    reason = fields.get("reason", "").strip()
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise HTTPException(422, f"Give a reason of 1 to {MAX_REASON_CHARACTERS:,} characters.")
    return Submitted(caller_of(request).name, reason, fields)


Change = Annotated[Submitted, Depends(_change)]
