"""Requests with a JSON body."""

import hashlib
import json
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from crawl_assets.jobs.checks import Url
from crawl_assets.jobs.values import Section
from crawl_assets.web.urls import Link


def body_text(body: Any) -> str:
    """One spelling for each body, since it is part of the request's duplicate key."""
    return json.dumps(body, separators=(",", ":"), sort_keys=True)


def with_post(link: Link, body: str) -> Link:
    """One URL answers many POST bodies, so the body is part of the duplicate key."""
    return link._replace(key=f"{link.key}#{post_hash(body)}")


def redirected(link: Link, status: int, key: str, post: str | None) -> tuple[Link, str | None]:
    """The request that follows a redirect of `key`. Only 307 and 308 keep a body (RFC 9110)."""
    if post is None or status not in (307, 308):
        return link, None
    # An import keeps a digest in place of the body, so the key's ending is not worked out again.
    return link._replace(key=f"{link.key}#{key.rpartition('#')[2]}"), post


def post_hash(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:16]


def _plain_json(body: Any) -> Any:
    try:
        json.dumps(body, allow_nan=False)
    except (ValueError, TypeError):
        raise ValueError("must be plain JSON. A secret goes in a header") from None
    return body


JsonBody = Annotated[dict[str, Any] | list[Any], AfterValidator(_plain_json)]


class PostSeed(Section):
    url: Url = Field(description="Where the request goes.")
    post: JsonBody = Field(description="The JSON body.")
