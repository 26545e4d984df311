"""The parts of a job that feed the entity graph: kinds, relations and recognition in text."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from crawl_assets.errors import InputError, require_extra
from crawl_assets.jobs.sources import as_list
from crawl_assets.jobs.values import Section

PAGE_KIND = "page"
PAGE_END = "url"  # as one end of a relation, the record's own page
# So that jobs, schema.org and models agree.
_SAME_KINDS = {"organisation": "organization", "org": "organization", "location": "place"}


def usual_kind(kind: str) -> str:
    return _SAME_KINDS.get(kind.lower(), kind.lower())


def _check_word(word: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w-]{0,62}", word):
        raise ValueError(
            f"{word!r} must start with a letter, and be 1 to 63 letters, digits, _ or -"
        )
    return word


def _check_kind(kind: str) -> str:
    if usual_kind(_check_word(kind)) == PAGE_KIND:
        raise ValueError(f"the kind {PAGE_KIND} is kept for pages, which a relation calls `url`")
    return usual_kind(kind)


EntityKind = Annotated[str, AfterValidator(_check_kind)]


class Relation(Section):
    """Lists give every pair, and two fields of one struct are paired within each entry."""

    subject: str = Field(description="An entity field, as `name` or `outer.name`, or `url`.")
    predicate: Annotated[str, AfterValidator(_check_word)] = Field(
        description="The relation's name, such as worksFor."
    )
    object: str = Field(description="Another entity field, or `url` for the record's page.")


class Graph(Section):
    """`graph: true` takes every default. In text, known names are matched as whole words, and the
    longest wins.

    `model` is any Transformers token classifier with PER, ORG or LOC labels and a fast tokenizer,
    such as `dslim/bert-base-NER`. A hub name is downloaded when the first crawl ends, and none of
    its code is run. It reads every text of every crawl, changed or not.
    """

    schema_org: bool = Field(True, description="Reads each page's schema.org data.")
    text: Annotated[list[str], BeforeValidator(as_list)] | None = Field(
        None,
        description="The text fields in which names are recognised. Default: those named `text` "
        "or `body`, or else each article's own text.",
    )
    model: str | None = Field(
        None, min_length=1, description="A NER model's folder or hub name, to find new names."
    )

    @field_validator("model")
    @classmethod
    def _can_run(cls, model: str | None, info: ValidationInfo) -> str | None:
        if model and info.data.get("text") == []:
            raise ValueError("a model needs text to read, and `text` is empty")
        if model and info.mode != "json":  # a kept version must load on any machine
            try:
                if folder := (info.context or {}).get("folder"):
                    model_source(model, Path(folder))
                require_ner()
            except InputError as error:
                raise ValueError(str(error)) from None
        return model


def model_source(name: str, folder: Path) -> str:
    """A folder if there is one. A name that is spelt as a path never goes to the hub."""
    path = folder / os.path.expanduser(name)
    if os.path.isdir(path):
        return str(path)
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise InputError(f"the model's folder {path} does not exist")
    return name


def require_ner() -> None:
    for module in ("transformers", "torch"):
        require_extra(module, "ner", "A NER model")


def _spell_out(value: Any) -> Any:
    if isinstance(value, bool | str):  # a job file's `true` arrives as text
        return {"true": {}, "false": None}.get(str(value).lower(), value)
    return value


GraphEntry = Annotated[Graph | None, BeforeValidator(_spell_out)]
