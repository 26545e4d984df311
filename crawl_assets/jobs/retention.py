"""How many of a job's crawls are kept, and for how long."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from crawl_assets.jobs.values import Section, parse_seconds


def _check_age(value: Any) -> str:
    """Data is deleted by it, so a bare number, or an `m` that may mean months, is not guessed."""
    text = str(value).strip()
    if re.fullmatch(r"[\d.]+\s*[mM]?", text):
        raise ValueError(f"{value!r} needs a plain unit, as in 12h, 30d or 8w")
    parse_seconds(text)
    return text


Age = Annotated[str, BeforeValidator(_check_age)]


class Retention(Section):
    """By default every crawl is kept. A crawl is pushed out only by one that is at least as good,
    so failed nights never push out a healthy one. The applied version's retention holds, or else
    that of the version last run.
    """

    crawls: int | None = Field(
        None, ge=1, le=10**9, description="How many of the newest finished crawls are kept."
    )
    age: Age | None = Field(
        None, description="How long a crawl is kept after it ends, such as 30d."
    )
    bodies: Age | None = Field(None, description="How long its archived responses are kept.")
    tables: Age | None = Field(None, description="How long its tables are kept, in place of `age`.")

    @model_validator(mode="after")
    def _terms_agree(self) -> Self:
        if self.age and self.tables:
            raise ValueError("has both age and tables, which mean the same; keep one")
        whole = self.tables or self.age
        if self.bodies and whole and parse_seconds(self.bodies) > parse_seconds(whole):
            raise ValueError("keeps bodies longer than the tables that say where they are")
        return self
