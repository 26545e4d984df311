"""Logging in through a site's form, and noticing when the session has ended."""

import asyncio
import re

from crawl_assets.fetch.recorder import Recorder
from crawl_assets.fetch.sender import Exchange, Sender
from crawl_assets.fetch.task import Refusal, Row, Task, side_task
from crawl_assets.jobs.model import FormLogin
from crawl_assets.retry import retrying
from crawl_assets.web.charset import decode_text
from crawl_assets.web.urls import AS_WRITTEN, domain_of, host_of

MAX_REDIRECTS = 10
TRIES = 3
MAX_LOGINS_A_URL = 2
# After this many URLs in a row that a new login did not help, logins grow ever rarer.
FUTILE_URLS = 3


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

    def must_repeat(
        self, task: Task, exchange: Exchange, row: Row, body: bytes, logins: int
    ) -> bool:
        """Whether the session had ended, so that the URL is to be asked after a new login.

        `logins` is the count when the request left, so several slots cause one new login.
        """
        sign = self._sign_of_ending(exchange, body)
        if sign is None:
            self._futile = 0 if exchange.response else self._futile
            return False
        if logins == self.logins and self._is_open:
            # A site may lock an account after a few logins with a wrong password.
            is_due = self._futile < FUTILE_URLS or self._futile.bit_count() == 1
            if not is_due or task.logins >= (MAX_LOGINS_A_URL if sign == "sure" else 1):
                self._futile += sign == "sure" or row["status"] == 403
                if sign == "sure":
                    row.update(outcome="failed", reason="login", error="refused after a new login")
                return False
            task.logins += 1
            self._is_open = False
        row.update(outcome="failed", reason="login", error="the session had ended")
        return True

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
        if self._shows_logged_out(_html_of(exchange, body)):
            return "sure" if self._form.logged_out else "maybe"
        return "maybe" if exchange.response.status == 403 else None

    def _shows_logged_out(self, html: str) -> bool:
        from selectolax.lexbor import LexborHTMLParser

        from crawl_assets.web.forms import has_password_form

        if self._form.logged_out:
            return LexborHTMLParser(html).css_first(self._form.logged_out) is not None
        return "password" in html.lower() and has_password_form(html)

    async def _log_in(self, task: Task) -> None:
        from crawl_assets.web.forms import fill_form

        # An answer that is still on its way could replace the cookie that the form belongs to.
        while not self._sender.pace(self._host).idle:
            await asyncio.sleep(0.01)
        values = self._sender.settings.of(self._host).form_values
        url, html = await self._browse(task, self._form.url)
        try:
            method, action, content_type, body = fill_form(html, url, values, self._form.css)
        except ValueError as error:
            # A site that still knows the session shows no form, or sends it on to the home page.
            if self.logins and not self._shows_logged_out(html):
                return
            raise _LoginError(str(error)) from error
        self._form_pages.add(self._page_of(url))
        sites = {domain_of(self._host), domain_of(host_of(self._form.url))}
        if domain_of(host_of(action)) not in sites:
            raise _LoginError(f"the form would send the credentials to {host_of(action)}")
        is_post = method.upper() == "POST"
        _, html = await self._browse(task, action, (content_type, body) if is_post else None)
        if self._shows_logged_out(html):
            raise _LoginError("the site showed its login form again, so check the credentials")

    async def _browse(
        self, task: Task, url: str, post: tuple[str, bytes] | None = None
    ) -> tuple[str, str]:
        """The URL and HTML at the end of the redirects."""
        for _ in range(MAX_REDIRECTS):
            link = AS_WRITTEN.link(url)
            if link is None:
                raise _LoginError("it leads to no web address")
            extra = [("Content-Type", post[0]), ("Referer", self._form.url)] if post else []
            exchange = await self._sender.send_directly(
                link.url, link.host, extra, post and post[1]
            )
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
            keeps_body = row["status"] in (307, 308) and host_of(location) == link.host
            url, post = location, post if keeps_body else None
        raise _LoginError("it redirects without end")
