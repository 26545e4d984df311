"""Posting one signed message, in the format of Standard Webhooks."""

import asyncio
import base64
import hashlib
import secrets
from datetime import UTC, datetime
from typing import NamedTuple

from crawl_assets.files import write_once
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home
from crawl_assets.web.http import AddressGuard, HttpFailure
from crawl_assets.web.urls import host_of

TIMEOUT_SECONDS = 10.0
MAX_ANSWER_BYTES = 2**20


class Failure(NamedTuple):
    error: str
    may_pass: bool = True


def guard_of(job: Job) -> AddressGuard:
    """A callback may go wherever the job's own requests may."""
    return AddressGuard(map(host_of, job.start_urls), job.fetch.allow_addresses)


def signing_key(home: Home) -> str:
    """Made at first use, and kept outside the ledger."""
    path = home.path / "webhook.key"
    if not path.exists():
        write_once(path, b"whsec_" + base64.b64encode(secrets.token_bytes(32)))
    return path.read_text().strip()


def _signed_headers(key: str, name: str, body: bytes) -> dict[str, str]:
    from standardwebhooks import Webhook

    message_id = f"msg_{hashlib.sha256(name.encode()).hexdigest()[:32]}"
    now = datetime.now(UTC)
    return {
        "Content-Type": "application/json",
        "User-Agent": "crawl-assets",
        "Webhook-Id": message_id,
        "Webhook-Timestamp": str(int(now.timestamp())),
        "Webhook-Signature": Webhook(key).sign(message_id, now, body),
    }


def post(url: str, guard: AddressGuard, key: str, name: str, body: bytes) -> Failure | None:
    """`name` is the same for every try of a message. Redirects are not followed."""
    import httpx

    from crawl_assets.web.http.transport import GuardedTransport

    async def send() -> int:
        transport = GuardedTransport(guard, max_body=MAX_ANSWER_BYTES)
        headers = _signed_headers(key, name, body)
        async with (
            httpx.AsyncClient(transport=transport, timeout=TIMEOUT_SECONDS) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            return response.status_code

    try:
        status = asyncio.run(send())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = error.__cause__
        is_refused = isinstance(cause, HttpFailure) and cause.reason == "address"
        return Failure(str(error) or type(error).__name__, not is_refused)
    return None if 200 <= status < 300 else Failure(f"the answer was {status}", status != 410)
