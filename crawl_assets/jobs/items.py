"""The parts of a job that say what to take from a page: items, fields and follow rules."""

from crawl_assets.jobs.values import Section


class FollowRule(Section):
    css: str
    pagination: bool = False


class ItemField(Section):
    css: str


class Item(Section):
    match: list[str] = []
    fields: dict[str, ItemField] = {}


class ItemOverride(Section):
    match: list[str] | None = None
    fields: dict[str, ItemField] = {}
