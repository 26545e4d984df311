"""The shared Dagster definitions, from their descriptions."""

from collections.abc import Iterator
from typing import Any

from crawl_assets import dagster_definitions
from crawl_assets.defs.assets.fetch import FetchConfig
from crawl_assets.defs.crawl_job import CrawlConfig
from crawl_assets.defs.job_assets.definitions import JobConfig
from docs.generate.markdown import code, prose, table

_CONFIGS: dict[str, Any] = {
    "JOB__crawl": JobConfig,
    "carry_levels": CrawlConfig,
    "fetched_bodies": FetchConfig,
}


def page() -> Iterator[str]:
    found: Any = dagster_definitions()
    yield "# Dagster definitions"
    yield "`dagster_definitions()` gives these. [Dagster](../dagster.md) describes a job's own."
    assets = {spec.key.to_user_string(): spec for one in found.assets for spec in one.specs}
    checks = {spec.name: spec for one in found.assets for spec in one.check_specs}
    kinds = {"Asset": assets, "Check": checks} | {
        kind: {one.name: one for one in getattr(found, f"{kind.lower()}s")}
        for kind in ("Job", "Sensor", "Schedule")
    }
    for kind, named in kinds.items():
        yield f"## {kind}s"
        rows = ((code(name), prose(one.description or one.__doc__)) for name, one in named.items())
        yield table((kind, "Meaning"), rows)
    yield from ("## Run config", "Each key goes under `ops`, the op's name, and `config`.")
    yield table(
        ("Op", "Key", "Meaning"),
        (
            (code(op), code(key), field.description)
            for op, config in _CONFIGS.items()
            for key, field in config.model_fields.items()
        ),
    )
