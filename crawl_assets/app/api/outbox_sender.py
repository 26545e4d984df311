"""Delivering the outbox: each message at least once, with retries that outlast a restart."""

import json
import threading
from collections.abc import Callable

from crawl_assets.app.api import webhooks
from crawl_assets.app.api.levels import LevelReports
from crawl_assets.app.api.notifications import Notifications
from crawl_assets.app.api.status import Statuses
from crawl_assets.errors import for_user
from crawl_assets.retry import backoff
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.outbox import Message
from crawl_assets.web.http import AddressGuard
from crawl_assets.web.urls import host_of

# The waits double from a second up to an hour, which makes about half a day in all.
MAX_TRIES = 24
MAX_WAIT_SECONDS = 3600
MAX_SENDING = 16


class OutboxSender:
    def __init__(self, home: Home, say: Callable[[str], None]) -> None:
        self._home, self._say = home, say
        self._alert_url = webhooks.alert_url()
        self._key = webhooks.signing_key(home)
        self._notices = Notifications(home.ledger)
        self._reports, self._statuses = LevelReports(home), Statuses(home)
        self._sending: dict[tuple[str, str | None], threading.Thread] = {}

    def poll(self) -> None:
        """Call it often. A crawl sends one message at a time, so a dead URL holds up no other."""
        self._notices.queue()
        self._sending = {line: t for line, t in self._sending.items() if t.is_alive()}
        for message in self._home.ledger.outbox.due():
            line = (message.channel, message.crawl)
            if line not in self._sending and len(self._sending) < MAX_SENDING:
                thread = threading.Thread(target=self._deliver, args=(message,), daemon=True)
                self._sending[line] = thread
                thread.start()

    def _deliver(self, message: Message) -> None:
        ledger, tries = self._home.ledger, message.tries + 1
        try:
            failure = self._send(message)
        except Exception as error:
            failure = webhooks.Failure(str(for_user(error)))
        state = "sent"
        if failure:
            state = "pending" if failure.may_pass and tries < MAX_TRIES else "failed"
        due_at = ledger.now() + backoff(tries, 1, MAX_WAIT_SECONDS)
        cause = failure.error if failure else None
        ledger.outbox.update(message.key, state=state, tries=tries, due_at=due_at, error=cause)
        if state == "failed":
            self._say(f"Warning: gave up on the {message.channel} {message.key}: {cause}")

    def _send(self, message: Message) -> webhooks.Failure | None:
        ledger, body = self._home.ledger, message.facts
        if message.channel == "alert":
            if not message.tries:
                self._say(f"Alert: {body['text']}")
            if (url := self._alert_url) is None:
                return None
            guard = AddressGuard([host_of(url)])
        else:
            crawl = ledger.crawls.get(str(message.crawl))
            url = str(crawl.options.callback_url)
            guard = webhooks.guard_of(load_version(ledger, crawl.version))
            is_level = "level" in body
            report = (
                self._reports.page(crawl, body["level"]) if is_level else self._statuses.of(crawl)
            )
            body = body | report.model_dump(mode="json", exclude={"callbacks"})
        return webhooks.post(url, guard, self._key, message.key, json.dumps(body).encode())
