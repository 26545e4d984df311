"""What makes a fleet: a broker, and a ledger, lake and key that all of its nodes share."""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from crawl_assets.errors import InputError, require_extra
from crawl_assets.settings import Settings, variable
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.nodes import Node

QUEUE = "dagster"
_NEEDED = {
    "ledger_url": "postgresql://…",
    "lake_url": "s3://…, gs://… or a folder that every node mounts",
    "broker_url": "redis://…",
    "secret_key_file": "a file that holds the same key on every node",
}


def live_nodes(home: Home) -> list[Node]:
    if not home.ledger.is_shared:
        return []
    with home.ledger.read():
        return home.ledger.nodes.live(home.liveness.living())


def is_fleet(home: Home) -> bool:
    """Whether crawls belong to the workers. A command needs only the ledger to tell."""
    return home.ledger.is_shared and bool(home.settings.has_workers or live_nodes(home))


def ready_slots(home: Home) -> int:
    """How many runs the workers can hold at once."""
    return sum(node.slots for node in live_nodes(home) if not node.fault)


def queue_of(node_owner: str) -> str:
    """A worker's own queue, for the runs of groups. Shorter runs go to whichever worker is free."""
    return f"groups-{node_owner}"


def broker_url(settings: Settings) -> str:
    """With the password that CRAWL_BROKER_PASSWORD_FILE holds."""
    try:
        parts = urlsplit(settings.broker_url)
        is_valid = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not (parts.path.strip("/") or "0").isdecimal():
        raise InputError("CRAWL_BROKER_URL cannot be read. Write redis://HOST:PORT/NUMBER.")
    if (password := settings.password("broker_password_file")) is not None:
        place = parts.netloc.rpartition("@")[2]
        parts = parts._replace(netloc=f"{parts.username or ''}:{quote(password, safe='')}@{place}")
    if parts.scheme == "rediss":  # unless it is told to, Celery checks no certificate
        checks = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
        parts = parts._replace(query=urlencode(checks | dict(parse_qsl(parts.query))))
    return parts.geturl()


def _broker(settings: Settings) -> Any:
    import redis

    return redis.Redis.from_url(broker_url(settings), socket_timeout=10, socket_connect_timeout=10)


def broker_fault(settings: Settings) -> str | None:
    import redis

    try:
        with _broker(settings) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        place = urlsplit(broker_url(settings)).netloc.rpartition("@")[2]
        return f"The broker at {place} cannot be used: {error}"
    return None


def queued_tasks(home: Home) -> set[str]:
    """The ids of the Celery tasks that wait for a worker. A broker that is down has none."""
    import redis
    from kombu.transport.redis import PRIORITY_STEPS, Channel

    queues = [QUEUE, *(queue_of(node.owner) for node in live_nodes(home))]
    lists = [f"{q}{Channel.sep}{step}" if step else q for q in queues for step in PRIORITY_STEPS]
    with suppress(redis.RedisError), _broker(home.settings) as client:
        messages = (message for name in lists for message in client.lrange(name, 0, -1))
        return {json.loads(message)["headers"]["id"] for message in messages}
    return set()


def require_shared(settings: Settings, *, broker: bool = False) -> None:
    """Half a configuration would give each node a ledger, lake or key of its own."""
    needed = (name for name in _NEEDED if broker or name != "broker_url")
    missing = [name for name in needed if not getattr(settings, name)]
    if not missing and not settings.has_postgres:
        missing = ["ledger_url"]
    if missing:
        wanted = "".join(f"\n  {variable(name)}: {_NEEDED[name]}" for name in missing)
        raise InputError(f"A node of a fleet needs these variables too:{wanted}")


def check_settings(settings: Settings) -> None:
    require_shared(settings, broker=True)
    for module in ("dagster_celery", "dagster_postgres", "redis"):
        require_extra(module, "fleet", "A node of a fleet")
    broker_url(settings)
