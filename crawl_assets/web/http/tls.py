"""TLS contexts: whom to trust, what to offer, and which certificate to show."""

import contextlib
import os
import re
import ssl
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from crawl_assets.errors import InputError
from crawl_assets.web.http.messages import LOCAL_ERRNOS, ClientCertificate

_PEM_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_MAX_FILE_BYTES = 16 << 20
_MAX_RECORD_BYTES = 16384


class Offer(NamedTuple):
    """What sets one context apart from another."""

    ca_file: str | None = None
    certificate: ClientCertificate | None = None
    http2: bool = False
    all_groups: bool = False  # of key exchange, where the first try offers only the cheapest
    issuers: tuple[bytes, ...] = ()  # DER. They complete a chain, and none may be self-issued


@dataclass(slots=True, eq=False, repr=False)
class Handshake:
    context: ssl.SSLContext
    session: ssl.SSLSession | None = None  # to resume
    tls: ssl.SSLObject | None = None  # once it has begun, and also after it has failed

    # An event loop's `start_tls` takes no session, and gives nothing back when it fails. So this
    # stands in for the context, of which a loop checks the class and calls the one method.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return ssl.SSLContext

    def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
        options["session"] = self.session
        self.tls = self.context.wrap_bio(*arguments, **options)
        return self.tls


class _Object(ssl.SSLObject):
    def read(self, len: int = 1024, buffer: Any = None) -> bytes:
        # A read gives one record at most. The loops ask for 256 KiB, which malloc maps each time.
        return super().read(min(len, _MAX_RECORD_BYTES), buffer)


def check_files(ca_file: str | None, certificate: ClientCertificate | None) -> None:
    if ca_file is not None:
        _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ca_file)
    if certificate is not None:
        _identify(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), certificate)


def tls_context(offer: Offer) -> ssl.SSLContext:
    """A verifying context, shared by the whole process because building one takes tens of ms."""
    own = offer.certificate
    files = (offer.ca_file, own.file, own.key_file) if own else (offer.ca_file,)
    versions = []
    for name in filter(None, files):
        with contextlib.suppress(OSError):  # reported when it is read
            versions.append(os.stat(name).st_mtime_ns)
    return _build_context(offer, os.environ.get("SSL_CERT_FILE"), *versions)


@lru_cache(maxsize=32)
def _build_context(offer: Offer, *_cache_key: object) -> ssl.SSLContext:
    context = ssl.create_default_context()  # OpenSSL itself obeys SSL_CERT_FILE and SSL_CERT_DIR
    context.sslobject_class = _Object
    system = ssl.get_default_verify_paths()
    if not (system.cafile or system.capath or os.environ.get("SSL_CERT_FILE")):
        import certifi  # comes with httpx; some Python builds know of no system store

        context.load_verify_locations(certifi.where())
    if offer.ca_file is not None:
        _trust(context, offer.ca_file)
    for issuer in offer.issuers:
        # So that a chain must end in a self-signed certificate. Python 3.13 sets this flag.
        context.verify_flags &= ~ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(cadata=issuer)
    if offer.certificate is not None:
        _identify(context, offer.certificate)
    context.set_alpn_protocols(["h2", "http/1.1"] if offer.http2 else ["http/1.1"])
    # Making an X25519 key can be half of a handshake's CPU, and TLS 1.3 requires P-256 of every
    # server. From 3.5 OpenSSL offers a post-quantum group, which is worth its cost.
    if not offer.all_groups and ssl.OPENSSL_VERSION_INFO < (3, 5):
        context.set_ecdh_curve("prime256v1")
    return context


def _read(name: str, what: str) -> bytes:
    try:
        with Path(name).open("rb") as file:
            return file.read(_MAX_FILE_BYTES)
    except OSError as error:
        if error.errno in LOCAL_ERRNOS:
            raise
        raise InputError(f"Cannot read the {what} {name}: {error.strerror}.") from error


def _trust(context: ssl.SSLContext, ca_file: str) -> None:
    data = _read(ca_file, "CA file")
    # Picking out the blocks forgives a BOM, UTF-16 and comments. A file with none may be DER.
    pem = "\n".join(_PEM_CERTIFICATE.findall(data.replace(b"\0", b"").decode("ascii", "ignore")))
    try:
        context.load_verify_locations(cadata=pem or data)
    except (ssl.SSLError, ValueError) as error:
        raise InputError(f"The CA file {ca_file} holds no PEM or DER certificate.") from error


def _identify(context: ssl.SSLContext, own: ClientCertificate) -> None:
    key_file = own.key_file or own.file
    if b"-----BEGIN CERTIFICATE-----" not in _read(own.file, "client certificate"):
        raise InputError(
            f"The client certificate {own.file} holds no PEM certificate. "
            "For a .p12 or .pfx file, run: openssl pkcs12 -in FILE -out client.pem"
        )
    key = _read(key_file, "key file")
    if b"PRIVATE KEY-----" not in key:
        raise InputError(f"{key_file} holds no PEM private key. Name its file as key_file.")

    def refuse() -> NoReturn:  # or OpenSSL would ask at the terminal
        raise InputError(f"The key in {key_file} is encrypted, and needs its passphrase.")

    try:
        context.load_cert_chain(own.file, key_file, own.passphrase or refuse)
    except (OSError, ValueError) as error:
        reason = getattr(error, "reason", None)
        if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            cause = f"the key in {key_file} belongs to another certificate"
        elif reason and reason.endswith(("TOO_SMALL", "TOO_WEAK")):
            cause = "its key or its signature is too weak"
        elif b"ENCRYPTED" in key:
            cause = f"the passphrase does not open the key in {key_file}"
        else:
            cause = "it or its key is damaged"
        raise InputError(f"Cannot use the client certificate {own.file}: {cause}.") from None
    context.post_handshake_auth = True  # a server may ask only once it has seen the path
