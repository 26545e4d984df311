"""GitHub's side of a sign-in, on loopback. It checks the secret, the code and PKCE."""

import base64
import hashlib
import json
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

ACCESS_TOKEN = "gho_madeUpForTheTests"


class GitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.user = {"id": 7, "login": "octo"}
        self.membership = (404, {"message": "Not Found"})
        self.grants = {}
        self.env = {
            "CRAWL_GITHUB_URL": f"http://127.0.0.1:{self.server_port}",
            "CRAWL_GITHUB_CLIENT_ID": "the-app",
            "CRAWL_GITHUB_CLIENT_SECRET": "the-secret",
            "CRAWL_GITHUB_ADMIN_TEAM": "archive/core",
        }


class _Handler(BaseHTTPRequestHandler):
    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        github, (_, _, path, query, _) = self.server, urlsplit(self.path)
        if path == "/login/oauth/authorize":
            asked, code = dict(parse_qsl(query)), secrets.token_hex(8)
            github.grants[code] = asked
            back = urlencode({"code": code, "state": asked["state"]})
            self.answer(302, {}, Location=f"{asked['redirect_uri']}?{back}")
        elif self.headers["Authorization"] != f"Bearer {ACCESS_TOKEN}":
            self.answer(401, {})
        elif path == "/api/v3/user":
            self.answer(200, github.user)
        elif path == f"/api/v3/orgs/archive/teams/core/memberships/{github.user['login']}":
            self.answer(*github.membership)
        else:
            self.answer(500, {})

    def do_POST(self):
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        grant = self.server.grants.pop(sent["code"], {})
        digest = hashlib.sha256(sent["code_verifier"].encode()).digest()
        expected = {
            "client_id": sent["client_id"],
            "redirect_uri": sent["redirect_uri"],
            "code_challenge": base64.urlsafe_b64encode(digest).rstrip(b"=").decode(),
            "code_challenge_method": "S256",
        }
        if sent["client_secret"] == "the-secret" and expected.items() <= grant.items():
            self.answer(200, {"access_token": ACCESS_TOKEN, "token_type": "bearer"})
        else:  # GitHub refuses with a 200
            self.answer(200, {"error": "bad_verification_code"})

    def log_message(self, *_):
        pass


@contextmanager
def mock_github(monkeypatch):
    with GitHub() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
