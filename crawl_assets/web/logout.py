"""Recognises links that end a session."""

import re
from urllib.parse import unquote, unquote_plus

from crawl_assets.web.commands import vocabulary
from crawl_assets.web.urls import target_of

_LOGOUT = (
    r"(?:(?:log|sign) ?(?:me )?(?:out|off)|end ?session|abmelden|ausloggen|uitloggen|afmelden"
    r"|(?:se )?d[eé]connecter|d[eé]connexion|cerrar ?sesi[oó]n|desconectar|disconnetti|sair"
    r"|logga ?ut|logg ?ut|log ?ud|wyloguj(?: się)?|выйти|выход|ログアウト|退出登录|登出|로그아웃)"
)
_QUALIFIER = (
    r"(?:do|users?|account|customer|member|admin|auth|sessions?|sso|saml|oidc|cas|wp|my|force"
    r"|ajax|secure|global|all|now|here|everywhere|confirm|action|handler|servlet|page)"
)
_LOGOUT_NAME = re.compile(rf"(?:{_QUALIFIER} ?){{0,2}}{_LOGOUT}(?: ?{_QUALIFIER}){{0,2}}")
_LOGOUT_TEXT = re.compile(rf"(?:click here to )?{_LOGOUT}(?: {_QUALIFIER}| (?:of|as) \w+)?")
# Spares most links the full look.
_LOGOUT_HINT = re.compile(r"log|sign|sess|sesi|melden|conne|conec|sair|%[c-e]", re.IGNORECASE)
# Under these, "logout" is a subject or a later destination. They are fewer than the folders of
# `unsafe`, since /src/signout.php is a real way out.
_SUBJECT_FOLDERS = vocabulary(
    "wiki tag tags tagged topics search glossary blog docs documentation reference manual guides"
)
_SUBJECT_PARAMS = frozenset(["q", "s", "query", "search", "keyword", "keywords", "term", "tag"])


def is_logout_link(url: str, text: str = "") -> bool:
    """Whether following this link would probably end the session."""
    if 0 < len(text) < 200 and _LOGOUT_TEXT.fullmatch(_words(re.sub(r"[(\[].*[)\]]", "", text))):
        return True
    target = target_of(url) if "://" in url[:8] else url
    if not _LOGOUT_HINT.search(target):
        return False
    path, _, query = target.partition("#")[0].partition("?")
    if _is_logout_path(unquote(path)):
        return True
    for pair in re.split("[&;]", query):
        name, _, value = unquote_plus(pair).lower().partition("=")
        is_destination = re.search(r"next|return|redirect|refer|from|back", name)
        if _is_logout_path(name) and value not in ("0", "false"):
            return True
        if name not in _SUBJECT_PARAMS and not is_destination and _is_logout_path(value):
            return True
    return False


def _is_logout_path(path: str) -> bool:
    for segment in path.lower().split("/"):
        if segment in _SUBJECT_FOLDERS and ":" not in path:  # /wiki/Special:… is a command
            return False
        if re.search(r"\.(?:png|gif|svg|jpe?g|webp|css|js)$", segment):
            return False
        # The pieces of logout.php, account.logout and Special:UserLogout are each a name.
        if any(_LOGOUT_NAME.fullmatch(_words(name)) for name in re.split(r"[.;:!,]", segment)):
            return True
    return False


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
