"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, *DOCS, *sorted((ROOT / "examples").glob("*/README.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, *kinds):
    """Each fenced block in one of these languages, as (language, text)."""
    fenced = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())
    return [(kind, text) for kind, text in fenced if kind in kinds]


def source_text():
    """All of the packages' Python."""
    packages = (ROOT / name for name in ("crawl_assets", "resources", "sensors"))
    return "\n".join(path.read_text() for folder in packages for path in folder.rglob("*.py"))
