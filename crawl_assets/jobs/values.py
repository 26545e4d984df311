"""The kinds of value that a job document holds: durations, sizes, paths and secrets."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_QUANTITY = re.compile(r"\s*(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")


class Section(BaseModel):
    """A part of the job document. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class SecretRef(Section):
    """`!secret NAME`: a name, whose value is looked up only where it is sent."""

    secret: str


def _quantity(value: Any, units: dict[str, Any], examples: str) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    match = _QUANTITY.fullmatch(value.lower()) if isinstance(value, str) else None
    if not match or (match[2] and match[2] not in units):
        raise ValueError(f"{value!r} is not {examples}")
    return float(match[1]) * units.get(match[2], 1)


def parse_seconds(value: Any) -> float:
    return _quantity(value, SECONDS, "a duration such as 250ms, 1s, 5m or 1d")


def parse_bytes(value: Any) -> int:
    return int(_quantity(value, BYTES, "a size such as 500kB or 16MiB"))


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(parse_seconds)]
Bytes = Annotated[int, Field(gt=0), BeforeValidator(parse_bytes)]
Sensitive = str | SecretRef
