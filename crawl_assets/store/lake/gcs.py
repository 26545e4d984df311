"""A bucket of Google Cloud Storage."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any

import google.auth
import requests
import urllib3
from google.api_core.exceptions import GoogleAPICallError
from google.auth import exceptions as auth_failures
from google.auth.credentials import AnonymousCredentials, Signing
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from crawl_assets.errors import InputError, refusing
from crawl_assets.settings import read_settings
from crawl_assets.store.lake.objects import PART_BYTES, Bucket

_ONE_TRY: dict[str, Any] = {"retry": None, "timeout": (5, 30)}  # the lake tries again itself
_FOR_PARTS = _ONE_TRY | {"retry": DEFAULT_RETRY.with_timeout(60)}
_NO_ANSWER = (
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    auth_failures.TransportError,
    DataCorruption,
)


def _credentials(url: str) -> Any:
    if os.environ.get("STORAGE_EMULATOR_HOST"):
        return AnonymousCredentials()
    if not (
        os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") or read_settings().may_use_machine_identity
    ):
        raise InputError(
            f"{url} needs a key. Point GOOGLE_APPLICATION_CREDENTIALS at its file, "
            "or set CRAWL_MACHINE_IDENTITY=1 for the machine's own account."
        )
    try:
        return google.auth.default(scopes=Client.SCOPE)[0]
    except auth_failures.GoogleAuthError as error:
        raise InputError(f"{url} cannot be opened: {error.args[0]}") from error


class GcsBucket(Bucket):
    def __init__(self, name: str) -> None:
        self.url = f"gs://{name}"
        self._credentials = _credentials(self.url)
        with refusing(f"{self.url} cannot be opened: "):
            self._bucket = Client(project=None, credentials=self._credentials).bucket(name)

    def get(self, key: str, offset: int, length: int | None) -> bytes:
        end = None if length is None else offset + length - 1
        start = offset if offset or length else None
        return self._bucket.blob(key).download_as_bytes(
            start=start, end=end, raw_download=True, checksum=None, **_ONE_TRY
        )

    def put(self, key: str, source: Path) -> None:
        tries = _FOR_PARTS if source.stat().st_size > PART_BYTES else _ONE_TRY
        self._bucket.blob(key, chunk_size=PART_BYTES).upload_from_filename(
            str(source), content_type="application/octet-stream", **tries
        )

    def size(self, key: str) -> int:
        blob = self._bucket.blob(key)
        blob.reload(**_ONE_TRY)
        return blob.size

    def delete(self, key: str) -> None:
        self._bucket.blob(key).delete(**_ONE_TRY)

    def keys(self, prefix: str, limit: int | None = None) -> list[str]:
        blobs = self._bucket.list_blobs(prefix=prefix, max_results=limit, **_ONE_TRY)
        return [blob.name for blob in blobs]

    def upload_url(self, key: str, seconds: int, size: int | None = None) -> str | None:
        if not isinstance(self._credentials, Signing):
            return None
        lasts, headers = timedelta(seconds=seconds), {"Content-Length": str(size)} if size else {}
        return self._bucket.blob(key).generate_signed_url(
            lasts, method="PUT", version="v4", headers=headers
        )

    def status_of(self, error: Exception) -> int | None:
        if isinstance(error, GoogleAPICallError):
            return int(error.code or 500)
        if isinstance(error, _NO_ANSWER):
            return 503
        return 401 if isinstance(error, auth_failures.GoogleAuthError) else None
