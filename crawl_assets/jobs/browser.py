"""The keys that say which pages go through a browser, which browser, and what it does there."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from crawl_assets.jobs.checks import FileName
from crawl_assets.jobs.selectors import Css, Glob
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.jobs.values import Bytes, Seconds, SecretRef, Section

_MODES = ("never", "auto", "always")


def _mode_or_globs(value: Any) -> Any:
    if isinstance(value, list) or value in _MODES:
        return value
    text = str(value)
    if isinstance(value, str) and (text.startswith(("/", "*")) or "://" in text):
        return [text]
    raise ValueError(f"{brief(text)} is neither a choice nor a glob; {suggest(text, _MODES)}")


def check_endpoint(value: str) -> str:
    scheme, _, rest = value.partition("://")
    if scheme not in ("http", "https", "ws", "wss") or not rest.strip("/"):
        # The value is not repeated, since it may hold a token.
        raise ValueError("must be a CDP address such as http://browser:9222 or wss://HOST/PATH")
    return value


Render = Annotated[Literal["never", "auto", "always"] | list[Glob], BeforeValidator(_mode_or_globs)]
Format = Literal["screenshot", "pdf", "mhtml"]
Blockable = Literal["image", "media", "font", "stylesheet", "script", "xhr", "websocket", "frame"]


class Capture(Section):
    """The steps are: `before`, the load event, `wait_for`, `quiet`, scrolls and clicks in turns,
    and `after`.

    Each `after` script is the body of an async function. A page that is not ready in time is kept,
    with the reason `not_ready`. The DOM is the main frame's at the end, so it lacks shadow roots,
    frames' contents and rows that a virtual list has dropped. An `after` script can copy those in.
    """

    wait_for: Css | None = Field(None, description="A CSS selector to wait for.")
    quiet: Seconds = Field(0.5, description="How long the network must have been quiet.")
    patience: Seconds = Field(10.0, gt=0, description="The longest that any one wait goes on.")
    timeout: Seconds = Field(90.0, gt=0, description="The limit on a page's time in the browser.")
    scroll: int = Field(0, ge=0, le=10_000, description="Most scrolls to the end of the page.")
    click: Css | None = Field(None, description="A button to click for as long as it is shown.")
    max_clicks: int = Field(50, ge=1, le=10_000, description="Most clicks on it.")
    before: list[FileName] = Field([], description="Script files to run before the page's own.")
    after: list[FileName] = Field([], description="Script files to run once the page has loaded.")
    block: list[Blockable] = Field([], description="Types of resource not to request.")
    formats: list[Format] = Field([], description="What to keep besides the DOM.")
    width: int = Field(1280, ge=100, le=4096, description="The window's width in pixels.")
    height: int = Field(800, ge=100, le=4096, description="The window's height in pixels.")
    max_requests: int = Field(2_000, ge=1, le=10**6, description="Most requests by one page.")
    max_bytes: Bytes = Field(256 * 2**20, description="Most bytes that one page may load.")


class Browser(Section):
    """A browser shows one page at a time, and each host gets a context of its own.

    A busy endpoint is waited for, and one that cannot be reached is skipped for a minute. If none
    can be reached the crawl fails, and can be resumed. A remote browser sees the pages and their
    cookies.
    """

    executable: FileName | None = Field(
        None, description="The Chromium to start. Default: CRAWL_BROWSER, or one on PATH."
    )
    count: int = Field(2, ge=1, le=64, description="Most local browsers at once.")
    endpoints: list[Annotated[str, AfterValidator(check_endpoint)] | SecretRef] = Field(
        [], max_length=256, description="Remote browsers. Default: CRAWL_BROWSER_ENDPOINTS."
    )
    recycle_after: int = Field(200, ge=1, le=10**9, description="Pages before a fresh browser.")
