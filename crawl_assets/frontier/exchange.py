"""Links between groups. A plan leaves those for other shards in the lake, for their next plan."""

from collections.abc import Collection
from dataclasses import replace

import duckdb
import pyarrow as pa

from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.sources import no_rows
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import OFFERS
from crawl_assets.web.urls import domain_of, shard_of

_COLUMNS = ", ".join(OFFERS.types)


def in_shards(store: CrawlStore, wanted: Collection[int]) -> str:
    """A condition on a row's `host`. Only a crawl that is split loads what `shard_of` needs."""
    count = store.home.shards

    def shards(hosts: pa.ChunkedArray) -> pa.Array:
        coded = hosts.combine_chunks().dictionary_encode()
        numbers = [shard_of(domain_of(host), count) for host in coded.dictionary.to_pylist()]
        return pa.array(numbers, pa.int32()).take(coded.indices)

    if not store.has_shard_function:
        text, whole = duckdb.sqltype("VARCHAR"), duckdb.sqltype("INTEGER")
        store.db.create_function("shard_of", shards, [text], whole, type="arrow")  # type: ignore[call-overload]
        store.has_shard_function = True
    return f"shard_of(host) IN ({', '.join(map(str, sorted(wanted)))})"


class Exchange:
    """One plan's offers to other groups."""

    def __init__(self, store: CrawlStore) -> None:
        self._store = store
        if store.shards is not None:
            store.db.execute(f"CREATE OR REPLACE TEMP TABLE outbound AS FROM {no_rows(OFFERS)}")

    def keep_own(self, offers: str) -> str:
        store = self._store
        if store.shards is None:
            return offers
        store.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE offered AS
                SELECT {_COLUMNS}, {in_shards(store, store.shards)} AS is_own FROM {offers};
            INSERT INTO outbound SELECT {_COLUMNS} FROM offered WHERE NOT is_own""")
        return f"(SELECT {_COLUMNS} FROM offered WHERE is_own)"

    def write(self, level: int) -> list[File]:
        store = self._store
        if store.shards is None:
            return []
        query = "SELECT DISTINCT shard_of(host) FROM (SELECT DISTINCT host FROM outbound)"
        shards = frozenset(shard for (shard,) in store.db.execute(query).fetchall())
        if not shards:
            return []
        file = store.write_query(OFFERS, "FROM outbound", level, any_order=True)
        return [replace(file, shards=shards)]
