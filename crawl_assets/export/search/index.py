"""What an index must do. It stores entries and scores terms, and the rest is shared."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

MAX_RESULTS = 100
# Each clause of a query is looked for in both fields of terms, with these weights.
FIELD_WEIGHTS = {"title_terms": 1.0, "text_terms": 1.0}
NUMBERS = ("entry", "page", "simhash", "standing", "url_length")
SHOWN = ("url", "title", "text", "job")


class Entry(NamedTuple):
    """One version of one job's page. The numbers are signed, and take 64 bits."""

    entry: int  # a hash of all the rest, so an entry never changes: it is replaced
    page: int  # a hash of the URL
    simhash: int
    standing: int  # its link rank, in steps
    url_length: int
    url: str
    title: str
    text: str
    job: str
    title_terms: str  # with a space between each two
    text_terms: str


class Match(NamedTuple):
    bm25: float
    entry: int
    page: int
    simhash: int
    standing: int
    url_length: int


class Clause(NamedTuple):
    terms: tuple[str, ...]  # several must stand together, in this order
    weight: float


class Index(ABC):
    """One that has never been written reads as empty. A fault is raised as a CrawlError."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """Hold it from reading a job's entries until they have been changed."""

    def claim(self, home: str) -> None:  # noqa: B027
        """Before a change. One that other homes can reach refuses all but its own."""

    @abstractmethod
    def jobs(self) -> list[str]: ...

    @abstractmethod
    def entries(self, job: str) -> Iterable[int]: ...

    @abstractmethod
    def change(self, added: Iterable[Entry], removed: Sequence[int]) -> None:
        """When it returns, the change is durable and every new reader sees it."""

    @abstractmethod
    def matches(self, clauses: Sequence[Clause], job: str | None, limit: int) -> list[Match]:
        """The entries that match any clause, by their summed BM25, best first."""

    @abstractmethod
    def shown(self, entries: Sequence[int]) -> dict[int, dict[str, str]]:
        """The SHOWN fields of those that are still there."""

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""
