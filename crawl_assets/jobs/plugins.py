"""The one registry of plugins, built in or installed, and how a job names one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar, NoReturn, Self

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, model_validator
from pydantic_core import InitErrorDetails

from crawl_assets.errors import InputError
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.jobs.values import Section

Problem = tuple[tuple[str | int, ...], str]  # the keys that lead to it, and its cause


@dataclass(frozen=True, eq=False)
class Registry:
    """The plugins of one kind. A class is imported only when a job names it."""

    noun: str
    group: str  # of entry points
    base: str  # module:class
    built_in: dict[str, str]

    def names(self) -> list[str]:
        return [*self.built_in, *sorted(_installed(self.group).keys() - self.built_in.keys())]

    def knows(self, name: str) -> bool:
        # Installed packages are scanned only for a name that is not built in.
        return name in self.built_in or name in _installed(self.group)

    def find(self, name: str) -> Any:
        if not self.knows(name):
            raise InputError(f"{brief(name)} is not a {self.noun}; {suggest(name, self.names())}")
        points = {self.built_in[name]} if name in self.built_in else _installed(self.group)[name]
        if len(points) > 1:
            rivals = " and ".join(sorted(points))
            raise InputError(f"{rivals} both claim the {self.noun} {name}; uninstall one")
        (point,) = points
        try:
            found = _load(point)
        except Exception as error:
            raise InputError(f"the {self.noun} {name} ({point}) does not load: {error}") from error
        if not (isinstance(found, type) and issubclass(found, base := _load(self.base))):
            base = self.base.partition(":")[2]
            raise InputError(f"the {self.noun} {name} ({point}) is not a subclass of {base}")
        return found


@cache
def _installed(group: str) -> dict[str, set[str]]:
    points: dict[str, set[str]] = {}
    for point in entry_points(group=group):
        points.setdefault(point.name, set()).add(point.value)
    return points


@cache
def _load(point: str) -> Any:
    return EntryPoint("", point, "").load()


def _within(module: str, *names: str) -> dict[str, str]:
    return {name: f"crawl_assets.{module}:{name.title().replace('_', '')}" for name in names}


HOOKS = Registry(
    "hook",
    "crawl_assets.hooks",
    "crawl_assets.plugins:Hook",
    _within("fetch.hooks", "retry_if"),
)
TRANSFORMS = Registry(
    "transform",
    "crawl_assets.transforms",
    "crawl_assets.plugins:Transform",
    _within("extract.items.transforms", "lower", "upper", "strip_html", "regex", "replace")
    | _within("extract.items.transforms", "sub", "strip", "split", "map"),
)
STEPS = Registry(
    "step",
    "crawl_assets.steps",
    "crawl_assets.plugins:Step",
    _within("extract.pipeline.steps", "clean", "validate", "dedupe", "rank")
    | _within("extract.pipeline.function", "python"),
)


def refuse(problems: Iterable[Problem], found: Iterable[Any] = ()) -> NoReturn:
    """For a validator: errors that each point at a key of their own, and those of pydantic's."""
    errors = [
        InitErrorDetails(type="value_error", loc=place, input=None, ctx={"error": cause})
        for place, cause in problems
    ]
    raise ValidationError.from_exception_data("Job", [*errors, *found]) from None


class Use(Section):
    """A plugin's name as a key, with its options as the value. Its name alone will do."""

    model_config = ConfigDict(extra="allow")
    registry: ClassVar[Registry]

    # Not a key of the document.
    pinned: dict[str, Any] = Field(
        {}, description="What the plugin said when the job was loaded, kept in case it goes."
    )

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        return {value: None} if isinstance(value, str) else value

    @property
    def plugin_name(self) -> str:
        return next(iter(self.model_extra or {}), "")

    def plugin(self) -> Any:
        """An instance, made from its options."""
        found = self.registry.find(self.plugin_name)
        given = (self.model_extra or {})[self.plugin_name]
        return found(found.Options.model_validate({} if given is None else given), self.pinned)

    @model_validator(mode="after")
    def _can_be_used(self, info: ValidationInfo) -> Self:
        # A kept version, which is JSON, must load even when its plugin has gone.
        if info.mode != "json":
            self.check((info.context or {}).get("folder", "."))
        return self

    def check(self, folder: str) -> None:
        given, name, noun = self.model_extra or {}, self.plugin_name, self.registry.noun
        if len(given) != 1:
            names = ", ".join(given or self.registry.names())
            raise ValueError(f"must name one {noun}, and each entry of the list its own: {names}")
        try:
            plugin = self.plugin()
            pinned = plugin.pin(folder)
        except ValidationError as failure:
            errors: list[Any] = [e | {"loc": (name, *e["loc"])} for e in failure.errors()]
            # Pydantic raises again only the errors of its own kinds, which have a URL.
            custom = [(error["loc"], error["msg"]) for error in errors if "url" not in error]
            refuse(custom, [error for error in errors if "url" in error])
        except (InputError, ValueError) as error:
            refuse([((name,), str(error))])
        except Exception as error:
            refuse([((name,), f"the {noun} raised {type(error).__name__}: {error}")])
        # Spelling a default out must not change a fingerprint.
        if given[name] is None or isinstance(given[name], dict):
            fields = type(plugin.options).model_fields
            given[name] = {
                key: value
                for key, value in (given[name] or {}).items()
                if key not in fields or getattr(plugin.options, key) != fields[key].default
            }
        if pinned:
            self.__dict__["pinned"] = pinned
            self.model_fields_set.add("pinned")

    def require(self, job: str) -> None:
        """For a kept version, whose plugin may have gone or changed since."""
        try:
            version = self.plugin().version
        except (InputError, ValueError) as error:
            cause = str(error).partition(";")[0]
            raise InputError(
                f"Job {job} cannot use its {self.registry.noun} {self.plugin_name}: {cause}. "
                "Install the plugin, or change the job."
            ) from None
        if version != self.pinned.get("version", ""):
            raise InputError(
                f"The {self.registry.noun} {self.plugin_name} has changed its version since job "
                f"{job} was recorded. Give the job file to `crawl apply` or `crawl extract`."
            )


class HookUse(Use):
    """The name of a built-in or installed hook, with its options as the value."""

    registry = HOOKS


def uses_in(value: Any) -> Iterator[Use]:
    """Every named plugin in a part of a job."""
    if isinstance(value, Use) and value.plugin_name:
        yield value
    elif isinstance(value, Section | dict | list):
        inner = vars(value) if isinstance(value, Section) else value
        for entry in inner.values() if isinstance(inner, dict) else inner:
            yield from uses_in(entry)
