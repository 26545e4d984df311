"""The home's Dagster folder, which serves as DAGSTER_HOME."""

import json
import os
from pathlib import Path

from resources.home import DAGSTER_FOLDER

_PACKAGE = Path(__file__).parent.parent
_MARK = "# Written by crawl-assets. Delete this line to keep changes of your own.\n"


def packaged(name: str) -> Path:
    """A wheel holds the file inside the package, and a checkout beside it."""
    return _PACKAGE / name if (_PACKAGE / name).exists() else _PACKAGE.parent / name


def prepare_dagster_home(home: Path) -> Path:
    folder = home / DAGSTER_FOLDER
    settings = folder / "dagster.yaml"
    text = _MARK + packaged("dagster.yaml").read_text().replace(
        "config: {}", f"config: {json.dumps({'home': str(home)}, ensure_ascii=False)}", 1
    )
    present = settings.read_text() if settings.exists() else _MARK
    if present != text and present.startswith(_MARK):
        folder.mkdir(parents=True, exist_ok=True)
        draft = settings.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(settings)
    return folder
