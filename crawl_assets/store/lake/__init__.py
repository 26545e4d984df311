"""The lake: large files that are written once and named by a relative path."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from crawl_assets.errors import InputError, require_extra
from crawl_assets.store.lake.folder import FolderLake
from crawl_assets.store.lake.interface import Lake
from crawl_assets.store.lake.objects import SCRATCH_MARK, Bucket, ObjectLake
from crawl_assets.web.urls import is_bucket


def require_bucket_extra(url: str) -> None:
    """Refuses a bucket's address when its packages are not installed."""
    for scheme, extra, client in (("s3", "s3", "boto3"), ("gs", "gcs", "google.cloud.storage")):
        if url.startswith(f"{scheme}://"):
            for module in (client, "fsspec"):
                require_extra(module, extra, f"An address in {scheme}://")


def _bucket(scheme: str, name: str) -> Bucket:
    require_bucket_extra(f"{scheme}://{name}")
    if scheme == "s3":
        from crawl_assets.store.lake.s3 import S3Bucket

        return S3Bucket(name)
    from crawl_assets.store.lake.gcs import GcsBucket

    return GcsBucket(name)


def open_lake(url: str, scratch: Callable[[], Path] | None = None) -> Lake:
    """A folder, or a prefix in a bucket, whose files are drafted in `scratch`."""
    location = url.removeprefix("file://")
    scheme, is_address, rest = location.partition("://")
    if not is_address:
        return FolderLake(Path(location).expanduser().resolve())
    if not is_bucket(location):
        raise InputError(f"{scheme[:20]}:// is not supported. Give a folder, s3://… or gs://….")
    rest, _, parents = rest.partition(SCRATCH_MARK)
    name, *folders = rest.rstrip("/").split("/")
    if not name or set(name) & set(":@?") or {"", ".", ".."} & set(folders):
        raise InputError(
            f"That is not the address of a bucket. Write {scheme}://BUCKET/FOLDER, "
            "and give any keys and endpoint in the environment."
        )
    scratch = scratch or (lambda: Path(parents or tempfile.gettempdir()))
    return ObjectLake(_bucket(scheme, name), "/".join(folders), scratch)


def open_object(url: str) -> tuple[Lake, str]:
    """For the address of one object, the lake around it and its path there."""
    around, _, name = url.rstrip("/").rpartition("/")
    if around.endswith("/"):
        raise InputError(f"{url} names a whole bucket. Add a name after it.")
    lake = open_lake(around)
    lake.reach(name)
    return lake, name
