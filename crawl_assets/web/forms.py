"""Fills in a login form."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlencode

from frostwork.encoding import resolve_label
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from crawl_assets.web.charset import output_codec, sniff_encoding
from crawl_assets.web.html_limits import html_problem
from crawl_assets.web.urls import join_url

_PASSWORD_INPUT = 'input[type="password" i]'
_CHOSEN = "data-crawl-chosen"
_IS_CONTROL = "self::input or self::button or self::select or self::textarea"


class Submission(NamedTuple):
    """The request that submits a form. A GET has its fields in `url`, and no type or body."""

    method: str
    url: str
    content_type: str
    body: bytes


def fill_form(
    html: str, page_url: str, values: dict[str, str], css: str | None = None
) -> Submission:
    """The request a browser sends once `values` are typed in. ValueError if no form fits."""
    page = _parse(html, css)
    form = _selected_form(page, css) if css else _login_form(page, values)
    button = _submit_button(form, values)

    def setting(name: str) -> str:
        return (button.get(f"form{name}") or form.get(name, "")).strip()

    codec = _form_codec(form, html)
    for charset in form.xpath('.//input[@type="hidden"][@name="_charset_"]'):
        charset.value = resolve_label(codec) or codec
    fields = [(name, value) for name, value in form.form_values() if name not in values]
    if name := button.get("name"):
        is_image = button.get("type", "").lower() == "image"
        pressed = (
            {f"{name}.x": "0", f"{name}.y": "0"} if is_image else {name: button.get("value", "")}
        )
        values = pressed | values
    places = {name: place for place, name in enumerate(_names(form))}
    entries: list[Any] = [
        tuple(re.sub(r"\r?\n", "\r\n", text).encode(codec, "xmlcharrefreplace") for text in pair)
        for pair in sorted([*fields, *values.items()], key=lambda p: places.get(p[0], len(places)))
    ]
    url, query = _action_url(page, page_url, setting("action")), urlencode(entries, safe="*")
    if setting("method").lower() != "post":
        return Submission("GET", f"{url.partition('?')[0]}?{query}", "", b"")
    if setting("enctype").lower() == "multipart/form-data":
        from urllib3 import encode_multipart_formdata

        body, kind = encode_multipart_formdata([(n.decode(codec), v) for n, v in entries])
        return Submission("POST", url, kind, body)
    return Submission("POST", url, "application/x-www-form-urlencoded", query.encode())


def shows_logged_out(html: str, css: str | None = None) -> bool:
    """Whether the page has a match of `css`, or without one, asks for a password."""
    if (not css and "password" not in html.lower()) or html_problem(html):
        return False
    return LexborHTMLParser(html).css_first(css or _PASSWORD_INPUT) is not None


def _parse(html: str, css: str | None) -> Any:
    """The tree that a browser builds, with each control that is sent inside its form."""
    from lxml.html import HTMLParser, document_fromstring

    if problem := html_problem(html):
        raise ValueError(f"the page cannot be read ({problem})")
    tree = LexborHTMLParser(html)
    try:
        for match in tree.css(css) if css else ():
            match.attrs[_CHOSEN] = ""
    except SelectolaxError:
        raise ValueError(f"{css!r} is not a valid CSS selector") from None
    for unsent in tree.css('template, fieldset[disabled], input[type="button" i]'):
        unsent.decompose(recursive=False)
    mended = (tree.html or "").encode(errors="replace")
    page: Any = document_fromstring(mended, HTMLParser(encoding="utf-8", huge_tree=True))
    # In <table><form><tr>, the parser empties the form, yet the rows' fields belong to it.
    for form in page.xpath("//form[parent::table or parent::tbody or parent::tr]"):
        form.extend(form.xpath(f"ancestor::table[1]//*[{_IS_CONTROL}][not(ancestor::form)]"))
    for control in page.xpath(f"//*[{_IS_CONTROL}][@form]"):
        control.drop_tree()
        for owner in page.xpath("(//form[@id = $id])[1]", id=control.get("form")):
            owner.append(control)
    for control in page.xpath("//input[not(@value)]"):  # which lxml would leave out
        control.set("value", "on" if control.checkable else "")
    for button in page.xpath("//button[not(@type)]"):
        button.set("type", "submit")
    for option in page.xpath("//option[not(@value)]"):
        option.set("value", " ".join(option.text_content().split()))
    return page


def _selected_form(page: Any, css: str) -> Any:
    for match in page.xpath(f"//*[@{_CHOSEN}]"):
        for form in match.xpath("ancestor-or-self::form | .//form"):
            return form
    raise ValueError(f"no form on the page matches {css!r}")


def _names(form: Any) -> list[str]:
    return list(dict.fromkeys(form.xpath(f".//*[{_IS_CONTROL}]/@name")))


def _login_form(page: Any, values: dict[str, str]) -> Any:
    def fit(form: Any) -> tuple[int, bool, bool, int]:
        # A sign-up form has the same names, but asks for more, or for the password twice.
        kinds = [getattr(control, "type", "") for control in form.inputs]
        passwords = kinds.count("password")
        asked = sum(
            kind not in ("hidden", "checkbox", "submit", "image", "reset") for kind in kinds
        )
        return len(values.keys() & _names(form)), passwords > 0, passwords == 1, -asked

    form = max(page.forms, key=fit, default=None)
    if form is None:
        raise ValueError("the page has no form. If a script builds it, import cookies instead")
    if not any(fit(form)[:2]):
        wanted = ", ".join(values) or "none"
        raise ValueError(f"no form on the page has a password input or the named fields ({wanted})")
    if missing := [name for name in values if name not in _names(form)]:
        raise ValueError(
            f"the login form has no field {', '.join(map(repr, missing))}; its fields are "
            f"{', '.join(map(repr, _names(form)[:20]))}. To send a field that it lacks, "
            "name the form with a CSS selector"
        )
    return form


def _submit_button(form: Any, values: dict[str, str]) -> dict[str, str]:
    """Its attributes. A disabled one counts, since scripts enable it once the fields are filled."""
    controls = (dict(one.attrib) for one in form.iter("input", "button"))
    buttons = [one for one in controls if one.get("type", "").lower() in ("submit", "image")]
    named = [button for button in buttons if button.get("name") in values]
    exact = [button for button in named if values[button["name"]] == button.get("value")]
    return next(iter(exact or named or buttons), {})


def _action_url(page: Any, page_url: str, action: str) -> str:
    base_url = join_url(page_url, page.xpath("string(//base/@href)")) or page_url
    url = join_url(base_url, action) if action else page_url
    if url is None:
        raise ValueError(
            f"the form's action {action[:80]!r} is not an http or https URL. "
            "If a script submits it, import cookies instead"
        )
    return url.partition("#")[0]


def _form_codec(form: Any, html: str) -> str:
    accepted = map(resolve_label, form.get("accept-charset", "").replace(",", " ").split())
    # The é makes a page that declares nothing read as UTF-8.
    declared = sniff_encoding(f"{html}é".encode(errors="replace"), "text/html")
    return output_codec(next(filter(None, accepted), declared))
