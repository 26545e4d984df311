"""Fills in a login form as a browser would, and recognises links that end a session.

form2request sends no multipart form, only UTF-8, and no field that lies outside its form.
"""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote_plus, unquote, unquote_plus

from frostwork.encoding import resolve_label
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from crawl_assets.web.charset import output_codec, sniff_encoding
from crawl_assets.web.urls import join_url, target_of

_CONTROLS = "input, button, select, textarea"
_PASSWORD_INPUT = 'input[type="password" i]'
_BUTTONS = ("submit", "image", "reset", "button")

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
# Under these, "logout" is a subject or a later destination.
_SUBJECT_FOLDERS = frozenset(["wiki", "tag", "tags", "tagged", "topics", "search", "glossary"])
_SUBJECT_PARAMS = frozenset(["q", "s", "query", "search", "keyword", "keywords", "term", "tag"])


class Submission(NamedTuple):
    """The request that submits a form. A GET has its fields in `url`, and no type or body."""

    method: str
    url: str
    content_type: str
    body: bytes


@dataclass
class _Form:
    node: LexborNode
    controls: list[LexborNode] = field(default_factory=list)

    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (_get(node, "name") for node in self.controls))))

    def count(self, *kinds: str) -> int:
        return sum(_kind(control) in kinds for control in self.controls)


def fill_form(
    html: str, page_url: str, values: dict[str, str], css: str | None = None
) -> Submission:
    """The request a browser sends once `values` are typed in. ValueError if no form fits."""
    page = LexborHTMLParser(html)
    form = _selected_form(page, css) if css else _login_form(page, values)
    button = _submit_button(form, values)

    def setting(name: str) -> str:
        return (_get(button, "form" + name) if button else "") or _get(form.node, name)

    url = _action_url(page, page_url, setting("action").strip())
    encoding = _form_encoding(form, html)
    entries = [
        (_to_bytes(name, encoding), _to_bytes(value, encoding))
        for name, value in _entries(form, button, values, encoding)
    ]
    is_post = setting("method").strip().lower() == "post"
    if is_post and setting("enctype").lower() == "multipart/form-data":
        return Submission("POST", url, *_multipart(entries))
    query = "&".join(f"{quote_plus(name, '*')}={quote_plus(value, '*')}" for name, value in entries)
    if is_post:
        return Submission("POST", url, "application/x-www-form-urlencoded", query.encode())
    return Submission("GET", f"{url.partition('?')[0]}?{query}", "", b"")


def has_password_form(html: str) -> bool:
    """Whether the page asks for a password."""
    if "password" not in html.lower():
        return False
    return LexborHTMLParser(html).css_first(_PASSWORD_INPUT) is not None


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


def _get(node: LexborNode, name: str) -> str:
    return node.attributes.get(name) or ""


def _kind(control: LexborNode) -> str:
    if control.tag in ("input", "button"):
        return _get(control, "type").lower() or ("text" if control.tag == "input" else "submit")
    return control.tag or ""


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while node.parent is not None:
        node = node.parent
        yield node


def _forms(page: LexborHTMLParser) -> list[_Form]:
    forms = [_Form(node) for node in page.css("form")]
    by_id = {_get(form.node, "id"): form for form in reversed(forms) if _get(form.node, "id")}
    by_container = {}
    for form in forms:
        by_container[form.node.mem_id] = form
        # In <table><form><tr>, the parser empties the form, yet the rows' fields belong to it.
        parent = form.node.parent
        if parent is not None and parent.tag in ("table", "tbody", "tr"):
            table = next(node for node in _ancestors(form.node) if node.tag == "table")
            by_container.setdefault(table.mem_id, form)
    for control in page.css(_CONTROLS):
        ancestors = list(_ancestors(control))
        fieldsets = [node for node in ancestors if node.tag == "fieldset"]
        is_disabled = any("disabled" in node.attributes for node in (control, *fieldsets))
        # Scripts enable a login button once the fields are filled in.
        if is_disabled and _kind(control) != "submit":
            continue
        owners = (by_container[node.mem_id] for node in ancestors if node.mem_id in by_container)
        has_owner_id = "form" in control.attributes
        if owner := by_id.get(_get(control, "form")) if has_owner_id else next(owners, None):
            owner.controls.append(control)
    return forms


