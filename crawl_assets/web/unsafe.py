"""Recognises a URL that would change something on its site when it is merely requested.

A page about deleting things has the same words, so a verb counts only where it stands as a
command: in a parameter, or as a whole segment of the path with something to act on.
"""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, unquote

from crawl_assets.web.commands import (
    BASKETS,
    READS,
    STRONG_VERBS,
    SURE_ACTIONS,
    Command,
    Force,
    command_in,
    is_basket_verb,
    vocabulary,
    words_of,
)
from crawl_assets.web.globs import Globs
from crawl_assets.web.urls import target_of

Pairs = list[tuple[str, str]]

_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method", "up-method")
_VERB_ATTRIBUTES = tuple(
    f"{prefix}hx-{verb}" for prefix in ("", "data-") for verb in ("post", "put", "patch", "delete")
)
_CONFIRM_ATTRIBUTES = ("data-confirm", "data-turbo-confirm", "hx-confirm", "up-confirm")
ACTING_ATTRIBUTES = frozenset(
    (*_METHOD_ATTRIBUTES, *_VERB_ATTRIBUTES, *_CONFIRM_ATTRIBUTES, "onclick")
)

_TOKEN_NAME = re.compile(
    r"(?<![a-z]{3})nonce|nonce$|[cx]srf|sesskey|form_?(?:key|hash|token)|^_token$|my_post_key"
    r"|(?:authenticity|security|verification|action|sec)[_-]?token"
)
_ACTION_PARAMS = vocabulary(
    "action action2 act a do op operation cmd command task mode method func function fn event sa",
    "route r aktion accion azione acao actie akcja",
)
# With nothing else, these make a listing, though a search form may have left its token among them.
_LISTING_PARAMS = vocabulary("q s query search keyword keywords sort order orderby dir")
_PAGING_PARAMS = vocabulary("page paged offset start limit perpage")
# Below these a verb is a subject.
_SUBJECT_FOLDERS = vocabulary(
    "wiki tag tags tagged category categories search glossary dictionary define word words doc",
    "docs documentation manual man reference ref guide guides tutorial tutorials learn howto help",
    "faq kb questions library commands functions methods examples blob tree src source",
)
_OWN_FOLDERS = BASKETS | vocabulary(
    "admin account myaccount profile settings dashboard manage newsletter subscription",
    "subscriptions notifications konto compte cuenta",
)
_FILE = re.compile(
    r"\.(?:css|m?js|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|eot|pdf|zip|gz|mp[34]|txt|md)$"
)
_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jsp|do|action|cgi|pl|cfm|json|html?)$")
_ID = re.compile(r"\d+|(?=.*\d)(?:[0-9a-f-]{8,}|[0-9a-z_=]{16,})", re.IGNORECASE)
_COUNTS = re.compile(r"\(.*\)|[+-]?\d+")
_DATE = re.compile(r"/(?:19|20)\d\d/\d\d?/")
_ID_PARAM = re.compile(r"id$|token|hash|key|mail|^(?:u|e|p|t|post|item|user|comment|product)$")
_EDITING = re.compile(r"edit(?:post|comment|page)?|new|create|bearbeiten|modifier|editar")
_OFF = ("0", "false", "no", "off")


def is_plain(url: str) -> bool:
    """Whether it is a file with no query, which to a stranger is a page. Most links are."""
    return "?" not in url and url.endswith((".html", ".htm"))


def unsafe_sign(url: str, text: str = "", *, logged_in: bool = False) -> str | None:
    """Why following this link would probably change something, or None.

    A visitor who is logged in can do more harm, so less proof is needed.
    """
    if is_plain(url) and not logged_in:
        return None
    path, _, query = target_of(url).partition("?")
    if sign := _named_target_sign(path, text, logged_in):
        return sign
    pairs = _pairs(query)
    if pairs and (sign := command_sign(pairs)):
        return sign
    if _FILE.search(path.lower()):
        return None
    sign = _token_sign(pairs) or _path_sign(path, pairs, text, logged_in)
    return sign or (_editor_sign(path, pairs) if logged_in else None)


def redirect_sign(source: str, url: str, logged_in: bool) -> str | None:
    """The same for where a URL leads. A site may respell the one that was asked, or add a token."""
    (old_path, _, old_query), (path, _, query) = (
        target_of(each).partition("?") for each in (source, url)
    )
    if old_path.rstrip("/") == path.rstrip("/"):
        return command_sign([pair for pair in _pairs(query) if pair not in _pairs(old_query)])
    return unsafe_sign(url, logged_in=logged_in)


