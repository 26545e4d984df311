"""A job's browser settings made ready to use. Making them starts no browser."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from crawl_assets.errors import InputError, refusing, require_extra
from crawl_assets.fetch.browser.endpoints import Place, local_chromium
from crawl_assets.files import file_text, read_file
from crawl_assets.jobs.browser import check_endpoint
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.values import Sensitive
from crawl_assets.settings import read_settings

MAX_SCRIPT_BYTES = 8 * 2**20


class Script(NamedTuple):
    name: str
    source: str
    sha256: str  # of the file as it is saved


class RenderSettings:
    """It checks the extra, the browser and every script, before any request."""

    def __init__(self, job: Job, reveal: Callable[[Sensitive], str]) -> None:
        for module in ("playwright", "websockets"):
            require_extra(module, "browser", "fetch.render")
        self.places = _places(job, reveal)
        captures = [job.fetch_for(host).capture for host in ("", *job.sites)]
        names = {name for capture in captures for name in (*capture.before, *capture.after)}
        self.scripts = {name: _read_script(job, name) for name in sorted(names)}


def _places(job: Job, reveal: Callable[[Sensitive], str]) -> list[Place]:
    browser, origin = job.browser, "browser.endpoints"
    endpoints = [reveal(endpoint).strip() for endpoint in browser.endpoints]
    if not endpoints and not browser.executable:
        origin = "CRAWL_BROWSER_ENDPOINTS"
        endpoints = read_settings().browser_endpoints.replace(",", " ").split()
    for endpoint in endpoints:
        with refusing(f"Each of {origin} ", "."):
            check_endpoint(endpoint)
    if endpoints:
        return [Place(endpoint, is_remote=True) for endpoint in dict.fromkeys(endpoints)]
    named = browser.executable
    return [
        local_chromium(str(job.path(named)) if named and "/" in named else named)
    ] * browser.count


def _read_script(job: Job, name: str) -> Script:
    path = job.path(name)
    data = read_file(path, "script", MAX_SCRIPT_BYTES)
    try:
        source = file_text(data)
    except UnicodeDecodeError:
        raise InputError(f"The script {path} is not UTF-8; save it as UTF-8.") from None
    return Script(name, source, hashlib.sha256(data).hexdigest())