def _selected_form(page: LexborHTMLParser, css: str) -> _Form:
    try:
        matches = page.css(css)
    except SelectolaxError:
        raise ValueError(f"{css!r} is not a valid CSS selector") from None
    forms = {form.node.mem_id: form for form in _forms(page)}
    for match in matches:
        for node in (match, *_ancestors(match), *match.css("form")):
            if node.mem_id in forms:
                return forms[node.mem_id]
    raise ValueError(f"no form on the page matches {css!r}")


def _login_form(page: LexborHTMLParser, values: dict[str, str]) -> _Form:
    def fit(form: _Form) -> tuple[int, bool, bool, int]:
        # A sign-up form has the same names, but asks for more, or for the password twice.
        passwords = form.count("password")
        asked = len(form.controls) - form.count("hidden", "checkbox", *_BUTTONS)
        return len(values.keys() & form.names()), passwords > 0, passwords == 1, -asked

    form = max(_forms(page), key=fit, default=None)
    if form is None:
        raise ValueError("the page has no form. If a script builds it, import cookies instead")
    if not any(fit(form)[:2]):
        wanted = ", ".join(values) or "none"
        raise ValueError(f"no form on the page has a password input or the named fields ({wanted})")
    if missing := [name for name in values if name not in form.names()]:
        raise ValueError(
            f"the login form has no field {', '.join(map(repr, missing))}; its fields are "
            f"{', '.join(map(repr, form.names()[:20]))}. To send a field that it lacks, "
            "name the form with a CSS selector"
        )
    return form


def _submit_button(form: _Form, values: dict[str, str]) -> LexborNode | None:
    buttons = [control for control in form.controls if _kind(control) in ("submit", "image")]
    named = [button for button in buttons if _get(button, "name") in values]
    exact = [button for button in named if values[_get(button, "name")] == _get(button, "value")]
    return next(iter(exact or named or buttons), None)


def _action_url(page: LexborHTMLParser, page_url: str, action: str) -> str:
    base = page.css_first("base[href]")
    base_url = (join_url(page_url, _get(base, "href")) if base else None) or page_url
    url = join_url(base_url, action) if action else page_url
    if url is None:
        raise ValueError(
            f"the form's action {action[:80]!r} is not an http or https URL. "
            "If a script submits it, import cookies instead"
        )
    return url.partition("#")[0]


def _form_encoding(form: _Form, html: str) -> str:
    accepted = map(resolve_label, _get(form.node, "accept-charset").replace(",", " ").split())
    # The é makes a page that declares nothing read as UTF-8.
    declared = sniff_encoding(f"{html}é".encode(errors="replace"), "text/html")
    encoding = next(filter(None, accepted), declared)
    return "UTF-8" if output_codec(encoding) == "utf-8" else encoding


def _entries(
    form: _Form, button: LexborNode | None, values: dict[str, str], encoding: str
) -> Iterator[tuple[str, str]]:
    unsent = dict(values)
    for control in form.controls:
        name, kind = _get(control, "name"), _kind(control)
        if kind in _BUTTONS and control is not button:
            continue
        if kind == "image":
            yield from ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif name in unsent:
            yield name, unsent.pop(name)
        elif name == "_charset_" and kind == "hidden":
            yield name, encoding
        elif name and name not in values:
            yield from ((name, value) for value in _default_values(control))
    yield from unsent.items()


def _default_values(control: LexborNode) -> list[str]:
    kind, attributes = _kind(control), control.attributes
    if kind in ("checkbox", "radio"):
        return [attributes.get("value", "on") or ""] if "checked" in attributes else []
    if kind == "textarea":
        return [control.text()]
    if kind != "select":
        return [_get(control, "value")]
    options = control.css("option")
    chosen = [option for option in options if "selected" in option.attributes]
    if "multiple" not in attributes:
        chosen = chosen[-1:] or [o for o in options if "disabled" not in o.attributes][:1]
    return [
        _get(option, "value") if "value" in option.attributes else " ".join(option.text().split())
        for option in chosen
        if "disabled" not in option.attributes
    ]


def _to_bytes(text: str, encoding: str) -> bytes:
    return re.sub(r"\r\n?|\n", "\r\n", text).encode(output_codec(encoding), "xmlcharrefreplace")


def _multipart(entries: list[tuple[bytes, bytes]]) -> tuple[str, bytes]:
    boundary = secrets.token_hex(16)
    parts = [
        b'--%b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
        % (boundary.encode(), name.replace(b'"', b"%22").replace(b"\r\n", b"%0D%0A"), value)
        for name, value in entries
    ]
    body = b"".join(parts) + f"--{boundary}--\r\n".encode()
    return f"multipart/form-data; boundary={boundary}", body
