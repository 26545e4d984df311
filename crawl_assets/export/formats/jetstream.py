"""NATS JetStream: a JSON message for each row, at least once, with an id that repeats."""

import asyncio
import hashlib
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from crawl_assets.errors import CrawlError, InputError, require_extra
from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.export.values import as_json, json_objects
from crawl_assets.jobs.exports import Export, Problem
from crawl_assets.jobs.values import Seconds, Section, Sensitive

IN_FLIGHT = 128
HEADER_BYTES = 256
STOP_POLL_SECONDS = 0.1
_SUBJECT = re.compile(r"[\w{}-]+(\.[\w{}-]+)*")


class NatsOptions(Section):
    stream: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9_-]{1,200}$",
        description="The stream to create if none takes the subject. Default: after the subject.",
    )
    duplicate_window: Seconds = Field(
        86400.0, gt=0, description="How long a stream created here remembers message ids."
    )
    timeout: Seconds = Field(10.0, gt=0, description="To connect, and for each acknowledgement.")
    user: Sensitive | None = Field(None, description="The user to log in as.")
    password: Sensitive | None = Field(None, description="That user's password.")
    token: Sensitive | None = Field(None, description="A token, in place of a user.")


def _address_problem(to: str) -> str | None:
    try:
        parts = urlsplit(to)
        if "@" in parts.netloc:
            return "cannot hold a password; give user, password or token under options"
        subject = to.split("/", 3)[-1] if parts.path else ""
        is_server = parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0
        if is_server and _SUBJECT.fullmatch(subject):
            return None
    except ValueError:
        pass
    return "must be a server and a subject, such as nats://localhost:4222/news.articles"


def _messages(delivery: Delivery, subject: str) -> Iterator[tuple[str, bytes]]:
    """An id follows from the row itself, so that order does not matter. Equal rows are numbered."""
    query = f"""
        SELECT * EXCLUDE ("#place"), row_number() OVER (PARTITION BY "#hash" ORDER BY "#place")
        FROM (
            SELECT *, row_number() OVER () AS "#place", md5(to_json("#row")) AS "#hash"
            FROM ({delivery.query}) AS "#row"
        ) ORDER BY "#place" """
    names = list(delivery.columns)
    for *row, digest, repeat in delivery.rows(query):
        (text,) = json_objects(names, [row])
        identity = as_json([subject, delivery.context.crawl.crawl, delivery.name, digest, repeat])
        yield hashlib.sha256(identity.encode()).hexdigest()[:32], text.encode()


async def _send(delivery: Delivery, client: Any, subject: str) -> None:
    from nats.js.errors import NotFoundError

    options = delivery.options
    jetstream = client.jetstream(timeout=options.timeout)
    try:
        await jetstream.find_stream_name_by_subject(subject)
    except NotFoundError:
        await jetstream.add_stream(
            name=options.stream or re.sub(r"[^A-Za-z0-9_-]", "_", subject),
            subjects=[subject],
            duplicate_window=options.duplicate_window,
        )
    messages = _messages(delivery, subject)
    while batch := list(islice(messages, IN_FLIGHT)):
        for _, body in batch:
            if len(body) + HEADER_BYTES > client.max_payload:
                raise CrawlError(
                    f"a row of {len(body):,} bytes passes the server's max_payload of "
                    f"{client.max_payload:,}. Raise that, or leave the row out with `where`"
                )
        sent = (jetstream.publish(subject, b, headers={"Nats-Msg-Id": key}) for key, b in batch)
        for answer in await asyncio.gather(*sent, return_exceptions=True):
            if isinstance(answer, BaseException):
                raise answer
        delivery.bytes_sent += sum(len(body) for _, body in batch)


async def _connect_and_send(delivery: Delivery) -> None:
    import nats
    from nats.js.errors import ServiceUnavailableError

    options, parts = delivery.options, urlsplit(delivery.to)
    faults: list[Exception] = []

    async def note(error: Exception) -> None:  # in place of a logged traceback
        faults.append(error)

    client = nats.NATS()
    try:
        await client.connect(
            f"{parts.scheme}://{parts.netloc}",
            user=delivery.reveal(options.user),
            password=delivery.reveal(options.password),
            token=delivery.reveal(options.token),
            connect_timeout=options.timeout,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            error_cb=note,
        )
        await _send(delivery, client, parts.path[1:])
    except (ServiceUnavailableError, nats.errors.NoRespondersError) as error:
        raise CrawlError("JetStream is off or unavailable on that server") from error
    except (nats.errors.Error, OSError) as error:
        cause = faults[-1] if faults else error
        raise CrawlError(str(cause) or "the server did not answer in time") from error
    finally:
        if client.is_connected:
            await client.close()


async def _until_stopped(delivery: Delivery) -> None:
    task = asyncio.create_task(_connect_and_send(delivery))
    while task not in (await asyncio.wait([task], timeout=STOP_POLL_SECONDS))[0]:
        delivery.check()
    task.result()


class NatsExporter(Exporter):
    """A JSON message for each row, to `nats://HOST:PORT/SUBJECT` or `tls://HOST:PORT/SUBJECT`.

    Delivery is at least once. `Nats-Msg-Id` follows from the crawl and the row, so JetStream drops
    what a second run repeats within the duplicate window.
    """

    Options = NatsOptions
    writes_path = False

    def problems(self, export: Export, job_keys: dict[str, Any]) -> Iterator[Problem]:
        yield from super().problems(export, job_keys)
        if cause := _address_problem(export.to):
            yield ("to",), cause
        try:
            require_extra("nats", "nats", "An export to NATS")
        except InputError as error:
            yield ("format",), str(error)

    def write(self, delivery: Delivery) -> int:
        asyncio.run(_until_stopped(delivery))
        return delivery.rows_read
