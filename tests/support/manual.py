"""The manual's pages, and the examples in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
GUIDES = sorted((ROOT / "docs").glob("*.md"))
REFERENCE = sorted((ROOT / "docs/reference").glob("*.md"))
EXAMPLES = sorted((ROOT / "examples").glob("*/README.md"))
WRITTEN = [README, ROOT / "CHANGELOG.md", *GUIDES, *EXAMPLES]
PAGES = [*WRITTEN, *REFERENCE]


class Block(NamedTuple):
    language: str
    file: str  # the name under which the reader is to save it, if any
    text: str


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, *languages):
    """The fenced blocks in these languages, or all of them."""
    fenced = re.findall(r'(?ms)^```(\w*)(?: title="(.*?)")?\n(.*?)^```', page.read_text())
    return [Block(*found) for found in fenced if not languages or found[0] in languages]


def source_text():
    """All of the packages' Python."""
    packages = (ROOT / name for name in ("crawl_assets", "resources", "sensors"))
    return "\n".join(path.read_text() for folder in packages for path in folder.rglob("*.py"))
