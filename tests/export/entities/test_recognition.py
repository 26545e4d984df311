import importlib.util

import numpy as np
import pytest

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.entities.gazetteer import Gazetteer
from crawl_assets.export.entities.labels import Scheme, Word
from crawl_assets.export.entities.linking import link
from crawl_assets.export.entities.names import Span, name_of
from crawl_assets.export.entities.ner import Model
from crawl_assets.jobs.load import load_job
from tests.support.graph import crawl_pages, story
from tests.support.needs import missing

MODEL = "dslim/bert-base-NER"
KNOWN = Gazetteer(
    name_of(*typed.split(":"))
    for typed in (
        *("person:Alex Doe", "person:Sean O'Neil", "person:Jordan", "place:Jordan", "place:東京"),
        *("place:York", "place:New York", "organization:New York Times", "organization:adidas"),
        *("organization:Apple", "organization:AT&T", "person:José Ruiz"),
    )
)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("The New York Times left New York for York.", ["New York Times", "New York", "York"]),
        ("An apple, Applebee, APPLE and adidas", ["APPLE", "adidas"]),
        ("Sean O’Neil's AT&T, JOSE\u0301\xa0Ruiz", ["Sean O’Neil", "AT&T", "JOSE\u0301\xa0Ruiz"]),
        ("Jordan spoke to Alex\nDoe and A. Doe", ["A. Doe"]),
        ("私は東京に行く", ["東京"]),
        ("", []),
    ],
)
def test_known_names_are_whole_words(text, found):
    assert [text[start:end] for start, end, _ in KNOWN.find(text)] == found


def test_a_models_spans_are_linked():
    text = "Alex Doe of Apple Bank. Doe met Li, Bo Li and Cy Li."
    guesses = [(0, 8, "place"), (12, 22, "organization"), (24, 27, "person"), (32, 34, "person")]
    guesses += [(36, 41, "person"), (46, 51, "person")]
    links = link(text, KNOWN.find(text), [Span(*guess) for guess in guesses])
    assert [(name.id, by) for _, name, by in links[:4]] == [
        ("person:alex doe", "known"),
        ("organization:apple bank", "model"),
        ("person:alex doe", "model"),
        ("person:li", "model"),
    ]


def test_a_model_without_the_extra_is_refused_before_the_crawl(crawler, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "torch" else find(n))
    with pytest.raises(InputError, match=r"`ner` extra.*pip install .*torch"):
        load_job(crawler.job_file(graph={"model": MODEL}))


@pytest.fixture
def model_folder():
    if not (importlib.util.find_spec("torch") and importlib.util.find_spec("transformers")):
        missing("the ner extra is not installed")
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as error:
        missing(f"{MODEL} cannot be downloaded: {error}")


@pytest.mark.models
def test_a_real_model_finds_new_names(crawler, serve, model_folder, tmp_path, entity):
    text = "It rained all day. " * 70  # longer than the model's window
    text += "Marta Lindqvist joined Siemens in Munich, and Lindqvist has since met Alex Doe."
    page = story("Alex Doe", text=text)
    crawl_pages(crawler, serve, page, graph={"model": model_folder})
    query = "SELECT entity, surface, found_by, position FROM mentions WHERE field = 'text'"
    rows = crawler.sql(f"{query} ORDER BY position")
    assert [row[:3] for row in rows] == [
        ("person:marta lindqvist", "Marta Lindqvist", "model"),
        ("organization:siemens", "Siemens", "model"),
        ("place:munich", "Munich", "model"),
        ("person:marta lindqvist", "Lindqvist", "model"),
        ("person:alex doe", "Alex Doe", "known"),
    ]
    assert all(text.startswith(surface, at) for _, surface, _, at in rows)
    # What the model finds for itself does not depend on the crawl that first made the name known.
    page = story(text=text[text.index("Marta") :])
    crawl_pages(crawler, serve, page, graph={"model": model_folder}, name="other")
    entity("retract", "--job", "test")
    assert [row[0] for row in crawler.sql(f"{query} ORDER BY position")] == [row[0] for row in rows]
    with pytest.raises(CrawlError, match="does not load"):
        Model(str(tmp_path))


def test_labels_are_decoded_as_a_sequence():
    scheme = Scheme(["O", "B-PER", "I-PER", "B-ORG", "I-ORG"])
    chances = [[0, 0.6, 0, 0.4, 0], [0, 0, 0, 0, 1], [0.6, 0, 0, 0, 0.4], [0.3, 0.4, 0, 0.3, 0]]
    words = [Word(3 * at, 3 * at + 2, np.array(own)) for at, own in enumerate(chances)]
    assert scheme.spans("Jo Co to Al", words) == [Span(0, 5, "organization")]
    assert scheme.spans("Jo\nCo", words[:2])[0] == Span(0, 2, "person")
