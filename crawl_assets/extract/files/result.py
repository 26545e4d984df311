"""What reading a file gives."""

from dataclasses import dataclass, field
from datetime import date

from crawl_assets.extract.content.blocks import Block


@dataclass
class FileContent:
    blocks: list[Block] = field(default_factory=list)
    title: str | None = None
    author: str | None = None
    description: str | None = None
    published: date | None = None
    problem: str | None = None  # a reason of `urls`, if some or all of it could not be read
    error: str | None = None  # the same in words


def iso_day(text: str | None) -> date | None:
    """Of 2024-01-15T10:30, or of a PDF's D:20240115103000."""
    try:
        return date.fromisoformat((text or "").strip().removeprefix("D:").replace("-", "")[:8])
    except ValueError:
        return None
