"""What an extraction process gives back for a batch of pages."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa


@dataclass
class Extracted:
    tables: dict[str, pa.Table] = field(default_factory=dict)  # by the kind of file
    counts: Counter[str] = field(default_factory=Counter)

    def __reduce__(self) -> tuple[Any, ...]:
        """Arrow's stream format takes a quarter of the time of pickling each column."""
        return _from_streams, ({kind: _stream(t) for kind, t in self.tables.items()}, self.counts)


def _stream(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _from_streams(streams: dict[str, pa.Buffer], counts: Counter[str]) -> Extracted:
    tables = {kind: pa.ipc.open_stream(stream).read_all() for kind, stream in streams.items()}
    return Extracted(tables, counts)
