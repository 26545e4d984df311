"""What a crawl's records say: entity fields, declared relations, and text to be searched."""

from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

from crawl_assets.export.entities.names import Name, name_of, page_name
from crawl_assets.export.entities.staging import Staging
from crawl_assets.jobs.fields import ItemField, fields_of_type
from crawl_assets.jobs.graph import PAGE_END, Graph, Relation
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import record_columns, record_fields
from crawl_assets.store.tables.records import record_table
from crawl_assets.store.warehouse import identifier

USUAL_TEXT_FIELDS = ("text", "body")
# Two lists in one relation multiply.
MAX_PAIRS = 10_000
Path = tuple[str, ...]


def text_fields(job: Job, item: str) -> list[str]:
    chosen = (job.graph or Graph()).text
    known = fields_of_type("text", record_fields(job, item))
    return [path for path in (USUAL_TEXT_FIELDS if chosen is None else chosen) if path in known]


def _steps(path: str, fields: Mapping[str, ItemField]) -> Path:
    """Looked up, since a field's own name may hold a dot."""
    for name, field in fields.items():
        inner = path.removeprefix(f"{name}.")
        if inner != path and (rest := _steps(inner, field.fields)):
            return name, *rest
    return (path,) if path in fields else ()


def _values(value: Any, path: Path) -> Iterator[Any]:
    if isinstance(value, list):
        for one in value:
            yield from _values(one, path)
    elif value is not None:
        yield from _values(value.get(path[0]), path[1:]) if path else [value]


class _ItemReader:
    def __init__(self, notes: Staging, item: str) -> None:
        job = notes.context.job
        fields = record_fields(job, item)
        self._notes, self._item, self._relations = notes, item, job.items[item].relations
        self._kinds = {path: f.entity or "" for path, f in fields_of_type("entity", fields).items()}
        self._texts = text_fields(job, item)
        self._paths = {path: _steps(path, fields) for path in (*self._kinds, *self._texts)}
        self.columns = sorted({steps[0] for steps in self._paths.values()})

    def read(self, url: str, record: dict[str, Any]) -> None:
        notes, item = self._notes, self._item
        for path, kind in self._kinds.items():
            for text in _values(record, self._paths[path]):
                if name := notes.name(kind, text):
                    notes.mention(url, name, path, "field", item=item, surface=text)
        for path in self._texts:
            if text := "\n".join(_values(record, self._paths[path])):
                notes.text(url, item, path, text)
        for relation in self._relations:
            pairs = self._pairs(url, record, relation)
            for subject, to in islice(pairs, MAX_PAIRS):
                notes.relation(url, subject, relation.predicate, to, "field")
                if PAGE_END in (relation.subject, relation.object):
                    notes.mention(url, page_name(url), PAGE_END, "field", item=item)
            notes.left_out["relations_cut_short"] += next(pairs, None) is not None

    def _pairs(
        self, url: str, record: dict[str, Any], relation: Relation
    ) -> Iterator[tuple[Name, Name]]:
        """Two fields of one struct are paired within each of its entries, not across them."""
        ends = relation.subject, relation.object
        first, second = (self._paths.get(end, ())[:-1] for end in ends)
        shared = next(first[:n] for n in range(len(first), -1, -1) if first[:n] == second[:n])

        def names(part: Any, end: str) -> list[Name]:
            if end == PAGE_END:
                return [page_name(url)]
            texts = _values(part, self._paths[end][len(shared) :])
            return list(filter(None, (name_of(self._kinds[end], text) for text in texts)))

        for part in _values(record, shared):
            for subject, to in product(names(part, ends[0]), names(part, ends[1])):
                if subject.id != to.id:
                    yield subject, to


def note_records(notes: Staging) -> None:
    job, store = notes.context.job, notes.context.store
    for item in job.items:
        reader, types = _ItemReader(notes, item), record_columns(job, item)
        if not reader.columns:
            continue
        # Records that an earlier version of the job made may have had other types.
        casts = ", ".join(f"TRY_CAST({identifier(n)} AS {types[n]})" for n in reader.columns)
        query = f"SELECT url, {casts} FROM {store.source(record_table(item, types))}"
        for url, *values in notes.read(query):
            reader.read(url, dict(zip(reader.columns, values, strict=True)))
