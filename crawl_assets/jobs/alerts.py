"""The part of a job that says which changes are worth an alert, and who is told."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from crawl_assets.jobs.exports import Export
from crawl_assets.jobs.values import Section, Sensitive
from crawl_assets.web.urls import seed_url

_TEXTS_IN_ORDER = re.compile(
    r"""\b(old|new)"?\s*[<>]=?\s*("?(old|new)"?(?![\w"]|\s*::)|'[\d.]+')""", re.I
)


def is_webhook(url: str) -> bool:
    return "://" not in url or url.lower().startswith(("http://", "https://"))


def checked_destination(url: str) -> str:
    """The URL is itself a secret, so no error repeats it."""
    if is_webhook(url):
        try:
            return seed_url(url)
        except ValueError:
            raise ValueError("is not a valid http or https URL") from None
    import apprise

    if apprise.Apprise.instantiate(url) is None:
        raise ValueError("is not a URL that Apprise can use, such as ntfys://HOST/TOPIC")
    return url


def row_filter(condition: str) -> str:
    """One row's `new` may be a price and the next one's a name, so a failed cast is no match."""
    return f"TRY(\n{condition}\n)"


def _destination(value: Sensitive, info: ValidationInfo) -> Sensitive:
    # A kept version, which is JSON, has been checked.
    return checked_destination(value) if isinstance(value, str) and info.mode != "json" else value


def _condition(text: str, info: ValidationInfo) -> str:
    if info.mode == "json":
        return text
    if _TEXTS_IN_ORDER.search(text):
        raise ValueError("compares texts, where 10 is less than 9; write new::DOUBLE < old::DOUBLE")
    for where in (text, row_filter(text)):  # it is checked as an export's choice of rows is
        export = Export.model_construct(table="changes", to=".csv", where=where)
        for _, cause in export.problems({}):
            raise ValueError(cause)
    return text


class Alerts(Section):
    """A condition is SQL on one row of `changes`. A row whose cast fails does not match.

    A crawl gives one alert for each condition that it meets. Its text lists ten rows, and a
    webhook's body has `name`, `count` and up to 100 rows as `changes`.
    """

    to: list[Annotated[Sensitive, AfterValidator(_destination)]] = Field(
        [], max_length=20, description="Apprise or webhook URLs that get this job's alerts."
    )
    when: dict[
        Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,100}$")],
        Annotated[str, AfterValidator(_condition)],
    ] = Field({}, max_length=100, description="SQL conditions on `changes`, by the alert's name.")
