"""From a worker's WARC file to its receipt: a URL for that one object, and then the checks."""

import hashlib
import json
import shutil
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from crawl_assets.app.api.refused import Refused
from crawl_assets.app.api.workers.signing import Signer
from crawl_assets.fetch.remote import models
from crawl_assets.fetch.remote.records import SLACK_BYTES, read_record
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.claims import MAX_HELD_SECONDS, Key

FOLDER = "uploads"
URL_SECONDS = 300
KEPT_SECONDS = 2 * MAX_HELD_SECONDS


class Place(NamedTuple):
    """What one URL lets its holder store."""

    path: str
    size: int
    sha256: str
    expires_at: float


def attempts_of(keys: list[Key]) -> list[models.Attempt]:
    return [models.Attempt(id=key[0], attempt=key[1], generation=key[2]) for key in keys]


class Uploads:
    def __init__(self, home: Home, signer: Signer) -> None:
        self._lake, self._ledger, self._signer = home.lake, home.ledger, signer

    def grant(self, worker: str, asked: models.UploadRequest) -> models.Grant:
        keys = [part.key for part in asked.parts]
        size = sum(part.length for part in asked.parts)
        if len(set(keys)) < len(keys) or len({key[2] for key in keys}) > 1:
            raise Refused(422, "must be distinct, and all of one generation", "parts")
        if size > models.MAX_UPLOAD_BYTES:
            raise Refused(422, f"pass {models.MAX_UPLOAD_BYTES // 2**20} MiB in all", "parts")
        held = self._ledger.claims.held(worker, keys, is_over=True)
        if stale := [key for key in keys if key not in held]:
            return models.Grant(upload=None, stale=attempts_of(stale))
        for index, part in enumerate(asked.parts):
            # A body that will not compress grows a little.
            if part.length > SLACK_BYTES and (
                part.length > 1.2 * json.loads(held[part.key].request)["max_body"] + SLACK_BYTES
            ):
                raise Refused(422, "is more than the claim's max_body", f"parts[{index}].length")
        # Named after an attempt, so that a worker cannot store more files than it has claims.
        first = keys[0]
        path = f"{FOLDER}/{held[first].claimed_at:.0f}-{first[0]}-{first[1]}.warc.gz"
        url = self._lake.upload_url(path, URL_SECONDS, size)
        if url is None:
            place = Place(path, size, asked.sha256, self._ledger.now() + URL_SECONDS)
            url = f"api/uploads/{self._signer.sign('url', '', place)}"
        parts = [(*part.key, part.length) for part in asked.parts]
        ticket = self._signer.sign("ticket", worker, (path, asked.sha256, parts))
        return models.Grant(upload=models.Upload(url=url, ticket=ticket), stale=[])

    def place_of(self, signed: str) -> Place:
        place = Place(*self._signer.read("url", "", signed))
        if place.expires_at < self._ledger.now():
            raise Refused(403, "has expired. Ask for another.", "url")
        return place

    def store(self, place: Place, file: SpooledTemporaryFile[bytes]) -> None:
        """For a lake that has no URLs of its own."""
        size = file.tell()
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256")
        if (size, digest.hexdigest()) != (place.size, place.sha256):
            raise Refused(422, "is not the file that this URL was granted for", "body")
        with suppress(FileNotFoundError):  # sent twice, and the first may be being read
            if hashlib.sha256(self._lake.read(place.path)).hexdigest() == place.sha256:
                return
        file.seek(0)
        with self._lake.create(place.path) as local, local.open("wb") as stored:
            shutil.copyfileobj(file, stored)

    def check(self, worker: str, ticket: str) -> str:
        """The receipt. It names each record by its place and digest."""
        path, sha256, parts = self._signer.read("ticket", worker, ticket)
        held = self._ledger.claims.held(worker, [tuple(p[:3]) for p in parts], is_over=True)
        records, stale, offset = [], [], 0
        try:
            data = self._whole(path, sum(part[3] for part in parts), sha256) if held else b""
            for index, (*key, length) in enumerate(parts):
                if claim := held.get((key[0], key[1], key[2])):
                    told, record = json.loads(claim.request), data[offset : offset + length]
                    try:
                        read_record(record, told["url"], told["max_body"])
                    except ValueError as error:
                        raise Refused(422, f"record {index} is refused: {error}") from None
                    records.append((*key, offset, length, hashlib.sha256(record).hexdigest()))
                else:
                    stale.append(key)
                offset += length
        except Refused:
            self._lake.delete(path)
            raise
        return self._signer.sign("receipt", worker, (path, records, stale))

    def _whole(self, path: str, size: int, sha256: str) -> bytes:
        try:
            if (found := self._lake.size(path)) != size:
                raise Refused(422, f"The upload has {found:,} bytes, and {size:,} were announced.")
            data = self._lake.read(path, 0, size)
        except FileNotFoundError:
            raise Refused(409, "Nothing has been uploaded for this ticket.") from None
        if hashlib.sha256(data).hexdigest() != sha256:
            raise Refused(422, "The upload's sha256 is not the one that was announced.")
        return data

    def sweep(self) -> None:
        """A crawl deletes each upload as it reads it. These are the ones that none will read."""
        oldest = self._ledger.now() - KEPT_SECONDS
        for path in list(self._lake.walk(FOLDER)):
            claimed_at = path.removeprefix(f"{FOLDER}/").partition("-")[0]
            if claimed_at.isdecimal() and int(claimed_at) < oldest:
                self._lake.delete(path)
