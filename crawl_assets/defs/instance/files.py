"""The home's Dagster folder, which serves as DAGSTER_HOME."""

import json
import os
import re
from importlib.util import find_spec
from pathlib import Path

from crawl_assets.settings import read_settings
from crawl_assets.store.home import DAGSTER_FOLDER

LOCATION = "crawl_assets"
READY_FILE = "worker.ready"
NODE_VARIABLE = "CRAWL_NODE"
_PACKAGE = Path(__file__).parents[2]
_MARK = "# Written by crawl-assets. Delete this line to keep changes of your own.\n"
# A file with the user's own changes is kept, and only these names from 0.1.0 are migrated in it.
_MOVED = {
    "resources.dagster_storage": "crawl_assets.defs.instance.storage",
    "resources.launcher": "crawl_assets.defs.instance.launcher",
}
_MODULE_OF_0_1 = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, _MOVED))})(?![\w.])")


def _template() -> Path:
    """A wheel holds the file inside the package, and a checkout beside it."""
    name = "deploy/dagster.yaml" if read_settings().broker_url else "dagster.yaml"
    return _PACKAGE / name if (_PACKAGE / name).exists() else _PACKAGE.parent / name


def _compute_logs(folder: Path) -> str:
    """With a lake on S3, the runs' output goes there too, where every machine can read it."""
    scheme, _, place = read_settings().lake_url.partition("://")
    if scheme != "s3" or not find_spec("dagster_aws"):
        return ""
    bucket, _, prefix = place.partition("/")
    config = {
        "bucket": bucket,
        "prefix": f"{prefix}/_dagster",
        "local_dir": str(folder / "compute_logs"),
        "skip_empty_files": True,
    }
    manager = {"module": "dagster_aws.s3.compute_log_manager", "class": "S3ComputeLogManager"}
    return f"\ncompute_logs: {json.dumps({**manager, 'config': config}, ensure_ascii=False)}\n"


def prepare_dagster_home(home: Path) -> Path:
    folder = home / DAGSTER_FOLDER
    settings = folder / "dagster.yaml"
    text = _MARK + (_template().read_text() + _compute_logs(folder)).replace(
        "config: {}", f"config: {json.dumps({'home': str(home)}, ensure_ascii=False)}", 1
    )
    present = settings.read_text() if settings.exists() else _MARK
    if not present.startswith(_MARK):
        text = _MODULE_OF_0_1.sub(lambda found: _MOVED[found[0]], present)
    if present != text:
        folder.mkdir(parents=True, exist_ok=True)
        draft = settings.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(settings)
    return folder
