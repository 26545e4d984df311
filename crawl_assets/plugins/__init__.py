"""What a plugin subclasses: Hook, Transform or Step. Exporter is in export/exporter.py."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel

from crawl_assets.jobs.values import SecretRef, Section
from crawl_assets.plugins.messages import Fail, Request, Response, Retry, Skip

if TYPE_CHECKING:
    import polars as pl

__all__ = [
    "Fail",
    "Hook",
    "Request",
    "Response",
    "Retry",
    "Secret",
    "Settings",
    "Skip",
    "Step",
    "Transform",
]

Settings = Section  # the base of an `Options` model, for which an unknown key is an error
Secret = str | SecretRef  # an option that may be written as `!secret NAME`


class Plugin:
    Options: ClassVar[type[BaseModel]] = Section
    # Change it when the same input starts to give another result. It is part of `_spec`.
    version: ClassVar[str] = ""

    def __init__(self, options: Any, pinned: Mapping[str, Any] | None = None) -> None:
        self.options = options
        self.pinned = pinned or {}

    def pin(self, folder: str) -> dict[str, Any]:
        """Plain JSON to keep with the job's version. Called when the job file is read."""
        return {"version": self.version} if self.version else {}


class Hook(Plugin):
    """Requests pass through a job's hooks in order, and responses come back in reverse.

    Either method may be `async`. The options' secrets have been looked up, and are text.

    A hook runs after robots.txt and the gap, on the fetcher's event loop, so one that waits must be
    `async`. It cannot change the URL, method, status, Host or User-Agent. Any other exception than
    Skip, Retry and Fail fails the URL as `hook`. robots.txt passes only `request`.

    Headers that it adds are withheld from the archive. A response that it changes is archived as
    changed, with the header `X-Crawl-Changed-By`.
    """

    def request(self, request: Request) -> Any:
        """May change the headers, or raise Skip."""

    def response(self, request: Request, response: Response) -> Any:
        """May change the headers and the body, or raise Retry or Fail."""


class Transform(Plugin):
    """Changes a value's text before it gets its type.

    If it raises, the page is recorded as `unreadable`, and gives no links or records.
    """

    def change(self, text: str) -> str | list[str] | None:
        """A list makes several values, and None drops the value."""
        raise NotImplementedError

    def change_on_page(self, text: str, page: Any) -> str | list[str] | None:
        """The built-in transforms take the page too, for its budget of time."""
        return self.change(text)


class Step(Plugin):
    """One step of an item's pipeline.

    Unless it is `whole_crawl`, its result for a record must not depend on the rest of the batch.
    """

    whole_crawl: bool = False
    key: Collection[str] = ()  # the item's, set before the step runs

    def needs(self) -> dict[str, Collection[str]]:
        """The columns that its options name, each with the types that will do, or with none."""
        return {}

    def adds(self) -> dict[str, str]:
        """New columns, each with its type, such as integer or text[]."""
        return {}

    def check(self, types: Mapping[str, str]) -> None:
        """Given each column's type when the job file is read. A ValueError refuses the job."""

    def narrow(self, records: "pl.DataFrame") -> "pl.DataFrame":
        """What a `whole_crawl` step must hold of each batch. Keep `_row`."""
        return records

    def run(self, records: "pl.DataFrame") -> "pl.DataFrame":
        """Gives `_row` and any columns that it sets.

        A record is rejected by a word in `_reject`, explained in `_cause`, or by being left out.
        """
        raise NotImplementedError

    def pin(self, folder: str) -> dict[str, Any]:
        facts = {"adds": self.adds(), "whole_crawl": self.whole_crawl}
        return super().pin(folder) | {name: value for name, value in facts.items() if value}
