"""Statements that the server hands to a worker and later believes."""

import base64
import hmac
import secrets
from typing import Any

from pydantic_core import from_json, to_json

from crawl_assets.app.api.refused import Refused
from crawl_assets.store.ledger import Ledger


class Signer:
    """The key is in the ledger, so that every API process of a home has the same."""

    def __init__(self, ledger: Ledger) -> None:
        self._key = ledger.settings.fix("claims.key", secrets.token_hex(32)).encode()

    def _signature(self, kind: str, holder: str, text: bytes) -> bytes:
        return hmac.digest(self._key, to_json([kind, holder]) + text, "sha256").hex().encode()

    def sign(self, kind: str, holder: str, statement: Any) -> str:
        text = base64.urlsafe_b64encode(to_json(statement))
        return (text + b"." + self._signature(kind, holder, text)).decode()

    def read(self, kind: str, holder: str, signed: str) -> Any:
        text, _, signature = signed.encode(errors="replace").partition(b".")
        if not hmac.compare_digest(signature, self._signature(kind, holder, text)):
            raise Refused(403, "was not issued by this server, or not to you", kind)
        return from_json(base64.urlsafe_b64decode(text))
