"""Delivering the outbox: each message at least once, with retries that outlast a restart."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

from crawl_assets.engine.outbox.destinations import JOB_KEY, destinations, send_alert
from crawl_assets.engine.outbox.notices import Notices
from crawl_assets.engine.outbox.webhooks import Failure
from crawl_assets.errors import for_user
from crawl_assets.retry import backoff
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.outbox import Message

# The waits double from a second up to an hour, which makes about half a day in all.
MAX_TRIES = 24
MAX_WAIT_SECONDS = 3600
MAX_SENDING = 16


class Sender(ABC):
    """Any process may make one. For each channel, the first to poll sends until it is gone."""

    channel: str

    def __init__(self, home: Home, say: Callable[[str], None]) -> None:
        self._home, self._say = home, say
        self._notices = Notices(home)
        self._sending: dict[tuple[str, str | None], threading.Thread] = {}

    @abstractmethod
    def _send(self, message: Message) -> Failure | None: ...

    def poll(self) -> None:
        """Call it often."""
        self._notices.queue()
        if self._has_turn():
            self._start_due()

    def drain(self, seconds: float) -> None:
        """For a process that does not stay: sends what is due, and waits for the answers."""
        deadline = time.monotonic() + seconds
        self._notices.queue()
        if self._due() and self._has_turn():
            while self._start_due() and time.monotonic() < deadline:
                time.sleep(0.05)

    def _due(self) -> list[Message]:
        return [
            one for one in self._home.ledger.outbox.due() if one.channel.startswith(self.channel)
        ]

    def _has_turn(self) -> bool:
        ledger, liveness, setting = self._home.ledger, self._home.liveness, f"sender.{self.channel}"
        owner, holder = liveness.owner, ledger.settings.get(setting)
        if holder != owner and holder not in liveness.living():
            with ledger.write():
                if ledger.settings.get(setting) == holder:
                    ledger.settings.put(setting, holder := owner)
        return holder == owner

    def _start_due(self) -> bool:
        """A crawl sends one message at a time to a place, so a dead URL holds up no other."""
        self._sending = {line: t for line, t in self._sending.items() if t.is_alive()}
        for message in self._due():
            line = (message.channel, message.crawl)
            if line not in self._sending and len(self._sending) < MAX_SENDING:
                thread = threading.Thread(target=self._deliver, args=(message,), daemon=True)
                self._sending[line] = thread
                thread.start()
        return bool(self._sending)

    def _deliver(self, message: Message) -> None:
        ledger, tries = self._home.ledger, message.tries + 1
        try:
            failure = self._send(message)
        except Exception as error:
            failure = Failure(str(for_user(error)))
        state = "sent"
        if failure:
            state = "pending" if failure.may_pass and tries < MAX_TRIES else "failed"
        due_at = ledger.now() + backoff(tries, 1, MAX_WAIT_SECONDS)
        cause = failure.error if failure else None
        ledger.outbox.update(message.key, state=state, tries=tries, due_at=due_at, error=cause)
        if state == "failed":
            self._say(f"Warning: gave up on the {self.channel} {message.key}: {cause}")
        elif failure and tries == 1 and self.channel == "alert":
            self._say(f"Warning: the alert {message.key} will be tried again: {cause}")


class AlertSender(Sender):
    channel = "alert"

    def _send(self, message: Message) -> Failure | None:
        """An alert becomes a copy for each destination, so that one's failure repeats no other."""
        if place := message.channel.partition(" ")[2]:
            return send_alert(self._home, message, place)
        self._say(f"Alert: {message.facts['text']}")
        self._copy(message)
        return None

    def _copy(self, alert: Message) -> None:
        for place in destinations(self._home, alert):
            key, channel = f"{alert.key} to {place}", f"{self.channel} {place}"
            self._home.ledger.outbox.add(replace(alert, key=key, channel=channel, tries=0))


class JobsAlertSender(AlertSender):
    """Sends to the jobs' own destinations, and leaves each alert for one that has the variable."""

    def _due(self) -> list[Message]:
        for message in super()._due():
            if message.channel == self.channel:
                self._copy(message)
        return [one for one in super()._due() if one.channel.startswith(f"alert {JOB_KEY}")]
