"""What `crawl up` and `crawl serve` do: bind, start the services, and poll them until stopped."""

import fcntl
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from crawl_assets.app.api.app import create_app, serving
from crawl_assets.app.api.auth.github import configured_github
from crawl_assets.app.api.callbacks import CallbackSender
from crawl_assets.app.cli.terminal import say
from crawl_assets.app.up.node import Member
from crawl_assets.app.up.supervisor import LOOPBACK, Supervisor
from crawl_assets.app.up.worker import Worker
from crawl_assets.engine.outbox.destinations import check_environment
from crawl_assets.engine.outbox.sender import AlertSender
from crawl_assets.engine.retention.snapshots import Upkeep
from crawl_assets.errors import InputError, for_user
from crawl_assets.settings import Settings, read_settings
from crawl_assets.store.fleet import check_settings, live_nodes
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.journal.metrics import home_numbers, serving_metrics
from crawl_assets.threads import repeating
from crawl_assets.web.own_pages import allowed_hosts

POLL_SECONDS = 0.25
ALERT_SECONDS = 1.0
UPKEEP_SECONDS = 2.0
REPORT_SECONDS = 1.0


def _listen(port: int, option: str, host: str = LOOPBACK) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Port {port} cannot be used: {cause}. Choose another {option}.") from None


@contextmanager
def _only_one(home: Home) -> Iterator[None]:
    with (home.path / ".up.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"`crawl up` is already running for {home.path}.") from None
        yield


def _repeating(chore: Callable[[], None], seconds: float) -> AbstractContextManager[None]:
    """A chore that fails, as on a full disk, is tried again. Each new fault is told once."""
    told = None

    def attempt() -> None:
        nonlocal told
        try:
            chore()
            told = None
        except Exception as error:
            if told != (fault := str(for_user(error))):
                say(f"Warning: {fault}")
            told = fault

    return repeating(attempt, seconds, "chore")


def _catch_stops() -> list[int]:
    """The list gains each signal that asks for a stop."""
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda number, _: stops.append(number))
    return stops


def _occupy_home(stack: ExitStack, settings: Settings, metrics_addr: str | None) -> Home:
    home = stack.enter_context(open_home(settings=settings))
    stack.enter_context(_only_one(home))
    if metrics_addr:
        stack.enter_context(serving_metrics(metrics_addr, lambda: home_numbers(home)))
    return home


def _poll_until_stopped(service: Worker | Supervisor, stops: list[int], when_ready: str) -> None:
    is_announced = False
    while not stops:
        service.poll()
        if service.is_ready and not is_announced:
            say(when_ready)
            is_announced = True
        time.sleep(POLL_SECONDS)


def work(slots: int, name: str | None, metrics_addr: str | None) -> None:
    check_settings(settings := read_settings())
    stops = _catch_stops()
    with ExitStack() as stack:
        home = _occupy_home(stack, settings, metrics_addr)
        member = stack.enter_context(closing(Member(home, "worker", slots, name)))
        worker = stack.enter_context(closing(Worker(home, member.name, slots, say)))
        stack.enter_context(_repeating(lambda: member.report(worker.is_ready), REPORT_SECONDS))
        say(f"Starting the worker {member.name}. Its log is in {home.path / 'logs'}.")
        _poll_until_stopped(worker, stops, f"Ready for {slots} runs at once.")
        say("Stopping. Other workers take over its shards.")


def serve_api(host: str, port: int) -> None:
    configured_github(settings := read_settings())
    allowed_hosts()
    stops = _catch_stops()
    with (
        _listen(port, "--host or --port", host) as listener,
        open_home(settings=settings) as home,
        _repeating(CallbackSender(home, say).poll, POLL_SECONDS),
        serving(create_app(home, say, lambda: True), listener),
    ):
        say(f"API: http://{f'[{host}]' if ':' in host else host}:{port}")
        say(f"Crawls start when a Dagster daemon runs this library's sensors on {home.path}.")
        while not stops:
            time.sleep(POLL_SECONDS)


def run_all(
    port: int,
    api_port: int,
    metrics_addr: str | None,
    *,
    is_control: bool = False,
    name: str | None = None,
) -> None:
    settings = read_settings()
    if is_control:
        check_settings(settings)
    elif settings.broker_url:
        raise InputError("CRAWL_BROKER_URL is set, so give --role control or --role worker.")
    settings.nightly_time()
    settings.days_kept()
    configured_github(settings)
    allowed_hosts()
    check_environment(settings)
    if port == api_port:
        raise InputError(f"--port and --api-port are both {port}. Give each its own.")
    stops = _catch_stops()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(api_port, "--api-port"))
        with _listen(port, "--port"):  # held until all else is bound
            home = _occupy_home(stack, settings, metrics_addr)
            member = None
            if is_control:
                member = stack.enter_context(closing(Member(home, "control", 0, name)))
            elif live_nodes(home):
                raise InputError("This ledger is a fleet's. Give --role control or --role worker.")
        dagster = stack.enter_context(closing(Supervisor(home, port, say)))
        dagster.poll()
        if member:
            stack.enter_context(_repeating(lambda: member.report(dagster.is_ready), REPORT_SECONDS))
        stack.enter_context(_repeating(CallbackSender(home, say).poll, POLL_SECONDS))
        # Here and not by the sensor, so that alerts are printed, and go out while Dagster is down.
        stack.enter_context(_repeating(AlertSender(home, say).poll, ALERT_SECONDS))
        stack.enter_context(_repeating(Upkeep(home).poll, UPKEEP_SECONDS))
        stack.enter_context(serving(create_app(home, say, lambda: dagster.is_ready), listener))
        say(f"Starting Dagster for {home.path}. Its logs are in logs/ there.")
        _poll_until_stopped(
            dagster, stops, f"UI:  http://{LOOPBACK}:{port}\nAPI: http://{LOOPBACK}:{api_port}"
        )
        say("Stopping. Unfinished crawls go on at the next `crawl up`.")
