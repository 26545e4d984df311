"""Secrets, sealed in the ledger with a key that is kept outside it."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crawl_assets.errors import InputError
from crawl_assets.files import write_once
from crawl_assets.store.lake.folder import sync_path
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.secrets import Secret

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class Vault:
    def __init__(self, ledger: Ledger, key_file: Path, given: Mapping[str, str]) -> None:
        self.given = given  # by a Dagster resource. They come first, and are never stored.
        self._ledger = ledger
        self.key_file = key_file

    def _write_key(self, key: bytes) -> None:
        folder = self.key_file.parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_once(self.key_file, key)
            sync_path(folder)
        except OSError as error:
            raise InputError(
                f"The key that seals secrets cannot be written to {self.key_file}: "
                f"{error.strerror}. Point CRAWL_SECRET_KEY_FILE at another place."
            ) from error

    def _cipher(self, *, create: bool) -> "Fernet":
        from cryptography.fernet import Fernet

        if create and not self.key_file.exists():
            self._write_key(Fernet.generate_key())
        try:
            return Fernet(self.key_file.read_bytes().strip())
        except (OSError, ValueError) as error:
            raise InputError(
                f"The key that seals secrets cannot be read from {self.key_file}. "
                "Restore it, or point CRAWL_SECRET_KEY_FILE at it."
            ) from error

    def fingerprint(self) -> str:
        """Equal where the key is. A key that is missing is refused, and not made."""
        self._cipher(create=False)
        return hashlib.sha256(b"fingerprint " + self.key_file.read_bytes().strip()).hexdigest()[:16]

    def store(self, name: str, value: str, job: str | None = None) -> None:
        sealed = self._cipher(create=True).encrypt(value.encode()).decode()
        self._ledger.secrets.put(name, sealed, job)

    def seal(self, texts: Mapping[str, str]) -> dict[str, str]:
        if not texts:
            return {}
        # A key that secrets were sealed with must be restored, not replaced.
        cipher = self._cipher(create=not self._ledger.secrets.all())
        return {name: cipher.encrypt(text.encode()).decode() for name, text in texts.items()}

    def unseal(self, sealed: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Passes over what another key has sealed."""
        if sealed:
            from cryptography.fernet import InvalidToken

            cipher = self._cipher(create=False)
            for name, text in sealed.items():
                with suppress(InvalidToken):
                    yield name, cipher.decrypt(text).decode()

    def unreadable(self) -> list[Secret]:
        """Those that the present key does not open."""
        stored, opened = self._ledger.secrets.all(), {}
        with suppress(InputError):
            opened = dict(self.unseal({secret.sealed: secret.sealed for secret in stored}))
        return [secret for secret in stored if secret.sealed not in opened]

    def reveal(self, name: str, job: str) -> str:
        if name in self.given:
            return self.given[name]
        sealed = self._ledger.secrets.sealed(name, job)
        if sealed is None:
            raise InputError(
                f"Job {job} has no secret named {name!r}. Set it with `crawl secret set {name}`."
            )
        for _, value in self.unseal({name: sealed}):
            return value
        raise InputError(
            f"Secret {name!r} was sealed with another key than {self.key_file}. Set it again."
        )
