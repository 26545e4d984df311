"""Every change to a crawl's row. Each is one transaction, and gives the crawl as it then is.

running --pause--> paused --resume, take--> running
running --fail---> failed --resume, take--> running
any of these three --finish--> done or failed, --cancel--> cancelled
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from crawl_assets.errors import InputError
from crawl_assets.store.ledger.crawls import Crawl, Crawls, crawls

_RUNNING = {"state": "running", "stopped_by": None, "error": None}


class CrawlStates(Crawls):
    def _change(self, name: str, values_for: Callable[[Crawl], dict[str, Any] | None]) -> Crawl:
        with self.db.write():
            crawl = self.get(name)
            if values := values_for(crawl):
                self.db.update(crawls, {"crawl": name}, **values)
            return replace(crawl, **values or {})

    def take(self, name: str, owner: str) -> Crawl:
        """The new epoch shuts out whoever had it before."""

        def taken(crawl: Crawl) -> dict[str, Any]:
            crawl.require_unfinished()
            return _RUNNING | {"owner": owner, "epoch": crawl.epoch + 1}

        return self._change(name, taken)

    def set_owner(self, name: str, owner: str | None) -> Crawl:
        """Keeps sensors and other commands away, or lets them back. The state stays as it is."""
        return self._change(name, lambda _: {"owner": owner})

    def leave_to_sensors(self, name: str) -> Crawl:
        def left(crawl: Crawl) -> dict[str, Any]:
            return {"owner": None, "driver": "sensors" if crawl.driver == "run" else crawl.driver}

        return self._change(name, left)

    def fence(self, held: Crawl) -> Crawl:
        """Under a new epoch its owner can still seal, but cannot record how the crawl ended."""
        fenced = {"epoch": held.epoch + 1}
        return self._change(held.crawl, lambda now: fenced if now.epoch == held.epoch else None)

    def pause(self, name: str, stopped_by: str, error: str | None = None) -> Crawl:
        """Only an active crawl pauses: a state that anybody else has set stays as it is."""
        paused = {"state": "paused", "stopped_by": stopped_by, "error": error}
        return self._change(name, lambda crawl: paused if crawl.is_active else None)

    def end_wait_for_space(self, name: str) -> Crawl:
        return self._change(name, lambda crawl: _RUNNING if crawl.is_waiting_for_space else None)

    def resume(self, name: str) -> Crawl:
        """Leaves a paused or failed crawl for the sensors to continue, with its tries made new."""

        def resumed(crawl: Crawl) -> dict[str, Any] | None:
            crawl.require_unfinished()
            if crawl.state == "running":
                return None
            options = replace(crawl.options, resumed=crawl.options.resumed + 1)
            # An owner that is still stopping must not record the pause over this.
            return _RUNNING | {"epoch": crawl.epoch + 1, "options": options}

        return self._change(name, resumed)

    def fail(self, name: str, error: str) -> Crawl:
        """It can be resumed once the cause is mended."""
        failed = {"state": "failed", "owner": None, "error": error}
        return self._change(name, lambda crawl: failed if crawl.state == "running" else None)

    def cancel(self, name: str) -> Crawl:
        def cancelled(crawl: Crawl) -> dict[str, Any] | None:
            if crawl.state == "cancelled":
                return None
            if not crawl.is_unfinished:
                raise InputError(f"{name} has already ended ({crawl.state}).")
            return {"state": "cancelled", "stopped_by": "cancel", "finished_at": self.db.now()}

        return self._change(name, cancelled)

    def finish(
        self, name: str, summary: dict[str, Any], stopped_by: str | None, error: str | None
    ) -> Crawl:
        """With an error it has failed for good. Finishing again keeps the first time."""

        def finished(crawl: Crawl) -> dict[str, Any] | None:
            if crawl.state == "cancelled":
                return None
            return {
                "state": "failed" if error else "done",
                "error": error,
                "finished_at": crawl.finished_at or self.db.now(),
                "stopped_by": stopped_by,
                "summary": summary,
            }

        return self._change(name, finished)

    def set_version(self, name: str, version: str) -> Crawl:
        return self._change(name, lambda _: {"version": version})

    def set_options(self, name: str, **values: Any) -> Crawl:
        return self._change(name, lambda crawl: {"options": replace(crawl.options, **values)})

    def add_to_summary(self, name: str, **values: Any) -> Crawl:
        return self._change(name, lambda crawl: {"summary": (crawl.summary or {}) | values})

    def mark_evicted(self, name: str, part: str) -> Crawl:
        return self._change(name, lambda _: {"evicted": part})
