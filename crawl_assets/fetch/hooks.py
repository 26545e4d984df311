"""A site's chain of hooks. It runs inside the sender, within robots.txt, the gap and the guard."""

import asyncio
import copy
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from crawl_assets import plugins
from crawl_assets.jobs.checks import TOKEN
from crawl_assets.jobs.masking import holds_credential
from crawl_assets.jobs.plugins import HookUse
from crawl_assets.jobs.sources import as_list
from crawl_assets.jobs.values import SecretRef
from crawl_assets.plugins.messages import Headers
from crawl_assets.web.codings import CODING_HEADERS, BodyError, decode_body
from crawl_assets.web.http import HttpFailure, Request, Response

CHANGED_BY = "X-Crawl-Changed-By"
# They say where a request goes, how it is framed, and whose robots.txt rules it is under.
_OF_REQUEST = ("host", "content-length", "transfer-encoding", "user-agent")
_NEVER_SECRET = ("accept", "content-", "cache-control", "date")
_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f\u0100-\U0010ffff]*")


class Chain:
    def __init__(
        self, uses: Sequence[HookUse], reveal: Callable[[SecretRef], str], timeout: float
    ) -> None:
        self._timeout = timeout
        self._hooks: list[tuple[HookUse, plugins.Hook]] = [(use, use.plugin()) for use in uses]
        for _, hook in self._hooks:
            hook.options = _revealed(hook.options, reveal)

    def without_secrets(self) -> "Chain | None":
        """For an origin that the job's credentials are not meant for."""
        chain = copy.copy(self)
        chain._hooks = [(use, h) for use, h in self._hooks if not holds_credential(use.model_extra)]
        return chain if chain._hooks else None

    async def _call(self, method: Callable[..., Any], *arguments: Any) -> None:
        if inspect.isawaitable(answer := method(*arguments)):
            await asyncio.wait_for(answer, self._timeout)

    async def outward(self, request: Request, is_robots: bool) -> set[str]:
        """Changes the request's headers, and gives the names of those to withhold."""
        before, shown = request.headers, _shown(request)
        for use, hook in self._hooks:
            try:
                await self._call(hook.request, shown)
                _check(shown.headers.pairs, before, _OF_REQUEST)
            except plugins.Skip as skip:
                if not is_robots:  # or else a hook that picks pages would shut the whole site
                    raise HttpFailure("hook_skipped", _words(use.plugin_name, skip)) from None
            except Exception as error:
                raise HttpFailure("hook", _words(use.plugin_name, error)) from None
        request.headers = list(shown.headers.pairs)
        names = {name.lower() for name, value in request.headers if (name, value) not in before}
        return {name for name in names if not name.startswith(_NEVER_SECRET)}

    async def back(
        self, request: Request, response: Response, max_body: int
    ) -> tuple[Response, HttpFailure | None]:
        """The response to archive, and the verdict against it if there is one."""
        decode = partial(decode_body, response.body, response.coding, max_body)
        shown = plugins.Response(response.status, Headers(response.headers), decode)
        for use, hook in reversed(self._hooks):
            try:
                await self._call(hook.response, _shown(request), shown)
                _check(shown.headers.pairs, response.headers, CODING_HEADERS)
                if shown.is_rewritten and len(shown.body) > max_body:
                    raise ValueError(f"its body passes max_body, {max_body:,} bytes")
            except BodyError:
                return response, None  # recorded with its own reason, as without hooks
            except Exception as error:
                reason = "hook_retry" if isinstance(error, plugins.Retry) else "hook"
                return response, HttpFailure(reason, _words(use.plugin_name, error))
        if not shown.is_rewritten and shown.headers.pairs == response.headers:
            return response, None
        for header in CODING_HEADERS if shown.is_rewritten else ():
            shown.headers.pop(header, None)
        shown.headers[CHANGED_BY] = "hooks"
        body = shown.body if shown.is_rewritten else response.body
        return replace(response, headers=shown.headers.pairs, body=body), None


def _shown(request: Request) -> plugins.Request:
    return plugins.Request(request.url, request.method, request.body, Headers(request.headers))


def _check(now: list[tuple[str, str]], before: list[tuple[str, str]], fixed: Sequence[str]) -> None:
    if now == before:
        return
    for name, value in now:
        is_text = isinstance(value, str) and TOKEN.fullmatch(name) and _VALUE.fullmatch(value)
        if not is_text and (name, value) not in before:
            raise ValueError(f"the header {name!r} needs a plain name, and one line of Latin-1")
    for name in fixed:
        if [v for n, v in now if n.lower() == name] != [v for n, v in before if n.lower() == name]:
            raise ValueError(f"a hook cannot change the header {name}")


def _words(hook: str, error: Exception) -> str:
    is_meant = isinstance(error, plugins.Skip | plugins.Retry | plugins.Fail)
    text = f"{hook}: {error}" if is_meant else f"{hook} raised {type(error).__name__}: {error}"
    return text[:500].encode(errors="replace").decode()


def _revealed(value: Any, reveal: Callable[[SecretRef], str]) -> Any:
    if isinstance(value, SecretRef):
        return reveal(value)
    if isinstance(value, BaseModel):
        return value.model_copy(update=_revealed(dict(value), reveal))
    if isinstance(value, dict):
        return {key: _revealed(entry, reveal) for key, entry in value.items()}
    return [_revealed(entry, reveal) for entry in value] if isinstance(value, list) else value


class RetryIf(plugins.Hook):
    """For sites that answer 200 with a page that says to come back later."""

    class Options(plugins.Settings):
        contains: Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(as_list)] = (
            Field(min_length=1, description="Texts, any of which marks the body as no result.")
        )

    def response(self, request: plugins.Request, response: plugins.Response) -> None:
        for text in self.options.contains:
            if text.encode() in response.body:
                raise plugins.Retry(f"the answer contains {text!r}")
