"""The default index: tantivy, in a folder. Readers take no lock, and a change is one commit."""

import fcntl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from crawl_assets.errors import CrawlError, DiskFullError, for_user
from crawl_assets.export.search.index import (
    FIELD_WEIGHTS,
    NUMBERS,
    SHOWN,
    Clause,
    Entry,
    Index,
    Match,
)

WRITER_BYTES = 128_000_000


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in NUMBERS:
        builder.add_integer_field(name, indexed=name == "entry", fast=True)
    for name in SHOWN:  # bytes can be stored without being indexed
        builder.add_bytes_field(name, stored=True)
    for name in FIELD_WEIGHTS:
        builder.add_text_field(name, tokenizer_name="whitespace")
    builder.add_text_field("of_job", tokenizer_name="raw", index_option="basic")
    return builder.build()


def _document(entry: Entry) -> tantivy.Document:
    document = tantivy.Document()
    for name in NUMBERS:
        document.add_integer(name, getattr(entry, name))
    for name in SHOWN:
        document.add_bytes(name, getattr(entry, name).encode())
    for name in FIELD_WEIGHTS:
        document.add_text(name, getattr(entry, name))
    document.add_text("of_job", entry.job)
    return document


def _of_job(job: str) -> Query:
    return Query.const_score_query(Query.term_query(_schema(), "of_job", job, "basic"), 0)


def _clause(field: str, terms: Sequence[str]) -> Query:
    if len(terms) > 1:
        return Query.phrase_query(_schema(), field, list(terms))
    return Query.term_query(_schema(), field, terms[0], "freq")


class TantivyIndex(Index):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._searcher: tantivy.Searcher | None = None

    @contextmanager
    def _plain_faults(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:  # whatever goes wrong in tantivy
            if isinstance(failure := for_user(error), DiskFullError):
                raise failure from error
            raise CrawlError(
                f"The search index cannot be used: {str(error)[:300]}. "
                f"Delete {self._folder}, and build it again with `crawl reindex`."
            ) from error

    def _open(self, *, create: bool = False) -> tantivy.Index:
        is_empty = not (create or self.exists())
        index = tantivy.Index(_schema(), None if is_empty else str(self._folder))
        index.config_reader("manual")
        return index

    @contextmanager
    def _reading(self) -> Iterator[tantivy.Searcher]:
        with self._plain_faults():
            if self._searcher is None:
                self._searcher = self._open().searcher()
            yield self._searcher

    def exists(self) -> bool:
        return (self._folder / "meta.json").exists()

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        # Tantivy's own lock refuses a second writer, where this one makes it wait.
        with (self._folder / ".turn.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._searcher = None
            yield

    def jobs(self) -> list[str]:
        with self._reading() as searcher:
            counts = searcher.terms_with_prefix("of_job", "")
            return sorted(job for job, _ in counts if searcher.search(_of_job(job), 1).hits)

    def entries(self, job: str) -> Iterable[int]:
        with self._reading() as searcher:
            hits = searcher.search(_of_job(job), max(searcher.num_docs, 1), count=False).hits
            return self._numbers(searcher, "entry", [address for _, address in hits])

    @staticmethod
    def _numbers(searcher: tantivy.Searcher, name: str, at: list[tantivy.DocAddress]) -> list[int]:
        return [int(number or 0) for number in searcher.fast_field_values(name, at)]

    def change(self, added: Iterable[Entry], removed: Sequence[int]) -> None:
        self._searcher = None
        with self._plain_faults():
            writer = self._open(create=True).writer(WRITER_BYTES, 1)
            try:
                for entry in added:
                    writer.add_document(_document(entry))
                if removed:
                    gone = Query.term_set_query(_schema(), "entry", removed)
                    writer.delete_documents_by_query(gone)
                writer.commit()
            except BaseException:
                with suppress(ValueError):
                    writer.rollback()
                raise
            finally:
                writer.wait_merging_threads()

    def matches(self, clauses: Sequence[Clause], job: str | None, limit: int) -> list[Match]:
        query = Query.boolean_query(
            [
                (Occur.Should, Query.boost_query(_clause(field, terms), weight * of_field))
                for terms, weight in clauses
                for field, of_field in FIELD_WEIGHTS.items()
            ]
        )
        if job is not None:
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, _of_job(job))])
        with self._reading() as searcher:
            hits = searcher.search(query, limit, count=False).hits
            addresses = [address for _, address in hits]
            columns = [self._numbers(searcher, name, addresses) for name in NUMBERS]
        return list(map(Match, (score for score, _ in hits), *columns))

    def shown(self, entries: Sequence[int]) -> dict[int, dict[str, str]]:
        found = {}
        with self._reading() as searcher:
            for entry in entries:
                query = Query.term_query(_schema(), "entry", entry, "basic")
                for _, address in searcher.search(query, 1).hits:
                    stored = searcher.doc(address)
                    found[entry] = {name: bytes(stored[name][0]).decode() for name in SHOWN}
        return found
