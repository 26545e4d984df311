"""Every refusal has one shape, and names the field that is at fault."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from crawl_assets.app.api.middleware import refusal
from crawl_assets.app.api.refused import Refused
from crawl_assets.errors import CrawlError, DiskFullError, InputError, for_user

MAX_QUOTED = 300


@contextmanager
def blaming(
    field: str | None, status: int = 422, kind: type[InputError] = InputError
) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise Refused(status, str(error), field) from None


def _invalid(error: RequestValidationError) -> Refused:
    first, *others = error.errors()
    if first["type"] == "json_invalid":
        return Refused(400, f"is not JSON: {first['ctx']['error']}", "body")
    places = [_place(problem["loc"]) for problem in (first, *others[:10])]
    cause = first["msg"].removeprefix("Value error, ")[:MAX_QUOTED]
    if first["type"] == "extra_forbidden":
        cause = "is not a known field"
    also = f" (also at fault: {', '.join(places[1:])})" if others else ""
    return Refused(422, cause + also, places[0])


def _place(location: tuple[str | int, ...]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location[1:])
    return "".join(parts).removeprefix(".")[:MAX_QUOTED] or str(location[0])


def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _invalid(error)
    elif isinstance(error, InputError):
        error = Refused(422, str(error))
    elif not isinstance(error, HTTPException):
        failure = for_user(error)
        logging.getLogger(__name__).error("%s %r: %s", request.method, request.url.path, failure)
        error = Refused(507 if isinstance(failure, DiskFullError) else 500, str(failure))
    return refusal(request, error)


def answer_errors(app: FastAPI) -> None:
    for kind in (CrawlError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