def request_sign(method: str, url: str, form: str = "") -> str | None:
    """The same for a request that a page's script makes. Those carry tokens to read as well."""
    if method in ("DELETE", "PUT", "PATCH"):
        return f"its method is {method}"
    path, _, query = target_of(url).partition("?")
    pairs = _pairs(query) + _pairs(form)
    is_file = _FILE.search(path.lower())
    return command_sign(pairs) or (None if is_file else _path_sign(path, pairs, "", False))


def element_acts(attributes: Mapping[str, str | None]) -> bool:
    """Whether a link's own markup says that it is a button."""
    methods = ((attributes.get(name) or "get").strip().lower() for name in _METHOD_ATTRIBUTES)
    if any(method != "get" for method in methods):
        return True
    if any(name in attributes for name in _VERB_ATTRIBUTES):
        return True
    asks = "confirm(" in (attributes.get("onclick") or "")
    is_file = _FILE.search((attributes.get("href") or "").lower())
    return (asks or any(name in attributes for name in _CONFIRM_ATTRIBUTES)) and not is_file


def names_an_action(rule: str) -> bool:
    """Whether a glob or a selector spells out a verb or a token, and so means such links."""
    if _TOKEN_NAME.search(rule.lower()) or re.search(r"=(?:\w+\.)?(?:edit|new)|-new\b", rule):
        return True
    return any(
        (command := command_in(part)) and (command.force > Force.WEAK or part in SURE_ACTIONS)
        for part in (*re.split(r"[^\w-]+", rule), *words_of(rule), *re.findall(r"\w+/\w+", rule))
    )


def naming_globs(globs: Iterable[str]) -> Globs:
    """Those that ask for an action. `/admin/*` matches many, but names none."""
    return Globs(glob for glob in globs if "*" not in glob or names_an_action(glob))


def _pairs(query: str) -> Pairs:
    pairs = parse_qsl(query.replace(";", "&"), keep_blank_values=True) if query else []
    # Of shop[action], the last name is the one that counts.
    return [(name.rstrip("[]").rpartition("[")[2], value) for name, value in pairs]


def _bare(name: str) -> str:
    return "".join(words_of(name))


def command_sign(pairs: Pairs) -> str | None:
    has_token = any(name.lower().endswith("token") and len(value) >= 8 for name, value in pairs)
    has_id = any(_ID.fullmatch(value) and _ID_PARAM.search(name.lower()) for name, value in pairs)
    for name, value in pairs:
        words = words_of(name)
        if _bare(name) in _ACTION_PARAMS or words[-1:] == ["action"]:
            if _is_action(value, has_id, has_token):
                return f"it says {name}={value[:60]}"
        elif (command := command_in(name)) and value.lower() not in _OFF:
            is_vote = command.force == Force.NOUN and (has_id or value in ("up", "down"))
            if command.force == Force.STRONG or is_vote or _bare(name) in ("vote", "trash"):
                return f"it has the parameter {name}"
    return None


def _is_action(value: str, has_id: bool, has_token: bool) -> bool:
    words = words_of(value[:200])
    if command := command_in(value) or command_in("".join(words[-2:])):
        if command.force > Force.WEAK or has_token:
            return True
        return has_id and (words == ["add"] or not SURE_ACTIONS.isdisjoint(words))
    # A router's parameter may hold an article's whole slug.
    is_short = len(words) <= 4 and READS.isdisjoint(words) and _SUBJECT_FOLDERS.isdisjoint(words)
    return is_short and any(word in STRONG_VERBS and word != "del" for word in words)


def _editor_sign(path: str, pairs: Pairs) -> str | None:
    """To open an editor locks its record against other people, or makes a draft."""
    for name, value in pairs:
        if _bare(name) in _ACTION_PARAMS and any(map(_EDITING.fullmatch, words_of(value[:60]))):
            return f"{name}={value[:60]} opens an editor"
    folder, _, last = path.rpartition("/")
    words = words_of(_SCRIPT.sub("", last[:100]))
    is_new = "admin" in folder.lower() and len(words) == 2 and "new" in words
    return f"{last} opens an editor" if is_new else None


def _token_sign(pairs: Pairs) -> str | None:
    tokens = [name for name, value in pairs if value and _TOKEN_NAME.search(name.lower())]
    if not tokens or any(name == "response_type" for name, _ in pairs):  # a sign-in's own nonce
        return None
    others = [(_bare(name), value) for name, value in pairs if name not in tokens]
    is_listing = others and all(
        name in _LISTING_PARAMS or (name in _PAGING_PARAMS and value.isdigit())
        for name, value in others
    )
    return None if is_listing else f"it carries the token {tokens[0]}"


