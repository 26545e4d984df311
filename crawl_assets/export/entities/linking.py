"""Recognising names in text, and linking each to the name that it stands for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from more_itertools import chunked

from crawl_assets.export.entities.gazetteer import Gazetteer
from crawl_assets.export.entities.names import PERSON, Name, Span, folded, name_of
from crawl_assets.export.entities.ner import Model
from crawl_assets.export.entities.staging import TEXTS, Staging
from crawl_assets.jobs.graph import PAGE_KIND, model_source
from crawl_assets.store.tables.assertions import NAMED
from crawl_assets.store.tables.identity import MAKES_KNOWN

MAX_TEXT_CHARS = 1_000_000
# So that one page costs a model about a minute at most.
MAX_MODEL_CHARS = 100_000
BATCH_TEXTS = 32
Link = tuple[Span, Name, str]  # and what found it


def link(text: str, known: Mapping[Span, Name], guessed: Sequence[Span]) -> list[Link]:
    """Where spans overlap the longer wins, and a known name wins a tie."""
    links: list[Link] = [(span, name, "known") for span, name in known.items()]
    for span in guessed:
        if span.end - span.start > 1 and (name := name_of(span.kind, text[span.start : span.end])):
            links.append((span, name, "model"))
    taken, kept = bytearray(len(text)), []
    for one in sorted(links, key=lambda one: one[0].start - one[0].end):
        start, end, _ = one[0]
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            kept.append(one)
    return list(_with_full_names(sorted(kept)))


def _with_full_names(links: list[Link]) -> Iterator[Link]:
    """A bare `Doe` stands for the text's one person of that surname, if there is just one."""
    by_surname: dict[str, dict[str, Name]] = defaultdict(dict)
    for _, name, _ in links:
        if name.kind == PERSON and " " in name.text:
            by_surname[folded(name.text).rpartition(" ")[2]].setdefault(name.id, name)
    for span, name, found_by in links:
        is_guess = found_by == "model" and name.kind == PERSON
        fitting = list(by_surname.get(folded(name.text), {}).values()) if is_guess else []
        yield span, fitting[0] if len(fitting) == 1 else name, found_by


def note_names_in_texts(notes: Staging, model_name: str | None) -> None:
    context, source = notes.context, notes.source(TEXTS)
    if not context.store.db.execute(f"SELECT 1 FROM {source} LIMIT 1").fetchall():
        return
    of_every_job = f"""
        SELECT DISTINCT name_id, kind, name FROM {notes.with_stored(NAMED)}
        WHERE kind != '{PAGE_KIND}' AND {MAKES_KNOWN}"""
    known = Gazetteer(map(Name._make, notes.read(of_every_job, 10_000)))
    model = Model(model_source(model_name, context.job.path("."))) if model_name else None
    most = MAX_MODEL_CHARS if model else MAX_TEXT_CHARS
    for batch in chunked(notes.read(f"FROM {source}", BATCH_TEXTS), BATCH_TEXTS):
        texts = [text[:most] for *_, text in batch]
        guesses = model.find(texts, context.journal.progress.check) if model else [[]] * len(texts)
        for (url, item, field, text), guessed in zip(batch, guesses, strict=True):
            notes.left_out["texts_cut_short"] += len(text) > most
            by_model = set(guessed)
            for span, name, found_by in link(text, known.find(text[:MAX_TEXT_CHARS]), guessed):
                notes.mention(
                    url,
                    name,
                    field,
                    found_by,
                    item=item,
                    surface=text[span.start : span.end],
                    position=span.start,
                    is_borrowed=span not in by_model,
                )
