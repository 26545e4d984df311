"""What a hook is handed, and what it may raise."""

from collections.abc import Callable, Iterable, Iterator, MutableMapping
from dataclasses import dataclass


class Skip(Exception):
    """The request is not sent. Its URL is skipped as `hook_skipped`, with this message."""


class Fail(Exception):
    """The answer is no result. Its URL fails as `hook`, with this message."""


class Retry(Exception):
    """The answer is no result, and the URL is tried again within the job's `retries`."""


class Headers(MutableMapping[str, str]):
    """Names ignore letter case. Of a repeated header, the first value is given."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self.pairs = list(pairs)

    def __getitem__(self, name: str) -> str:
        for known, value in self.pairs:
            if known.lower() == name.lower():
                return value
        raise KeyError(name)

    def __setitem__(self, name: str, value: str) -> None:
        self.pop(name, None)
        self.pairs.append((name, value))

    def __delitem__(self, name: str) -> None:
        self[name]
        self.pairs = [pair for pair in self.pairs if pair[0].lower() != name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name.lower() for name, _ in self.pairs))

    def __len__(self) -> int:
        return len({name.lower() for name, _ in self.pairs})


@dataclass(frozen=True)
class Request:
    """Only the headers can change, so what was judged is what is sent."""

    url: str
    method: str
    body: bytes
    headers: Headers


class Response:
    __slots__ = ("_body", "_decode", "_status", "headers", "is_rewritten")

    def __init__(self, status: int, headers: Headers, decode: Callable[[], bytes]) -> None:
        self._status, self._decode = status, decode
        self._body: bytes | None = None
        self.headers = headers
        self.is_rewritten = False

    @property
    def status(self) -> int:
        return self._status

    @property
    def body(self) -> bytes:
        """With its content coding undone."""
        if self._body is None:
            self._body = self._decode()
        return self._body

    @body.setter
    def body(self, body: bytes) -> None:
        if not isinstance(body, bytes):
            raise TypeError(f"a body is bytes, not {type(body).__name__}")
        self.is_rewritten |= body != self.body
        self._body = body
