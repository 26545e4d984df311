"""Logging in through a site's form, and noticing when the session has ended."""

import asyncio
import re

from crawl_assets.fetch.origins import with_tls
from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Exchange, RequestSpec, Sender
from crawl_assets.fetch.task import Refusal, Row, Task, side_task
from crawl_assets.jobs.model import FormLogin
from crawl_assets.retry import retrying
from crawl_assets.web.charset import decode_text
from crawl_assets.web.forms import fill_form, shows_logged_out
from crawl_assets.web.urls import AS_WRITTEN, domain_of, host_of, origin_of

MAX_REDIRECTS = 10
TRIES = 3
MAX_LOGINS_A_URL = 2
# A site may lock an account that logs in often. After this many logins that did not help, a new
# one needs proof that the session has ended, and after the second number none is tried.
FUTILE_WITHOUT_PROOF, MAX_FUTILE = 1, 4
FUTILE_UNPROVEN = 2  # the first number, where no proof can be had


class _LoginError(Exception):
    def __init__(self, cause: str, *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


def _html_of(exchange: Exchange, body: bytes) -> str:
    content_type = exchange.response.fields.get("content-type", "") if exchange.response else ""
    return decode_text(body, content_type) if "html" in (content_type or "html") else ""


class FormSession:
    """Its requests are recorded but never archived, since they and their answers hold secrets."""

    def __init__(self, host: str, form: FormLogin, sender: Sender, recorder: Recorder) -> None:
        self._host = host
        self._form = form
        self._sender = sender
        self._recorder = recorder
        self._lock = asyncio.Lock()
        self._form_pages = {self._page_of(form.url)}
        self._refusal: Refusal | None = None
        self._is_open = False
        self._futile = 0
        # Pages that the session has opened, by how surely they need it.
        self._witnesses: dict[str, str] = {}
        self.logins = 0

    @staticmethod
    def _page_of(url: str) -> str:
        return url.partition("#")[0].partition("?")[0].rstrip("/").partition("//")[2]

    async def open(self, task: Task) -> Refusal | None:
        """Log in unless the session is open. A refused password is not tried again."""
        async with self._lock:
            if not (self._is_open or self._refusal):
                again = retrying(lambda error: getattr(error, "may_pass", False), tries=TRIES)
                try:
                    await again(self._log_in)(task)
                    self._is_open = True
                    self.logins += 1
                except _LoginError as error:
                    self._refusal = Refusal("failed", "login", f"{self._form.url}: {error}")
        return self._refusal

    async def must_repeat(
        self, task: Task, exchange: Exchange, row: Row, body: bytes, logins: int
    ) -> bool:
        """Whether the session had ended, so that the URL is to be asked after a new login.

        `logins` is the count when the request left, so several slots cause one new login.
        """
        sign = self._sign_of_ending(exchange, body)
        if sign is None:
            if row.get("status") in (200, 304) and task.target["post"] is None:
                self._witnesses["helped" if task.logins else "last"] = exchange.request.url
                self._futile = max(self._futile - bool(task.logins), 0)
            return False
        if logins == self.logins and self._is_open:
            self._futile += bool(task.logins)
            is_due = task.logins < (MAX_LOGINS_A_URL if sign == "sure" else 1)
            is_due = is_due and self._futile < MAX_FUTILE
            if is_due and self._futile >= FUTILE_WITHOUT_PROOF:
                # The last page that was read may be open to all, and then proves nothing.
                is_unproven = sign == "sure" and self._witnesses.keys() <= {"last"}
                if not (is_unproven and self._futile < FUTILE_UNPROVEN):
                    is_due = await self._has_ended(task)
            if logins == self.logins and self._is_open:  # another slot may have acted meanwhile
                if not is_due:
                    if sign == "sure":
                        row.update(
                            outcome="failed", reason="login", error="it is closed to the login"
                        )
                    return False
                task.logins += 1
                self._is_open = False
        row.update(outcome="failed", reason="login", error="the session had ended")
        return True

    async def _has_ended(self, task: Task) -> bool:
        """Whether a page that the session has opened is now closed too."""
        known = self._witnesses
        url = known.get("helped") or known.get("landing") or known.get("last")
        if not url:
            return False
        spec = RequestSpec(url, self._host)
        exchange, _, body = await self._recorder.probe(task, spec, self._sender.send_directly)
        return exchange.response is None or bool(self._sign_of_ending(exchange, body))

    def _sign_of_ending(self, exchange: Exchange, body: bytes) -> str | None:
        """Gives "sure" when the answer cannot be the page, and "maybe" when it could be."""
        if exchange.response is None:
            return None
        here, location = self._page_of(exchange.request.url), exchange.location()
        if location and self._page_of(location) in self._form_pages - {here}:
            return "sure"
        if exchange.response.status == 401:
            return "sure"
        if here in self._form_pages and self._page_of(self._form.url).count("/"):
            return None
        if shows_logged_out(_html_of(exchange, body), self._form.logged_out):
            return "sure" if self._form.logged_out else "maybe"
        return "maybe" if exchange.response.status == 403 else None

    async def _log_in(self, task: Task) -> None:
        # An answer that is still on its way could replace the cookie that the form belongs to.
        while not self._sender.pace(self._host).idle:
            await asyncio.sleep(0.01)
        values = self._sender.settings.of(self._host).form_values
        url, html = await self._browse(task, self._form.url)
        try:
            method, action, content_type, body = fill_form(html, url, values, self._form.css)
        except ValueError as error:
            # A site that still knows the session shows no form, or sends it on to the home page.
            if self.logins and not shows_logged_out(html, self._form.logged_out):
                return
            raise _LoginError(str(error)) from error
        self._form_pages.add(self._page_of(url))
        sites = {domain_of(self._host), domain_of(host_of(self._form.url))}
        if domain_of(host_of(action)) not in sites:
            raise _LoginError(f"the form would send the credentials to {host_of(action)}")
        if action.startswith("http:") and "https:" in (url[:6], self._form.url[:6]):
            raise _LoginError(
                f"the form would send the credentials without TLS, to {origin_of(action)}"
            )
        is_post = method.upper() == "POST"
        landing, html = await self._browse(task, action, (content_type, body) if is_post else None)
        if shows_logged_out(html, self._form.logged_out):
            raise _LoginError("the site showed its login form again, so check the credentials")
        # A front page is open to all, and a query may be good only once.
        is_own_page = host_of(landing) == self._host and "?" not in landing
        if is_own_page and self._page_of(landing).count("/") and landing != action:
            self._witnesses["landing"] = landing

    async def _browse(
        self, task: Task, url: str, post: tuple[str, bytes] | None = None
    ) -> tuple[str, str]:
        """The URL and HTML at the end of the redirects."""
        for _ in range(MAX_REDIRECTS):
            link = AS_WRITTEN.link(url)
            if link is None:
                raise _LoginError("it leads to no web address")
            origin = origin_of(link.url)
            self._sender.settings.origins.pass_through(origin, self._form.url)
            extra = [("Content-Type", post[0]), ("Referer", self._form.url)] if post else []
            spec = RequestSpec(link.url, link.host, extra, post and post[1])
            exchange = await self._sender.send_directly(spec)
            # Parameters can hold the credentials or a session's token.
            shown = side_task(task, "login", re.split("[?;]", link.url)[0], link.host)
            row, body = await self._recorder.judge(shown, exchange)
            self._recorder.rows.append(row | {"sha256": None})
            if row["outcome"] != "fetched":
                raise _LoginError(row["error"], may_pass=True)
            if not (location := exchange.location()):
                if row["status"] >= 400 and (post or not body):
                    raise _LoginError(f"the answer was {row['status']}")
                return link.url, _html_of(exchange, body)
            keeps_body = row["status"] in (307, 308) and origin_of(location) in with_tls(origin)
            url, post = location, post if keeps_body else None
        raise _LoginError("it redirects without end")
