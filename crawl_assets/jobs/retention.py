"""How many of a job's crawls are kept, and for how long."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from crawl_assets.jobs.values import Section, parse_seconds


def _check_age(value: Any) -> str:
    """Data is deleted by it, so a bare number, or an `m` that may mean months, is not guessed."""
    text = str(value).strip()
    if re.fullmatch(r"[\d.]+\s*[mM]?", text):
        raise ValueError(f"{value!r} needs a plain unit, as in 12h, 30d or 8w")
    parse_seconds(text)
    return text


class Retention(Section):
    crawls: int | None = Field(
        None, ge=1, le=10**9, description="How many of the newest finished crawls are kept."
    )
    age: Annotated[str, BeforeValidator(_check_age)] | None = Field(
        None, description="How long a crawl is kept after it ends, such as 30d."
    )
