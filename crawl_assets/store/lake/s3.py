"""A bucket of S3, or of a store that speaks its protocol, found by the usual AWS_* variables."""

from pathlib import Path
from typing import Any

import boto3
import botocore.session
from boto3.exceptions import S3UploadFailedError
from boto3.s3.transfer import TransferConfig
from botocore import exceptions as failures
from botocore.config import Config
from botocore.handlers import add_expect_header
from botocore.loaders import Loader
from botocore.utils import calculate_md5

from crawl_assets.errors import InputError
from crawl_assets.settings import read_settings
from crawl_assets.store.lake.objects import PART_BYTES, Bucket

_NO_ANSWER = (
    failures.ConnectionError,
    failures.HTTPClientError,
    failures.IncompleteReadError,
)
_CONFIG = Config(
    signature_version="s3v4",
    connect_timeout=5,
    read_timeout=30,
    retries={"total_max_attempts": 1},  # the lake tries again itself
    max_pool_connections=32,
    # Not every compatible store reads the chunked bodies in which boto3 would send a checksum.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_TRANSFER = TransferConfig(
    multipart_threshold=PART_BYTES,
    multipart_chunksize=PART_BYTES,
    preferred_transfer_client="classic",  # the other would bypass the client's settings
)
_FOR_PARTS = _CONFIG.merge(Config(retries={"mode": "standard", "total_max_attempts": 6}))


def _add_checksum(params: dict[str, Any], **_: Any) -> None:
    """Every store takes Content-MD5, and a bucket with Object Lock refuses a body with none."""
    params["headers"]["Content-MD5"] = calculate_md5(params["body"])


class _Models(Loader):
    """Shared, since reading S3's model is most of the cost of a client."""

    @property
    def search_paths(self) -> list[str]:
        return list(super().search_paths)  # each session would add the same folder again


_MODELS = _Models()


class S3Bucket(Bucket):
    def __init__(self, name: str) -> None:
        self._name, self.url = name, f"s3://{name}"
        try:
            core = botocore.session.get_session()
            core.register_component("data_loader", _MODELS)
            if not read_settings().may_use_machine_identity:
                for source in ("iam-role", "container-role"):
                    core.get_component("credential_provider").remove(source)
            if core.get_credentials() is None:
                raise InputError(
                    f"{self.url} needs keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                    "AWS_SHARED_CREDENTIALS_FILE, or CRAWL_MACHINE_IDENTITY=1 for the machine's "
                    "own role."
                )
            for operation in ("PutObject", "UploadPart"):
                core.register(f"before-call.s3.{operation}", _add_checksum)
            # It would cost every small file a second round trip.
            core.unregister("before-call.s3", add_expect_header)
            session = boto3.Session(botocore_session=core)
            self._client = session.client("s3", config=_CONFIG)
            self._parts_client = session.client("s3", config=_FOR_PARTS)
        except (failures.BotoCoreError, ValueError) as error:
            raise InputError(f"{self.url} cannot be opened: {error}.") from error

    def get(self, key: str, offset: int, length: int | None) -> bytes:
        last = "" if length is None else offset + length - 1
        part = {"Range": f"bytes={offset}-{last}"} if offset or length else {}
        return self._client.get_object(Bucket=self._name, Key=key, **part)["Body"].read()

    def put(self, key: str, source: Path) -> None:
        if source.stat().st_size > PART_BYTES:
            self._parts_client.upload_file(str(source), self._name, key, Config=_TRANSFER)
            return
        self._client.put_object(Bucket=self._name, Key=key, Body=source.read_bytes())

    def size(self, key: str) -> int:
        return self._client.head_object(Bucket=self._name, Key=key)["ContentLength"]

    def delete(self, key: str) -> None:
        self._client.delete_object(Bucket=self._name, Key=key)

    def keys(self, prefix: str, limit: int | None = None) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._name,
            Prefix=prefix,
            PaginationConfig={"MaxItems": limit, "PageSize": limit},
        )
        return [entry["Key"] for page in pages for entry in page.get("Contents", ())]

    def upload_url(self, key: str, seconds: int, size: int | None = None) -> str | None:
        place = {"Bucket": self._name, "Key": key} | ({"ContentLength": size} if size else {})
        return self._client.generate_presigned_url("put_object", place, ExpiresIn=int(seconds))

    def status_of(self, error: Exception) -> int | None:
        if isinstance(error, S3UploadFailedError) and isinstance(error.__context__, Exception):
            error = error.__context__
        if isinstance(error, failures.ClientError):
            is_slow = error.response.get("Error", {}).get("Code") == "RequestTimeout"
            return 408 if is_slow else error.response["ResponseMetadata"]["HTTPStatusCode"]
        if isinstance(error, _NO_ANSWER):
            return 503
        return 400 if isinstance(error, failures.BotoCoreError) else None
