"""Receivers: named inboxes for the URLs that workers discover, each request kept as a source."""

import hashlib
import io
import json
import re
import threading
from collections.abc import Iterator
from typing import Any

from crawl_assets.app.api.refused import Refused
from crawl_assets.errors import InputError
from crawl_assets.fetch.remote.models import Stored
from crawl_assets.frontier.seeds.packed.format import (
    SUFFIX,
    decode,
    job_from,
    source_lines,
    write_lines,
)
from crawl_assets.frontier.seeds.packed.unique import Entry
from crawl_assets.store.home import Home
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.receivers import Received

_storing = threading.Lock()  # two like requests would write one file at once


def require_receiver(ledger: Ledger, name: str) -> None:
    if name not in ledger.receivers.all():
        raise InputError(f"There is no receiver named {name!r}. `crawl receiver list` shows them.")


def received_jobs(home: Home, name: str) -> Iterator[Entry]:
    """Oldest first. A busy receiver has more sources than a command line can name."""
    require_receiver(home.ledger, name)
    for source in home.ledger.receivers.sources(name):
        try:
            file = io.BytesIO(home.lake.read(source.path))
        except FileNotFoundError:
            raise InputError(f"The lake has lost {source.path}. Nothing was written.") from None
        for number, line, job in source_lines(file, source.path):
            yield source.path, number, line + b"\n", job


def set_receiver(ledger: Ledger, name: str, actor: str, *, is_open: bool) -> None:
    """Opening one makes it if need be."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise InputError(
            f"{name!r} cannot name a receiver. Use up to 64 small letters, digits, _ and -"
        )
    with ledger.write():
        if not is_open:
            require_receiver(ledger, name)
        ledger.receivers.put(name, is_open=is_open)
        ledger.audit.add(actor, "receiver.open" if is_open else "receiver.close", name)


def _line(index: int, fields: dict[str, Any]) -> bytes:
    try:
        # Through a source's own decoder, since one line that it refused would stop every merge.
        return job_from(decode(json.dumps(fields))).line()
    except (ValueError, RecursionError) as error:
        raise Refused(422, str(error), f"jobs[{index}]") from None


def receive(home: Home, name: str, worker: str, jobs: list[dict[str, Any]]) -> Stored:
    """Durable when it returns. The same request again gives the same source."""
    ledger = home.ledger
    is_open = ledger.receivers.all().get(name)
    if is_open is None:
        raise Refused(404, f"There is no receiver named {name[:64]!r}.")
    if not is_open:
        raise Refused(409, f"The receiver {name} is closed.")
    source = io.BytesIO()
    write_lines(source, [_line(index, fields) for index, fields in enumerate(jobs)])
    digest = hashlib.sha256(f"{worker}\0".encode() + source.getvalue()).hexdigest()
    path = f"receivers/{name}/{digest[:32]}{SUFFIX}"
    with _storing:
        if not ledger.receivers.has(path):
            with home.lake.create(path) as local:
                local.write_bytes(source.getvalue())
            with ledger.write():
                if not ledger.receivers.has(path):
                    ledger.receivers.add(Received(path, name, worker, len(jobs), ledger.now()))
                    ledger.workers.add(worker, discovered=len(jobs))
    return Stored(source=path, jobs=len(jobs))
