"""How much of a host may fail or go in one crawl before the dataset is held back."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from crawl_assets.jobs.values import Section


def _parse_share(value: Any) -> float:
    """A bare 1 could be 1% or all, so only a fraction below it goes without the sign."""
    if isinstance(value, str) and (found := re.fullmatch(r"(\d+(?:\.\d+)?)\s*%", value.strip())):
        if float(found[1]) <= 100:
            return float(found[1]) / 100
    elif isinstance(value, float | int) and not isinstance(value, bool) and 0 <= value < 1:
        return float(value)
    raise ValueError(f"{value!r} is not a share from 0% to 100%, such as 30%")


def _as_percent(value: Any) -> str:
    return f"{_parse_share(value) * 100:g}%"


Share = Annotated[str, BeforeValidator(_as_percent)]


class Checks(Section):
    """A host with under ten pages is allowed as many losses as one with ten, up to two thirds of
    its own. A page that has moved to a new URL is no loss.
    """

    max_unreadable: Share = Field(
        "20%", description="The share of a host's known pages that may be unreadable."
    )
    max_removed: Share = Field(
        "30%", description="The share of a host's known pages or records that may go at once."
    )

    def limit(self, check: str) -> float:
        return _parse_share(getattr(self, f"max_{check}"))
