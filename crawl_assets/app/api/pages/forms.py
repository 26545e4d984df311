"""What a form sends. None is read without its CSRF token, and no change without its reason."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute

from crawl_assets.app.api.pages.render import MAX_REASON_CHARACTERS, SESSION_COOKIE, is_proven
from crawl_assets.app.api.rules import Endpoint, allow, caller_of
from crawl_assets.store.ledger.users import Role

MAX_FORM_BYTES = 2**16
REPEAT_SECONDS = 60


def page_for(role: Role | Literal["anyone"]) -> Callable[[Endpoint], Endpoint]:
    return allow(role, is_page=True, max_bytes=MAX_FORM_BYTES)


class FormRoute(APIRoute):
    """A form that is sent again, by a double click or a reload, gets the first answer."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        answers: dict[object, asyncio.Task[Response]] = {}

        async def once(request: Request) -> Response:
            # `once` differs each time that a page is shown, so equal bodies are one form.
            if b"&once=" not in (body := await request.body()):
                return await handle(request)
            key = (request.cookies.get(SESSION_COOKIE), str(request.url), body)

            def forget(done: asyncio.Task[Response]) -> None:
                has_failed = done.cancelled() or done.exception()
                done.get_loop().call_later(0 if has_failed else REPEAT_SECONDS, answers.pop, key)

            if key not in answers:
                answers[key] = asyncio.create_task(handle(request))
                answers[key].add_done_callback(forget)
            return await asyncio.shield(answers[key])

        return once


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
