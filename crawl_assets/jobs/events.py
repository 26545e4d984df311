"""The part of an item that declares its records to be events."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from crawl_assets.jobs.fields import ItemField
from crawl_assets.jobs.text import unknown
from crawl_assets.jobs.values import Section

Word = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class Event(Section):
    """`event: price` gives only a name, and `event: true` takes every default.

    A record that states a time is one event for its name, key and time, and an edit updates it. One
    that states none is a new event when its fields or tags differ from the last one's. A host that
    failed the drift check gives none until it is repaired or accepted.
    """

    name: Word | None = Field(None, description="What its events are called. Default: the item.")
    time: str | None = Field(
        None, description="The field with the time that the page states. Default: when fetched."
    )
    fields: list[str] | None = Field(None, description="The fields that it keeps. Default: all.")
    tags: list[Word] = Field([], description="Words that each of its events is tagged with.")
    tag_fields: list[str] = Field(
        [], description="Fields whose values are tags too. Entity fields always are."
    )
    when: Literal["changed", "seen"] = Field(
        "changed", description="With no stated time: an event for new values, or in every crawl."
    )

    def problems(self, fields: Mapping[str, ItemField]) -> Iterator[tuple[str, str]]:
        """Given the columns of its item: the key at fault, and the cause."""
        time = [] if self.time is None else [self.time]
        named = {"time": time, "fields": self.fields or [], "tag_fields": self.tag_fields}
        for key, names in named.items():
            for name in names:
                if (field := fields.get(name)) is None:
                    yield key, unknown("field", name, fields)
                elif key == "time" and (field.many or field.type not in ("date", "datetime")):
                    yield key, f"{name} must be one value of type date or datetime"
                elif key == "tag_fields" and field.fields:
                    yield key, f"{name} has fields of its own, so it cannot be a tag"


def _spelt_out(value: Any) -> Any:
    """`event: price` gives only a name, and `event: true` not even that."""
    if isinstance(value, str):
        return {"true": {}, "false": None}.get(value.lower(), {"name": value})
    return value


EventEntry = Annotated[Event | None, BeforeValidator(_spelt_out)]
