"""Fetching the certificate that a server left out of its chain (RFC 5280 4.2.2.1).

Nothing here is trusted. OpenSSL still has to build a chain from it to a root that it had before.
"""

import asyncio
import contextlib
import ssl
import time
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urljoin

from cachetools import LRUCache

from crawl_assets.web.http.messages import HttpFailure, Request, Response, Route

MAX_ISSUERS = 3  # for one chain
MAX_ISSUER_BYTES = 64 * 1024
MAX_ISSUER_SECONDS = 10.0  # for one URL, with its redirects
MAX_URLS = 256
KEPT_SECONDS, FAILURE_KEPT_SECONDS = 86_400.0, 60.0
_MAX_REDIRECTS = 3
_MAX_URLS_TRIED = 2  # of those that one certificate names
_HEADERS = [("User-Agent", "crawl-assets"), ("Accept", "*/*")]
# OpenSSL's X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT, ..._LOCALLY and ..._VERIFY_LEAF_SIGNATURE.
_NO_ISSUER = (2, 20, 21)

Fields = dict[str, Any]  # of a certificate, as `getpeercert` gives them
Download = asyncio.Task[list[bytes] | str]


def lacks_issuer(error: BaseException | None) -> bool:
    return isinstance(error, ssl.SSLCertVerificationError) and error.verify_code in _NO_ISSUER


class Issuers:
    def __init__(self, send: Callable[..., Awaitable[Response]]) -> None:
        """`send` is the guarded client's."""
        self._send = send
        self._downloads: LRUCache[tuple[str, Route], tuple[float, Download]] = LRUCache(MAX_URLS)

    async def next_for(
        self, tls: ssl.SSLObject, known: tuple[bytes, ...], route: Route
    ) -> bytes | None:
        """The issuer of the last link that the server's chain and `known` reach, as DER.

        None if there is none to add, and HttpFailure if it is named but cannot be had.
        """
        if not (sent := _chain_sent(tls)):
            return None
        last = _last_link([*sent, *map(_fields, known)])
        # Over HTTPS this could need a certificate in its turn. Browsers do not try it either.
        urls = [url for url in last.get("caIssuers", ()) if url.startswith("http://")]
        failure = None
        for url in urls[:_MAX_URLS_TRIED]:
            found = await self._cached(url, Route(route.ca_file, route.proxy))
            if isinstance(found, str):
                failure = HttpFailure(
                    "tls", f"its issuer is not to be had at {url[:200]!a}: {found}"
                )
                continue
            for issuer in found:
                fields = _fields(issuer)
                if _name(fields, "subject") == _name(last, "issuer") and not _is_root(fields):
                    return issuer
        if failure:
            raise failure
        return None

    def close(self) -> None:
        for _, download in self._downloads.values():
            download.cancel()
        self._downloads.clear()

    async def _cached(self, url: str, route: Route) -> list[bytes] | str:
        began, download = self._downloads.get((url, route), (0.0, None))
        if download is None or _has_expired(download, time.monotonic() - began):
            began, download = time.monotonic(), asyncio.create_task(self._download(url, route))
            self._downloads[url, route] = began, download
        return await asyncio.shield(download)

    async def _download(self, url: str, route: Route) -> list[bytes] | str:
        """The certificates at `url`, or why there are none."""
        deadline = time.monotonic() + MAX_ISSUER_SECONDS
        for _ in range(_MAX_REDIRECTS + 1):
            request, left = Request(url, _HEADERS, route=route), deadline - time.monotonic()
            try:
                response = await self._send(request, timeout=left, max_body=MAX_ISSUER_BYTES)
                if not (300 <= response.status < 400 and "location" in response.fields):
                    return _certificates_in(response)
                url = urljoin(url, response.fields["location"])
            except ValueError:
                return "it redirects to no URL"
            except HttpFailure as failure:
                if not failure.stale:
                    return str(failure)
            if not url.startswith("http://"):
                return "it redirects away from http://"
        return "it redirects too often"


def _has_expired(download: Download, age: float) -> bool:
    if not download.done():
        return False
    if download.cancelled() or download.exception():
        return True
    return age > (FAILURE_KEPT_SECONDS if isinstance(download.result(), str) else KEPT_SECONDS)


def _certificates_in(response: Response) -> list[bytes] | str:
    """Each is written anew, so that it is one certificate with no trust settings attached."""
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

    if response.status != 200:
        return f"it answers {response.status}"
    if response.cut:
        return f"its answer is incomplete ({response.cut})"
    readers: list[Callable[[bytes], list[x509.Certificate]]] = [
        lambda data: [x509.load_der_x509_certificate(data)],
        x509.load_pem_x509_certificates,
        pkcs7.load_der_pkcs7_certificates,
        pkcs7.load_pem_pkcs7_certificates,
    ]
    for read in readers:
        with contextlib.suppress(ValueError, x509.InvalidVersion, UnsupportedAlgorithm):
            return [each.public_bytes(Encoding.DER) for each in read(response.body)]
    return "its answer is no certificate"


def _chain_sent(tls: ssl.SSLObject) -> list[Fields]:
    # The method is public from Python 3.13, but only this one gives the fields.
    chain = tls._sslobj.get_unverified_chain()  # type: ignore[attr-defined]
    with contextlib.suppress(ssl.SSLError, ValueError):
        return [each.get_info() for each in chain or ()]
    return []


def _fields(certificate: bytes) -> Fields:
    """As OpenSSL reads them. Empty unless it is an authority's."""
    store = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(ssl.SSLError, ValueError):
        store.load_verify_locations(cadata=certificate)
        return dict(next(iter(store.get_ca_certs()), {}))
    return {}


def _name(fields: Fields, which: str) -> list[tuple[str, str]]:
    """Equal for any two names that OpenSSL holds equal, as it ignores case and spacing."""
    pairs = (pair for part in fields.get(which, ()) for pair in part)
    return sorted((kind, "".join(value.casefold().split())) for kind, value in pairs)


def _is_root(fields: Fields) -> bool:
    """In a context's store, such a one would be a trust anchor, whatever its signature."""
    return _name(fields, "subject") == _name(fields, "issuer")


def _last_link(certificates: list[Fields]) -> Fields:
    """Servers also send certificates out of order, and some that do not belong."""
    last, *others = certificates
    by_subject = {tuple(_name(each, "subject")): each for each in others}
    while issuer := by_subject.pop(tuple(_name(last, "issuer")), None):
        last = issuer
    return last
