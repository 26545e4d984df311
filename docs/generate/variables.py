"""The environment's variables, from the comments on the fields of `Settings`."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import fields

from crawl_assets.settings import Settings, variable
from docs.generate.markdown import code, prose, table


def page() -> Iterator[str]:
    yield "# Environment variables"
    yield "None is needed on one machine, and a blank one counts as not set."
    source, rows = inspect.getsource(Settings), []
    for field in fields(Settings):
        comment = re.search(rf"(?m)((?:^    # .*\n)+)    {field.name}:", source)
        assert comment, f"Settings.{field.name} needs a comment above it"
        default = code(field.default) if field.default else ""
        rows.append((code(variable(field.name)), default, prose(comment[1].replace("    # ", ""))))
    yield table(("Variable", "Default", "Meaning"), rows)
