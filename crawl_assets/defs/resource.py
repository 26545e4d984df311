"""`CrawlResource`, and how every op, sensor and schedule opens the home that it names."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from crawl_assets.errors import InputError
from crawl_assets.library import Parameters, current_of, frame_of
from crawl_assets.settings import read_settings
from crawl_assets.store.home import Home, open_home

if TYPE_CHECKING:
    import polars as pl

RESOURCE_KEY = "crawler"
RunContext = dg.OpExecutionContext | dg.AssetExecutionContext
Context = RunContext | dg.SensorEvaluationContext | dg.ScheduleEvaluationContext


def _resolved(value: str) -> str:
    """Dagster resolves an EnvVar for a run, but not for a resource that is used directly."""
    if not isinstance(value, dg.EnvVar):
        return value
    if (text := value.get_value()) is None:
        raise InputError(f"CrawlResource needs {value.env_var_name}, which is not set.")
    return text


class CrawlResource(dg.ConfigurableResource):
    """Where crawls are kept, and a way to read them. Give it under the key `crawler`."""

    home: str | None = Field(default=None, description="The home's folder. Else CRAWL_HOME.")
    ledger: str | None = Field(default=None, description="The ledger's URL. Else CRAWL_LEDGER_URL.")
    lake: str | None = Field(default=None, description="The lake's URL. Else CRAWL_LAKE_URL.")
    secrets: dict[str, str] = Field(
        default={}, description="Values for a job's `!secret NAME`, which are never stored."
    )

    def open(self, *, create: bool = True) -> AbstractContextManager[Home]:
        named = {"home": self.home, "ledger_url": self.ledger, "lake_url": self.lake}
        given = {name: _resolved(value) for name, value in named.items() if value is not None}
        settings = replace(read_settings(), **{k: v.strip() for k, v in given.items() if v.strip()})
        secrets = {name: _resolved(value) for name, value in self.secrets.items()}
        return open_home(create=create, settings=settings, secrets=secrets)

    def current(self, job: str, item: str | None = None) -> "pl.DataFrame":
        """What a job has published: the records of an item, or its `documents` or `chunks`."""
        with self.open(create=False) as home:
            return current_of(home, job, item)

    def sql(self, query: str, parameters: Parameters = None) -> "pl.DataFrame":
        """A query over the tables of every crawl. `parameters` fill its `?` or `$name` marks."""
        with self.open(create=False) as home:
            return frame_of(home, query, parameters)


def repository_of(context: Context) -> dg.RepositoryDefinition | None:
    """None for a job that is executed in process, apart from its code location."""
    with suppress(Exception):  # each kind of context has its own way to say so
        return context.repository_def
    return None


def _resources(context: Context) -> Mapping[str, Any]:
    if isinstance(context, RunContext):
        return context.job_def.resource_defs
    repository = repository_of(context)
    everyones = repository.get_top_level_resources() if repository else {}
    return {**everyones, **(context.resource_defs or {})}


def _instance(context: Context) -> dg.DagsterInstance | None:
    with suppress(dg.DagsterInvariantViolationError):  # a context that a test has built
        return context.instance
    return None


def crawler_of(context: Context) -> CrawlResource:
    """The project's `crawler`, or else one that the environment describes.

    Dagster has no optional resource. To require the key would refuse a project that gives none,
    and to bring a default would make `Definitions.merge` refuse a project that gives one.
    """
    found = _resources(context).get(RESOURCE_KEY)
    if isinstance(found, CrawlResource):
        return found
    if not issubclass(getattr(found, "configurable_resource_cls", object), CrawlResource):
        return CrawlResource()
    asked: Any = (
        context.run.run_config.get("resources", {}) if isinstance(context, RunContext) else {}
    )
    config = {RESOURCE_KEY: asked[RESOURCE_KEY]} if RESOURCE_KEY in asked else {}
    # Given no instance, Dagster would make one, which takes a fifth of a second.
    with dg.build_resources({RESOURCE_KEY: found}, _instance(context), config) as built:
        crawler: CrawlResource = getattr(built, RESOURCE_KEY)
        return crawler


def home_of(context: Context) -> AbstractContextManager[Home]:
    return crawler_of(context).open()


class OpJob(dg.JobDefinition):
    """A job of one op, which is given the project's resources although it requires none."""

    def __init__(self, name: str, op: dg.OpDefinition, description: str) -> None:
        super().__init__(
            graph_def=dg.GraphDefinition(name, node_defs=[op]),
            description=description,
            resource_defs={"io_manager": dg.mem_io_manager},
            executor_def=dg.in_process_executor,
        )

    def is_missing_required_resources(self) -> bool:
        return True
