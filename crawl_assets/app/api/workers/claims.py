"""What a worker does with claims. Each call is one transaction of a few statements."""

import time
from collections.abc import Iterable

from crawl_assets.app.api.workers.signing import Signer
from crawl_assets.app.api.workers.uploads import Uploads, attempts_of
from crawl_assets.fetch.remote import models
from crawl_assets.fetch.remote.offers import end_dead_generations
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.claims import Key

POLL_SECONDS = 0.5
SWEEP_SECONDS = 600.0


def _verdict(asked: Iterable[Key], accepted: set[Key]) -> models.Verdict:
    stale = [key for key in asked if key not in accepted]
    return models.Verdict(accepted=len(accepted), stale=attempts_of(stale))


class ClaimService:
    def __init__(self, home: Home) -> None:
        self._home, self._ledger = home, home.ledger
        self._signer = Signer(home.ledger)
        self.uploads = Uploads(home, self._signer)
        self._clean_up_at = self._sweep_at = 0.0

    def _clean_up(self) -> None:
        if (now := time.monotonic()) > self._clean_up_at:
            self._clean_up_at = now + POLL_SECONDS
            end_dead_generations(self._home)
            if now > self._sweep_at:
                self._sweep_at = now + SWEEP_SECONDS
                self.uploads.sweep()

    def has_offers(self, worker: str) -> bool:
        self._clean_up()
        return self._ledger.claims.has_offers(worker)

    def claim(self, worker: str, asked: models.ClaimRequest) -> str:
        """A Batch as JSON. The requests are stored as JSON, and are not parsed here."""
        self._clean_up()
        rows = self._ledger.claims.claim(worker, asked.limit, asked.lease)
        claims = ",".join(
            f'{{"id":{number},"attempt":{attempt},"generation":{generation},{request[1:]}'
            for number, attempt, generation, request in rows
        )
        return f'{{"claims":[{claims}]}}'

    def extend(self, worker: str, asked: models.Extension) -> models.Verdict:
        keys = [attempt.key for attempt in asked.attempts]
        return _verdict(keys, self._ledger.claims.extend(worker, keys, asked.lease))

    def fail(self, worker: str, asked: models.Failures) -> models.Verdict:
        details = {
            # It will be shown in operators' terminals.
            one.key: (one.reason, "".join(c if c.isprintable() else " " for c in one.error))
            for one in asked.failures
        }
        with self._ledger.write():
            if accepted := self._ledger.claims.answer(worker, details, None):
                self._ledger.workers.add(worker, failed=len(accepted))
        return _verdict(details, accepted)

    def complete(self, worker: str, receipt: str) -> models.Verdict:
        path, records, stale = self._signer.read("receipt", worker, receipt)
        details = {tuple(record[:3]): record[3:] for record in records}
        with self._ledger.write():
            if accepted := self._ledger.claims.answer(worker, details, path):
                size = sum(details[key][1] for key in accepted)
                self._ledger.workers.add(worker, completed=len(accepted), bytes=size)
        return _verdict([*details, *map(tuple, stale)], accepted)
