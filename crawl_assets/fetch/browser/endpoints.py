"""Where browsers are: a program on this machine, or remote CDP endpoints."""

import shutil
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from crawl_assets.errors import InputError
from crawl_assets.settings import read_settings

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_REMEDY = (
    "Install one (`apt-get install chromium`, or `brew install --cask google-chrome`), name it "
    "with browser.executable or CRAWL_BROWSER, or list remote ones under browser.endpoints."
)


@dataclass(frozen=True)
class Place:
    address: str = field(repr=False)  # an endpoint's may hold a token
    is_remote: bool

    def __str__(self) -> str:
        if not self.is_remote:
            return self.address
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def local_chromium(named: str | None) -> Place:
    named = named or read_settings().browser
    for program in [named] if named else _PROGRAMS:
        if path := shutil.which(program):
            return Place(path, is_remote=False)
    cause = f"{named} is not a program" if named else "none is on PATH"
    raise InputError(f"fetch.render needs Chromium, and {cause}. {_REMEDY}")
