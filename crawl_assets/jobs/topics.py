"""How a job names a topic: always one version, so that the job keeps its meaning."""

import re
from typing import Annotated

from pydantic import AfterValidator

from crawl_assets.jobs.text import brief

_NAME = r"[a-z][a-z0-9_-]{0,62}"


def check_topic_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise ValueError(
            f"{brief(name)} cannot name a topic: start with a letter, "
            "and use at most 63 lower-case letters, digits, _ and -"
        )
    return name


def _check_version(text: str) -> str:
    name, _, number = text.partition("@")
    check_topic_name(name)
    if not re.fullmatch(r"[1-9][0-9]{0,8}", number):
        raise ValueError(f"needs a version, as in {name}@1; `crawl topic list` shows them")
    return text


TopicVersion = Annotated[str, AfterValidator(_check_version)]
