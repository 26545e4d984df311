"""An index on an OpenSearch server, for machines that share no disk."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, compress
from typing import Any

import httpx
from more_itertools import constrained_batches

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.search.index import (
    FIELD_WEIGHTS,
    NUMBERS,
    SHOWN,
    Clause,
    Entry,
    Index,
    Match,
)
from crawl_assets.retry import OUTAGE_SECONDS, retrying

DEFAULT_NAME = "crawl-assets"
BULK_BYTES = 4 * 2**20
PAGE = 10_000  # the most that a server gives at once, by default
TIMEOUT = httpx.Timeout(120, connect=10)
# Lucene leaves BM25's factor of k1 + 1 out, and tantivy does not.
_SCALE = 2.2
_LAYOUT = {
    # With one shard, BM25's counts are those of the whole index.
    "settings": {"number_of_shards": 1, "auto_expand_replicas": "0-1"},
    "mappings": {
        "dynamic": False,
        "properties": {
            **{name: {"type": "long"} for name in NUMBERS},
            **{name: {"type": "text", "analyzer": "whitespace"} for name in FIELD_WEIGHTS},
            "job": {"type": "keyword"},
        },
    },
}


class _BusyError(CrawlError):
    """The server sheds load, or is moving a shard."""


def _patiently(action: Callable[..., Any]) -> Callable[..., Any]:
    """For an update. A search fails at once, since somebody waits for it."""
    return retrying(
        lambda error: isinstance(error, _BusyError), seconds=OUTAGE_SECONDS, first=0.1, longest=10
    )(action)


class OpenSearchIndex(Index):
    """The last part of the URL's path names the index."""

    def __init__(self, url: str) -> None:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:  # whose message may quote the password
            raise InputError("CRAWL_SEARCH_URL is not a valid address.") from None
        folder, _, name = parsed.path.rstrip("/").rpartition("/")
        if not parsed.host or not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,200}|", name):
            raise InputError(
                "CRAWL_SEARCH_URL needs a host, and an index name of lower-case letters, digits, "
                "- and _, as in http://localhost:9200/pages."
            )
        path = f"{folder}/{name or DEFAULT_NAME}"
        self._url = f"{parsed.scheme}://{parsed.netloc.decode()}{path}"
        auth = (parsed.username, parsed.password) if parsed.username else None
        self._client = httpx.Client(auth=auth, timeout=TIMEOUT)

    def _fault(self, cause: object, status: int | None = None) -> CrawlError:
        kind = _BusyError if status in (429, 502, 503, 504) else CrawlError
        return kind(f"OpenSearch at {self._url} failed: {str(cause)[:300]}")

    def _ask(self, method: str, path: str, body: Any = None, *, harmless: str = "") -> Any:
        """Gives None for the kind of error that is `harmless`."""
        is_bulk = isinstance(body, bytes)
        content = body if is_bulk or body is None else json.dumps(body)
        headers = {"Content-Type": "application/x-ndjson" if is_bulk else "application/json"}
        try:
            reply = self._client.request(method, self._url + path, content=content, headers=headers)
        except httpx.HTTPError as error:
            raise self._fault(f"no answer ({error or type(error).__name__}).") from error
        try:
            answer = reply.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            status = reply.status_code
            raise self._fault(f"it answered {status}, and not as OpenSearch does.", status)
        if not reply.is_success:
            cause = answer.get("error")
            if isinstance(cause, dict) and cause.get("type") == harmless:
                return None
            reason = cause.get("reason") if isinstance(cause, dict) else cause
            raise self._fault(f"{reply.status_code}: {reason}", reply.status_code)
        return answer

    def _search(self, **body: Any) -> dict[str, Any]:
        path = "/_search?allow_partial_search_results=false"
        body |= {"track_total_hits": False}
        answer = self._ask("POST", path, body, harmless="index_not_found_exception")
        return answer or {"hits": {"hits": []}, "aggregations": {"jobs": {"buckets": []}}}

    def exists(self) -> bool:
        return self._ask("GET", "/_alias", harmless="index_not_found_exception") is not None

    def writing(self) -> AbstractContextManager[None]:
        # Two writers at once can leave a stale entry, which the job's next update removes.
        return nullcontext()

    def claim(self, home: str) -> None:
        """A home removes the pages that it does not know, so two cannot share an index."""
        ask = _patiently(self._ask)
        found = ask("GET", "/_mapping", harmless="index_not_found_exception")
        if found is None:
            ask("PUT", "", _LAYOUT, harmless="resource_already_exists_exception")
        owners = {one["mappings"].get("_meta", {}).get("home") for one in (found or {}).values()}
        if owners - {home, None}:
            raise InputError(
                f"The index {self._url} is another home's. End CRAWL_SEARCH_URL with another "
                "name, or delete that index if its home has gone."
            )
        if home not in owners:
            ask("PUT", "/_mapping", {"_meta": {"home": home}})

    def jobs(self) -> list[str]:
        answer = self._search(size=0, aggs={"jobs": {"terms": {"field": "job", "size": PAGE}}})
        return sorted(bucket["key"] for bucket in answer["aggregations"]["jobs"]["buckets"])

    def entries(self, job: str) -> Iterator[int]:
        # A writer that was killed may have left changes that no search sees yet.
        _patiently(self._ask)("POST", "/_refresh", harmless="index_not_found_exception")
        body = {"query": {"term": {"job": job}}, "sort": ["entry"], "size": PAGE, "_source": False}
        while hits := _patiently(self._search)(**body)["hits"]["hits"]:
            yield from (hit["sort"][0] for hit in hits)
            body["search_after"] = hits[-1]["sort"]

    def change(self, added: Iterable[Entry], removed: Sequence[int]) -> None:
        if not _patiently(self.exists)():
            _patiently(self._ask)("PUT", "", _LAYOUT, harmless="resource_already_exists_exception")
        # New versions come first, so that a changed page is never absent.
        actions = chain(
            ([{"index": {"_id": str(entry.entry)}}, entry._asdict()] for entry in added),
            ([{"delete": {"_id": str(entry)}}] for entry in removed),
        )
        texts = ("".join(f"{json.dumps(line)}\n" for line in one).encode() for one in actions)
        for bulk in constrained_batches(texts, BULK_BYTES, strict=False):
            _patiently(self._send)(list(bulk))
        _patiently(self._ask)("POST", "/_refresh")

    def _send(self, bulk: list[bytes]) -> None:
        """Leaves in `bulk` the actions that failed, for the next try."""
        items = self._ask("POST", "/_bulk", b"".join(bulk))["items"]
        results = [next(iter(item.values())) for item in items]
        bulk[:] = compress(bulk, ["error" in result for result in results])
        faults = [
            self._fault(r["error"].get("reason"), r["status"]) for r in results if "error" in r
        ]
        if faults:
            raise min(faults, key=lambda fault: isinstance(fault, _BusyError))

    def matches(self, clauses: Sequence[Clause], job: str | None, limit: int) -> list[Match]:
        should = [
            {"match_phrase": {field: {"query": " ".join(terms), "boost": weight * of_field}}}
            for terms, weight in clauses
            for field, of_field in FIELD_WEIGHTS.items()
        ]
        of_job = [] if job is None else [{"term": {"job": job}}]
        query = {"bool": {"should": should, "minimum_should_match": 1, "filter": of_job}}
        answer = self._search(
            query=query, size=limit, stored_fields="_none_", docvalue_fields=NUMBERS
        )
        return [
            Match(hit["_score"] * _SCALE, *(hit["fields"][name][0] for name in NUMBERS))
            for hit in answer["hits"]["hits"]
        ]

    def shown(self, entries: Sequence[int]) -> dict[int, dict[str, str]]:
        query = {"ids": {"values": list(map(str, entries))}}
        hits = self._search(query=query, size=len(entries), _source=SHOWN)["hits"]["hits"]
        return {int(hit["_id"]): hit["_source"] for hit in hits}

    def close(self) -> None:
        self._client.close()
