"""Sign-in with GitHub. Its access token lives only within `identify`."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crawl_assets.errors import CrawlError, InputError, require_extra
from crawl_assets.settings import Settings

CALLBACK_PATH = "/sign-in/github/callback"
TIMEOUT_SECONDS = 20
# Secrets travel to it, hence the TLS.
_ORIGIN = r"(https://([\w.-]+|\[[\w:.]+\])|http://(127\.0\.0\.1|\[::1\]|localhost))(:\d+)?"


class Identity(NamedTuple):
    github_id: int
    login: str
    is_in_team: bool | None


@dataclass(frozen=True)
class GitHub:
    client_id: str
    client_secret: str = field(repr=False)
    site: str
    api: str
    team: str | None
    needs_approval: bool

    def _client(self, origin: str) -> Any:
        from authlib.integrations.httpx_client import OAuth2Client

        return OAuth2Client(
            self.client_id,
            self.client_secret,
            token_endpoint_auth_method="client_secret_post",
            scope="read:org" if self.team else None,
            redirect_uri=origin + CALLBACK_PATH,
            code_challenge_method="S256",
            timeout=TIMEOUT_SECONDS,
        )

    def authorization_url(self, origin: str, state: str, verifier: str) -> str:
        with self._client(origin) as client:
            address = f"{self.site}/login/oauth/authorize"
            return client.create_authorization_url(address, state, code_verifier=verifier)[0]

    def identify(self, origin: str, code: str, verifier: str) -> Identity:
        from authlib.common.errors import AuthlibBaseError

        try:
            with self._client(origin) as client:
                address = f"{self.site}/login/oauth/access_token"
                client.fetch_token(address, code=code, code_verifier=verifier)
                user = _body_of(client.get(f"{self.api}/user"))
                github_id, login = int(user["id"]), user["login"]
                if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,38}", login, re.ASCII):
                    raise ValueError(login)
                return Identity(github_id, login, self._is_in_team(client, login))
        except AuthlibBaseError as error:
            raise InputError(f"GitHub refused the sign-in ({error.error}). Try again.") from None
        except CrawlError:
            raise
        except Exception as error:  # Authlib brings one of two HTTP libraries, each with its errors
            cause = type(error).__name__
            raise CrawlError(f"GitHub gave no usable answer ({cause}). Try again.") from None

    def _is_in_team(self, client: Any, login: str) -> bool | None:
        if not self.team:
            return None
        organisation, team = self.team.split("/")
        answer = client.get(f"{self.api}/orgs/{organisation}/teams/{team}/memberships/{login}")
        return answer.status_code != 404 and _body_of(answer)["state"] == "active"


def _body_of(answer: Any) -> Any:
    if answer.status_code != 200:
        raise CrawlError(f"GitHub answered {answer.status_code} for {answer.url.path}. Try again.")
    return answer.json()


def configured_github(settings: Settings) -> GitHub | None:
    client_id, secret = settings.github_client_id, settings.github_client_secret
    team, sign_up = settings.github_admin_team, settings.github_sign_up
    if not (client_id or secret or team):
        return None
    if not (client_id and secret):
        raise InputError(
            "GitHub sign-in needs CRAWL_GITHUB_CLIENT_ID and CRAWL_GITHUB_CLIENT_SECRET."
        )
    if team and not re.fullmatch(r"[\w-]+/\w[\w.-]*", team, re.ASCII):
        raise InputError(f"CRAWL_GITHUB_ADMIN_TEAM is {team!r}. Give ORGANISATION/TEAM-SLUG.")
    if sign_up not in ("approved", "open"):
        raise InputError(f"CRAWL_GITHUB_SIGN_UP is {sign_up!r}. Give approved or open.")
    require_extra("authlib", "github", "GitHub sign-in")
    if not re.fullmatch(_ORIGIN, site := settings.github_url.rstrip("/")):
        raise InputError(
            f"CRAWL_GITHUB_URL is {site!r}. Give https://HOST with no path (http only on loopback)."
        )
    api = "https://api.github.com" if site == "https://github.com" else f"{site}/api/v3"
    return GitHub(client_id, secret, site, api, team or None, sign_up != "open")
