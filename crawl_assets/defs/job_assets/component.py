"""A job as a component, for a project that is written in YAML."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any

import dagster as dg
from pydantic import BaseModel

from crawl_assets.defs.job_assets.definitions import job_definitions
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import job_for_urls
from crawl_assets.jobs.names import check_name

_JOB = """\
# Try it with `crawl try {name}.yaml URL`. `crawl init` writes jobs for products, news and listings.
name: {name}
start: {start}
frontier: {{max_pages: 100}}  # small, for a first look
documents: true
items:
  page:
    fields:
      title: {{css: title}}
# schedule: {{cron: "0 4 * * *"}}
"""


class ScaffoldParams(BaseModel):
    url: str = "https://example.com/"


class JobScaffolder(dg.Scaffolder[ScaffoldParams]):
    @classmethod
    def get_scaffold_params(cls) -> type[ScaffoldParams]:
        return ScaffoldParams

    def scaffold(self, request: dg.ScaffoldRequest[ScaffoldParams]) -> None:
        folder = request.target_path.parent if request.append else request.target_path
        bare = job_for_urls([request.params.url])
        try:
            name = check_name(re.sub(r"\W", "_", folder.name.lower()))
        except ValueError:
            name = bare.name
        if (file := folder / f"{name}.yaml").exists():
            raise InputError(f"{file} exists already.")
        file.write_text(_JOB.format(name=name, start=json.dumps(bare.start_urls)))
        dg.scaffold_component(request, {"job": file.name})


def _template(description: str, example: str) -> dg.Resolver:
    return dg.Resolver.default(model_field_type=str, description=description, examples=[example])


@dg.scaffold_with(JobScaffolder)
@dataclass
class CrawlJobComponent(dg.Component, dg.Resolvable):
    """Crawls a site. Gives an asset for each of a job's items and for its documents."""

    job: Annotated[str, dg.Resolver.default(description="The job file, from this folder.")]
    key_prefix: str | list[str] | None = None
    group_name: str | None = None
    pool: str | None = None
    freshness_policy: Annotated[
        Any,
        _template(
            "How old the assets may get.",
            "{{ dg.FreshnessPolicy.time_window(fail_window=datetime.timedelta(days=2)) }}",
        ),
    ] = None
    automation_condition: Annotated[
        Any, _template("When to crawl.", "{{ dg.AutomationCondition.on_cron('0 4 * * *') }}")
    ] = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return job_definitions(
            context.path / self.job,
            key_prefix=self.key_prefix,
            group_name=self.group_name,
            pool=self.pool,
            freshness_policy=self.freshness_policy,
            automation_condition=self.automation_condition,
        )
