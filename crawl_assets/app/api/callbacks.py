"""Callbacks, whose bodies are the API's own answers."""

import json
from collections.abc import Callable

from crawl_assets.app.api.levels import LevelReports
from crawl_assets.app.api.status import Statuses
from crawl_assets.engine.outbox import webhooks
from crawl_assets.engine.outbox.sender import Sender
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.outbox import Message


class CallbackSender(Sender):
    channel = "callback"

    def __init__(self, home: Home, say: Callable[[str], None]) -> None:
        super().__init__(home, say)
        self._key = webhooks.signing_key(home)
        self._reports, self._statuses = LevelReports(home), Statuses(home)

    def _send(self, message: Message) -> webhooks.Failure | None:
        ledger, facts = self._home.ledger, message.facts
        crawl = ledger.crawls.get(str(message.crawl))
        guard = webhooks.guard_of(load_version(ledger, crawl.version))
        is_level = "level" in facts
        report = self._reports.page(crawl, facts["level"]) if is_level else self._statuses.of(crawl)
        body = json.dumps(facts | report.model_dump(mode="json", exclude={"callbacks"})).encode()
        return webhooks.post(str(crawl.options.callback_url), guard, self._key, message.key, body)
