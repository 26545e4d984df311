"""The kinds of value that a job document holds: durations, sizes, paths and secrets."""

import re
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
SECONDS |= {"sec": 1, "secs": 1, "second": 1, "seconds": 1, "mins": 60, "minute": 60, "minutes": 60}
SECONDS |= {"hour": 3600, "hours": 3600, "day": 86400, "days": 86400, "y": 365 * 86400}
BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_CREDENTIAL_NAME = re.compile(r"auth|cookie|key|token|secret|pass|session|signature")
_QUANTITY = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)")


class Section(BaseModel):
    """A part of the job document. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class SecretRef(Section):
    """`!secret NAME`: a name, whose value is looked up only where it is sent."""

    secret: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$", max_length=128)


def is_credential(name: str) -> bool:
    """Whether a header or a field of this name is likely to hold one."""
    return _CREDENTIAL_NAME.search(name.lower()) is not None


def is_private(name: str, value: "Sensitive") -> bool:
    return isinstance(value, SecretRef) or is_credential(name)


def _quantity(value: Any, units: dict[str, Any], examples: str) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**63:
        return value
    match = _QUANTITY.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if not match or len(match[1]) > 30 or (match[2] and match[2] not in units):
        raise ValueError(f"{value!r} is not {examples}")
    return float(Decimal(match[1]) * Decimal(str(units.get(match[2], 1))))


def parse_seconds(value: Any) -> float:
    return _quantity(value, SECONDS, "a duration such as 250ms, 1s, 5m or 1d")


def parse_bytes(value: Any) -> int:
    return int(_quantity(value, BYTES, "a size such as 500kB or 16MiB"))


def show_seconds(seconds: float) -> str | float:
    for unit in ("d", "h", "m", "s", "ms"):
        count = round(seconds / SECONDS[unit])
        if count and parse_seconds(f"{count}{unit}") == seconds:
            return f"{count}{unit}"
    return seconds or "0s"


def show_bytes(size: int) -> str:
    units = ("TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "kB", "B")
    unit = next(unit for unit in units if size % BYTES[unit.lower()] == 0)
    return f"{size // BYTES[unit.lower()]}{unit}"


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(parse_seconds)]
Bytes = Annotated[int, Field(gt=0), BeforeValidator(parse_bytes)]
Sensitive = str | SecretRef
