"""A login that goes with every request: basic authentication, or imported cookies."""

from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Exchange, RequestSpec, Sender
from crawl_assets.fetch.task import Refusal, Row, Task
from crawl_assets.web.urls import target_of

# A site may lock an account whose password is often wrong.
MAX_REFUSALS = 5
MAX_WITNESSES = 8
_REFUSED = Refusal("failed", "login", "the credentials were refused (401)")


class GivenLogin:
    def __init__(self, host: str, sender: Sender, recorder: Recorder) -> None:
        self._host, self._sender, self._recorder = host, sender, recorder
        self._refusals = 0
        self._witnesses: dict[str, str] = {}  # the last good page of each recent top folder
        self.refusal: Refusal | None = None  # of the host's other URLs

    async def judge(self, task: Task, exchange: Exchange, row: Row) -> None:
        if row.get("status") == 401:
            row.update(_REFUSED._asdict())
            self._refusals += 1
            if self._refusals == MAX_REFUSALS and not await self._has_worked(task):
                self.refusal = _REFUSED
        elif row.get("status") in (200, 304) and task.target["post"] is None:
            folder = target_of(exchange.request.url).partition("?")[0].split("/")[1]
            self._witnesses.pop(folder, None)
            self._witnesses[folder] = exchange.request.url
            if len(self._witnesses) > MAX_WITNESSES:
                del self._witnesses[next(iter(self._witnesses))]

    async def _has_worked(self, task: Task) -> bool:
        """A page that is open to all says nothing of the password."""
        login, urls = self._sender.settings.of(self._host).login, list(self._witnesses.values())
        if not (login and login.basic):
            return bool(urls)
        for url in reversed(urls):
            as_stranger = RequestSpec(url, self._host, logged_in=False)
            _, row, _ = await self._recorder.probe(task, as_stranger, self._sender.send_directly)
            if row["outcome"] == "fetched" and row["status"] != 200:
                return True
        return False
