"""A shop behind a login form, with a token in the form and a listing of many pages."""

import secrets
from urllib.parse import parse_qsl

from tests.support.fetching import redirect
from tests.support.server import Reply

PASSWORD = "hunter2-Sesame"
FORM = """<form method=post action=/login><input type=hidden name=csrf value={}>
<input name=user><input type=password name=password><button>Sign in</button></form>"""
MENU = '<a href=/logout>Sign out</a> <a href=/bye>Log out</a> <a href="/list?page=1">Products</a>'


class Shop:
    """Use it as a Site's `fallback`. `ending` is how a page answers once the session is over."""

    def __init__(self, pages, lifetime=10**9, ending="redirect", extra=None):
        self.pages, self.lifetime, self.ending, self.extra = pages, lifetime, ending, extra or {}
        self.tokens = {}  # each session's form token
        self.left = {}  # the pages that each logged-in session may still read
        self.posts = 0
        self.wrong_password = FORM

    def login(self, site, password=PASSWORD, **more):
        form = {"url": site.url("/login"), "fields": {"user": "ann", "password": password}, **more}
        return {site.host: {"login": {"form": form}}}

    def _new_session(self):
        session = secrets.token_hex(12)
        self.tokens[session] = secrets.token_hex(8)
        return session, {"Set-Cookie": f"session={session}; Path=/; HttpOnly"}

    def _log_in(self, hit, session):
        if hit.method == "GET":
            if self.left.get(session):
                return "You are signed in already."
            session, cookie = self._new_session()
            return Reply(FORM.format(self.tokens[session]), headers=cookie)
        self.posts += 1
        expected = {"csrf": self.tokens.get(session), "user": "ann", "password": PASSWORD}
        if dict(parse_qsl(hit.body.decode())) != expected:
            return self.wrong_password
        session, cookie = self._new_session()
        self.left[session] = self.lifetime + 1
        return redirect("/account", 303, cookie)

    def __call__(self, hit):
        session = hit.headers.get("cookie", "").removeprefix("session=")
        path, _, number = hit.path.partition("?page=")
        if path == "/robots.txt":
            return None
        if path.startswith("/login"):
            return self._log_in(hit, session)
        if not self.left.get(session):
            _, cookie = self._new_session()
            return {
                "redirect": redirect(f"/login?next={path}", headers=cookie),
                "form": Reply(FORM, headers=cookie),
                "401": Reply(status=401),
                "403": Reply(status=403),
            }[self.ending]
        self.left[session] -= 1
        if path in ("/logout", "/bye"):
            self.left.clear()
        if path == "/list":
            n = int(number)
            items = "".join(f"<a class=item href=/item/{n}-{i}>item</a>" for i in range(2))
            more = f'<a class=next href="/list?page={n + 1}">next</a>' if n < self.pages else ""
            return MENU + items + more
        return self.extra.get(path) or f"{MENU}<h1>{path}</h1>"