def _said(text: str) -> Command | None:
    return command_in(_COUNTS.sub("", text[:200])) if text else None


def _named_target_sign(path: str, text: str, logged_in: bool) -> str | None:
    """A verb before a name, as in /users/delete/bob, where the link says no more than the verb."""
    if not logged_in and "unsub" not in path.lower():
        return None
    said = _said(text)
    segments = unquote(path).strip("/").split("/")[:-1]
    is_own = _has_own_folder([_bare(segment[:100]) for segment in segments])
    # Redirects and sitemaps' links have no text either, so an icon counts only in such a folder.
    is_icon = is_own and not any(map(str.isalnum, text)) and not _FILE.search(path.lower())
    if not (said.force == Force.STRONG if said else logged_in and is_icon):
        return None
    for segment in segments:
        if _bare(segment[:100]) in _SUBJECT_FOLDERS and not is_own:
            return None
        command = command_in(_SCRIPT.sub("", segment))
        is_slug = command and command.has_object and "-" in segment
        if command and command.force == Force.STRONG and not is_slug:
            return f"its path says {segment}"
    return None


def _path_sign(path: str, pairs: Pairs, text: str, logged_in: bool) -> str | None:
    segments = [_SCRIPT.sub("", part) for part in unquote(path).split("/") if part]
    said = _said(text)
    if not said and not any(command_in(part) or part.lower() in BASKETS for part in segments[-5:]):
        return None
    names = [_bare(segment[:100]) for segment in segments]
    is_own = _has_own_folder(names[:-1])
    has_token = any(name.lower().endswith("token") for name, _ in pairs)
    has_id = any(value and _ID_PARAM.search(name.lower()) for name, value in pairs)
    may_be_record = logged_in and (has_id or _has_id(segments[:-1]))  # /docs/16/delete
    is_subject = not (_SUBJECT_FOLDERS.isdisjoint(names[:-1]) or may_be_record)
    if (is_subject or (_DATE.search(path) and not pairs)) and not (is_own or has_token):
        return None
    if not BASKETS.isdisjoint(names[-1:]):
        for name, value in pairs:
            if is_basket_verb(name) and value.lower() not in _OFF:
                return f"it has the parameter {name}"
    is_title = not said and len(words_of(text[:200])) >= 3
    for at in range(max(len(segments) - 4, 0), len(segments)):
        before, after = segments[:at], segments[at + 1 :]
        if not BASKETS.isdisjoint(names[max(at - 2, 0) : at]) and is_basket_verb(segments[at]):
            return f"its path says {segments[at]}"
        command = command_in(segments[at])
        if command is None or not all(_is_argument(part) for part in after):
            continue
        acts_on = has_id or _has_id(before[-1:]) or _has_id(after)
        if has_token:
            is_command = True
        elif command.force == Force.WEAK:
            is_command = logged_in and acts_on and names[at] in SURE_ACTIONS
        elif command.has_object and "-" in segments[at] and before and not (has_id or is_own):
            is_command = False  # a thread's slug beside its number
        elif command.force == Force.NOUN:
            is_numbered = any(part in text.split() for part in after if part.isdigit())
            is_command = acts_on and not is_title and not is_numbered
        else:
            is_sure = is_own or (logged_in and bool(said)) or names[at].startswith("unsub")
            is_command = acts_on or (bool(pairs) and not is_title) or (is_sure and not is_title)
        if is_command:
            return f"its path says {segments[at]}"
    if said and said.force == Force.STRONG and (logged_in or not said.has_object):
        return _text_sign(names, segments, pairs, text)
    return None


def _has_own_folder(names: list[str]) -> bool:
    return any(name in _OWN_FOLDERS or name.endswith("admin") for name in names)


def _has_id(segments: list[str]) -> bool:
    return any(_ID.fullmatch(segment) for segment in segments)


def _is_argument(segment: str) -> bool:
    return bool(_ID.fullmatch(segment)) or segment in ("up", "down", "all", "id", "confirm")


def _text_sign(names: list[str], segments: list[str], pairs: Pairs, text: str) -> str | None:
    """A link that reads Delete, and leads to no page of that title."""
    title = _bare(text)
    is_its_title = any(_bare(value) == title for _, value in pairs) or title in names
    is_a_page = any(name.startswith(tuple(READS - {"index"})) for name in names[-2:]) or (
        len(pairs) == 1 and names in ([], ["index"]) and pairs[0][0] in ("p", "id", "page_id")
    )
    if is_its_title or is_a_page or not (pairs or _has_id(segments)):
        return None
    return f"its text is {text[:60]}"
