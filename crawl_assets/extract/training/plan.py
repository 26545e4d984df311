"""Training an item on each of its hosts, and deciding where in the job each selector belongs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from crawl_assets.extract.page import Page
from crawl_assets.extract.training.examples import Way
from crawl_assets.extract.training.pages import Archive
from crawl_assets.extract.training.rewrite import Edit
from crawl_assets.extract.training.trainer import Example, HostTrainer, Result
from crawl_assets.jobs.fields import ItemField
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_variants
from crawl_assets.store.journal.progress import Progress
from crawl_assets.web.urls import host_of

# A field's own selector is left alone while it fills this share of the records.
WORKING_FILL = 0.5


@dataclass
class Request:
    hosts: list[str]
    has_other_hosts: bool  # the crawl has hosts that are left out
    pages: int  # for each host
    fields: Sequence[str] = ()
    examples: Sequence[Example] = ()
    example_pages: Mapping[str, Page] = field(default_factory=dict)


def train_item(
    job: Job, name: str, archive: Archive, request: Request, progress: Progress
) -> tuple[list[Result], list[Edit]]:
    variants = item_variants(job, name)
    trainers = []
    for host in request.hosts:
        progress.check()
        shown = {url: page for url, page in request.example_pages.items() if host_of(url) == host}
        sampled = (page for page in archive.pages(name, host) if page.url not in shown)
        pages = [*shown.values(), *islice(sampled, request.pages)]
        trainer = HostTrainer(name, variants.get(host, variants[None]), host, pages)
        progress.total += len(pages)
        progress.done += len(pages)
        if trainer.with_records or shown:
            trainers.append(trainer)
    named = list(dict.fromkeys([*(example.field for example in request.examples), *request.fields]))
    results: list[Result] = []
    edits: list[Edit] = []
    for field_name in named or dict.fromkeys(f for item in variants.values() for f in item.fields):
        examples = [example for example in request.examples if example.field == field_name]
        own_results = []
        for trainer in trainers:
            here = [example for example in examples if host_of(example.url) == trainer.host]
            own = variants.get(trainer.host, variants[None]).fields.get(field_name)
            if examples or own is None:
                is_wanted = bool(here)
            else:
                is_wanted = bool(named) or _needs_training(field_name, own, trainer)
            if is_wanted:
                progress.check()
                own_results.append(trainer.train(field_name, here))
        results += own_results
        edits += edits_for(job, own_results, trainers, request.has_other_hosts)
    return results, edits


def _needs_training(name: str, own: ItemField, trainer: HostTrainer) -> bool:
    return not (own.json_path or own.carried or own.fields) and trainer.fill(name) < WORKING_FILL


def edits_for(
    job: Job, results: list[Result], trainers: list[HostTrainer], has_other_hosts: bool
) -> list[Edit]:
    """On the item, when one selector serves all of its hosts. Otherwise under `sites`."""
    good = [result for result in results if not result.refusal]
    if not good:
        return []
    item, name, way = good[0].item, good[0].field, good[0].ways[0]
    variants = item_variants(job, item)
    base = variants[None].fields.get(name)
    overriding = {
        host
        for host, site in job.sites.items()
        if item in site.items and name in site.items[item].fields
    }
    trained = {result.host for result in results}
    is_shared = (
        not has_other_hosts
        and len(good) == len(results)
        and not trained & overriding
        and all(result.ways[0] == way for result in good)
        and all(
            # A host that was not trained must not lose a selector that works for it.
            not (base and base.selects) and trainer.fill(name, way) >= WORKING_FILL
            for trainer in trainers
            if trainer.host not in trained | overriding
        )
    )
    if is_shared:
        return [Edit(("items", item, "fields", name), _keys(good[0], base, is_override=False))]
    return [
        Edit(
            ("sites", result.host, "items", item, "fields", name),
            _keys(result, variants.get(result.host, variants[None]).fields.get(name), True),
        )
        for result in good
    ]


def _keys(result: Result, own: ItemField | None, is_override: bool) -> dict[str, Any]:
    """The selector goes in front, and the ways that the field had stay behind it."""
    way: Way = result.ways[0]
    keys: dict[str, Any] = {"css": way.css, "attr": way.attr}
    if own and is_override:  # a site's way replaces all of the item's
        kept = {"xpath", "regex", "semantic", "carried", "transform"}
        keys |= own.model_dump(mode="json", include=kept, exclude_defaults=True)
    if own and not own.has_way:
        keys["semantic"] = True
    if way.pattern:
        keys["transform"] = {"regex": way.pattern}
        if own and (own.semantic or not own.has_way):
            # The transform applies to every way, and only this one has the words around it.
            keys["transform"] = {"regex": f"{way.pattern}|(.+)"}
    return keys
