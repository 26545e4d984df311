"""Every key that a job document can hold, by the section that it belongs to."""

import sys
from typing import get_args

from crawl_assets.jobs.exports import EXPORTERS
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.plugins import HOOKS, STEPS
from crawl_assets.jobs.shape import is_section, keys_of
from crawl_assets.jobs.values import Section


def _models_in(annotation):
    if is_section(annotation):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)


def sections(root=Job):
    """Each section's keys, by its class's name. The built-in plugins' options are sections too."""
    plugins = [one.find(name) for one in (HOOKS, STEPS, EXPORTERS) for name in one.built_in]
    waiting, found = [root, *(plugin.Options for plugin in plugins)], {}
    while waiting:
        model = waiting.pop()
        name = model.__qualname__.replace(".Options", "")
        if name not in found and (keys := keys_of(model)):
            found[name] = set(keys)
            waiting += [inner for kind in keys.values() for inner in _models_in(kind)]
    return found


def watch_reads(monkeypatch):
    """Gives the set of keys that the product goes on to read, among those that a job has set."""
    read, usual = set(), Section.__getattribute__

    def watching(section, key):
        is_ours = "crawl_assets" in sys._getframe(1).f_globals["__name__"]
        if is_ours and key[0] != "_" and key in usual(section, "__pydantic_fields_set__"):
            read.update(f"{kind.__name__}.{key}" for kind in type(section).__mro__)
        return usual(section, key)

    monkeypatch.setattr(Section, "__getattribute__", watching)
    return read
