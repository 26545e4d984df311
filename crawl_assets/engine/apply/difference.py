"""How two versions of a job differ, and which differences cost work that has been done."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import BaseModel

from crawl_assets.jobs.checks import KeyPath
from crawl_assets.jobs.masking import masked
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_specs
from crawl_assets.jobs.tree import key_name
from crawl_assets.jobs.values import SecretRef
from crawl_assets.web.urls import host_of

MAX_SHOWN = 100  # characters of a value
# A plan is pasted into reviews and logs, and these may hold a password in plain text.
_UNSHOWN = frozenset(
    {"headers", "login", "proxy", "client_cert", "hooks", "options", "endpoints", "alerts"}
)
_UNORDERED = frozenset({"start", "domains", "include", "exclude", "match", "key"})
# They are read from an item's records, and leave those as they are.
_FREE = (("relations",), ("event",))
_LIMITS = ("max_depth", "max_pages", "max_pages_per_host")


@dataclass(frozen=True)
class Change:
    path: KeyPath
    text: str
    cost: Literal["urls", "records"] | None = None  # the key of `on_change` that decides it

    @property
    def key(self) -> str:
        return key_name(self.path)


def changed_items(old: Job, new: Job) -> list[str]:
    """Those whose meaning has changed, or that have gone. A new item has no records to affect."""
    now = item_specs(new)
    return [item for item, spec in item_specs(old).items() if now.get(item) != spec]


def may_widen(old: Job, new: Job) -> bool:
    """Whether a URL that was skipped could now be admitted."""
    limits = ((getattr(old.frontier, name), getattr(new.frontier, name)) for name in _LIMITS)
    return (
        any(was is not None and (now is None or now > was) for was, now in limits)
        or any(_plain(getattr(old, key)) != _plain(getattr(new, key)) for key in ("scope", "start"))
        or _plain(old.frontier.traps) != _plain(new.frontier.traps)
    )


def changes(old: Job, new: Job) -> list[Change]:
    items, narrower = set(changed_items(old, new)), set(_narrower(old, new))
    found, told = [], set()
    for path, text in _differences(old, new, ()):
        place = path[2:] if path[0] == "sites" else path
        of_items = set(place[1:2]) if place[:1] == ("items",) else set()
        if path[0] == "sites" and not place:
            of_items = {i for j in (old, new) if path[1] in j.sites for i in j.sites[path[1]].items}
        if (hit := of_items & items) and path[-1] != "min_fill" and place[2:3] not in _FREE:
            told |= hit
            found.append(Change(path, text, "records"))
        else:
            found.append(Change(path, text, "urls" if path in narrower else None))
    cause = "a value that it is handed by `follow` is found in another way"
    return found + [Change(("items", item), cause, "records") for item in sorted(items - told)]


def _narrower(old: Job, new: Job) -> Iterator[KeyPath]:
    was, now = old.scope, new.scope
    if now.domains:
        seeds = (host_of(seed if isinstance(seed, str) else seed.url) for seed in old.start)
        hosts = was.domains or [host.removeprefix("www.") for host in seeds]
        is_kept = all(any(f".{h}".endswith(f".{d}") for d in now.domains) for h in hosts)
        if not is_kept or (old.start_file and not was.domains):
            yield "scope", "domains"
    elif was.domains:
        yield "scope", "domains"
    if now.include and not _covers(now.include, was.include or ["*"]):
        yield "scope", "include"
    if not _covers(was.exclude, now.exclude):
        yield "scope", "exclude"
    if new.frontier.max_depth < old.frontier.max_depth:
        yield "frontier", "max_depth"


def _covers(wide: list[str], narrow: list[str]) -> bool:
    """A glob that matches another's own text, stars and all, matches whatever that one does."""
    patterns = [re.sub(r"[?\[]", r"[\g<0>]", glob) for glob in wide]
    if "/*" in wide:
        return True
    return all(any(fnmatchcase(glob, pattern) for pattern in patterns) for glob in narrow)


def _plain(value: Any) -> Any:
    if isinstance(value, SecretRef):
        return f"!secret {value.secret}"
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    return [_plain(entry) for entry in value] if isinstance(value, list | tuple) else value


def _keys_of(value: Any, path: KeyPath) -> dict[Any, Any] | None:
    if not isinstance(value, BaseModel) or isinstance(value, SecretRef):
        return value if isinstance(value, dict) else None
    fields = type(value).model_fields
    # A site overrides exactly the fetch settings that it names, whatever their defaults.
    names = value.model_fields_set if path[::2] == ("sites", "fetch") else fields
    keys = {fields[name].alias or name: getattr(value, name) for name in fields if name in names}
    pinned = keys.pop("pinned", {})
    own = {"code": pinned.get("digest"), "version": pinned.get("version")} if pinned else {}
    return keys | (value.model_extra or {}) | own


def _differences(old: Any, new: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    was, now = _keys_of(old, path), _keys_of(new, path)
    if was is not None and now is not None:
        for key in dict.fromkeys([*now, *was]):
            yield from _differences(was.get(key), now.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) == len(new) and path[-1] not in _UNORDERED:
            for at, pair in enumerate(zip(old, new, strict=True)):
                yield from _differences(*pair, (*path, at))
        else:
            yield from _list_differences(old, new, path)
    elif _plain(old) != _plain(new):
        if old is None:
            yield path, f"added: {_shown(new, path)}"
        elif path[-1] == "code":
            yield path, "has been edited"
        else:
            yield path, f"{_shown(old, path)} -> {'removed' if new is None else _shown(new, path)}"


def _list_differences(
    old: list[Any], new: list[Any], path: KeyPath
) -> Iterator[tuple[KeyPath, str]]:
    was, now = ({json.dumps(_plain(e), sort_keys=True): e for e in side} for side in (old, new))
    words = []
    for verb, ours, theirs in (("added", now, was), ("removed", was, now)):
        if entries := [entry for text, entry in ours.items() if text not in theirs]:
            more = f" and {len(entries) - 3:,} more" if len(entries) > 3 else ""
            words.append(f"{verb}: {', '.join(_shown(e, path) for e in entries[:3])}{more}")
    if words or path[-1] not in _UNORDERED:
        yield path, "; ".join(words) or "has another length"


def _shown(value: Any, path: KeyPath) -> str:
    plain = _plain(value)
    if path[0] in ("start", "follow"):  # a URL or a body may hold a key
        plain = masked(plain, path)
    if isinstance(plain, dict):
        plain = {key: entry for key, entry in plain.items() if key != "pinned"}
    if path[0] != "items" and not isinstance(value, SecretRef):
        if not _UNSHOWN.isdisjoint(path):
            return "(not shown)"
        if isinstance(plain, dict):
            plain = {key: "…" if key in {*_UNSHOWN, "fetch"} else v for key, v in plain.items()}
    text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    return text if len(text) <= MAX_SHOWN else f"{text[: MAX_SHOWN - 1]}…"
