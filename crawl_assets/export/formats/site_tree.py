"""Markdown files laid out as their site is, and the llms.txt that lists them."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from crawl_assets.extract.content.inline import escape

MAX_NAME_BYTES = 100
MAX_FOLDERS = 8
_UNSAFE = re.compile(r"[^\w.+-]+")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)
_PAGE_ENDING = re.compile(r"\.(?:html?|php|aspx?|md)$", re.I)


class Listed(NamedTuple):
    path: Path
    title: str
    description: str


def _name(text: str) -> str:
    """Safe on any file system, and never . or .."""
    name = _UNSAFE.sub("-", unicodedata.normalize("NFC", text))
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(".-") or "-"
    return f"_{name}" if _DEVICE.match(name) else name


class SiteTree:
    """Of URLs that would share a name, the one that is asked for first keeps it."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def stem(self, url: str) -> Path:
        parts = urlsplit(url)
        *folders, last = map(unquote, parts.path.split("/"))
        name = _name(_PAGE_ENDING.sub("", last) or "index")
        # No folder ends in .md, so none has a file's name.
        names = [parts.netloc.rpartition("@")[2], *filter(None, folders)][: MAX_FOLDERS + 1]
        folder = Path(*(re.sub(r"(?i)\.(md|txt)$", r"-\1", _name(one)) for one in names))
        if parts.query or str(folder / name).casefold() in self._taken:
            name += "-" + hashlib.sha256(url.encode()).hexdigest()[:12]
        self._taken.add(str(folder / name).casefold())
        return folder / name


def llms_txt(name: str, files: list[Listed]) -> str:
    """As llmstxt.org describes it: a title, a summary, and a list of links for each section."""
    home = min(
        files, key=lambda file: (len(file.path.parts), file.path.stem != "index"), default=None
    )
    is_one_site = home and len({file.path.parts[0] for file in files}) == 1
    lines = [f"# {_line(home.title if home and is_one_site else name)}"]
    if home and is_one_site and home.description:
        lines += ["", f"> {_line(home.description)}"]
    depth = len(home.path.parts) if home else 0
    sections = defaultdict(list)
    for file in sorted(files):
        sections["/".join(file.path.parent.parts[:depth])].append(file)
    for section, own in sorted(sections.items()):
        lines += ["", f"## {_line(section)}", ""]
        for path, title, description in own:
            note = f": {_line(description)}" if description else ""
            lines.append(f"- [{_line(title or path.stem)}]({quote(path.as_posix())}){note}")
    return "\n".join([*lines, ""])


def _line(text: str) -> str:
    return escape(" ".join(text.split())[:300])
