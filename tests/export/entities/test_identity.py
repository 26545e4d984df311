import random

import duckdb
import networkx as nx
import pyarrow as pa
import pytest

from crawl_assets.export.entities.names import identifier_of, name_of, short_forms
from crawl_assets.store.ledger.entities import Decision
from crawl_assets.store.tables.identity import with_identity


def resolved(texts, same_as=(), decided=()):
    """The groups of people's names, by the SQL that the tables use."""
    names = {text: name_of("person", text) for text in texts}
    schema = {"name_id": pa.string(), "is_short": pa.bool_(), "forms": pa.list_(pa.string())}
    rows = [dict(zip(schema, (n.id, *short_forms(n)), strict=True)) for n in names.values()]
    links = [("", ""), *((names[text].id, identifier) for text, identifier in same_as)]
    decisions = [
        Decision(at, 0, action, {"names": [names[text].id for text in about]}, "", None)
        for at, (action, *about) in enumerate(decided, 1)
    ]
    with duckdb.connect() as db:
        db.register("n", pa.Table.from_pylist(rows, pa.schema(schema)))
        db.register("i", pa.table(list(zip(*links, strict=True)), ["name_id", "identifier"]))
        sources = (
            "(SELECT *, 0 AS since, 'field' AS found_by, name_id AS name FROM n)",
            "(SELECT *, 'person' AS kind, NULL::TEXT AS elder, 0 AS elder_since FROM i)",
        )
        query = f"{with_identity(*sources, decisions)} SELECT name_id, entity FROM _identity"
        entity = dict(db.execute(query).fetchall())
    found = {}
    for text, name in names.items():
        found.setdefault(entity[name.id], []).append(text)
    return sorted(map(sorted, found.values()))


@pytest.mark.parametrize(
    "expected",
    [
        [["Ann Straße", "ANN STRASSE", " ann\u2003stra\xadße ", "Ａｎｎ Strasse"]],
        [["José Li"], ["Jose Li"]],
        [["Jo Ann"], ["Joann"]],
        [["Alex Doe", "A. Doe", "A.Doe", "A Doe"], ["Bo Doe"], ["Doe"], ["Al Doerr"]],
        [["Alex Doe"], ["Ada Doe"], ["A. Doe"]],
        [["Alex Bo Doe", "A.B. Doe", "A. Bo Doe"], ["Ada Doe"], ["A. Doe"], ["A. C. Doe"]],
        [["Émile van Dijk", "É. van Dijk"], ["E. van Dijk"]],
    ],
)
def test_names_join_by_rule_alone(expected):
    assert resolved([name for group in expected for name in group]) == sorted(map(sorted, expected))


def test_initials_count_entities_and_never_bridge_two():
    names = ["A. Doe", "Alex Doe", "Alexander Doe"]
    assert resolved(names, [("Alex Doe", "x"), ("Alexander Doe", "x")]) == [names]
    names = ["A. Doe", "Lex Roe", "Alex Doe"]
    assert resolved(names, [("A. Doe", "x"), ("Lex Roe", "x")]) == [names[:2], names[2:]]


def test_the_later_decision_holds():
    merges = [("merge", "Al", "Bo"), ("merge", "Al", "Cy")]
    names = ["Al", "Bo", "Cy"]
    assert resolved(names, decided=[*merges, ("split", "Al")]) == [["Al"], ["Bo", "Cy"]]
    assert resolved(names, decided=[("split", "Al"), *merges]) == [names]


@pytest.mark.parametrize("seed", range(5))
def test_shared_identifiers_give_the_components_that_networkx_does(seed):
    chance = random.Random(seed)
    names = [f"N{at}" for at in chance.sample(range(2000), 2000)]
    edges = [chance.sample(names, 2) for _ in range(300 * seed)] or list(nx.utils.pairwise(names))
    graph = nx.Graph(edges)
    graph.add_nodes_from(names)
    same_as = [(name, str(at)) for at, pair in enumerate(edges) for name in pair]
    assert resolved(names, same_as) == sorted(map(sorted, nx.connected_components(graph)))


def test_identifiers():
    assert identifier_of("HTTP://www.W.example/Jos%C3%A9/") == identifier_of(
        "https://w.example/José"
    )
    assert identifier_of("https://w.example/Q1") != identifier_of("https://w.example/q1")
    for junk in ("", "#", "n/a", "/about", "https://", "https://www.facebook.com/"):
        assert identifier_of(junk) is None


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [
        ("facebook.com/dailypost", [["Alex Doe"], ["Bo Ray"]]),
        ("post.example", [["Alex Doe"], ["Bo Ray"]]),
        ("post.example/about-us", [["Alex Doe"], ["Bo Ray"]]),
        ("post.example/newsroom", [["Alex Doe"], ["Bo Ray"], ["Cy Li"]]),
        ("x.com/bobli", [["Bob Li", "Robert Li"]]),
        ("wikidata.org/wiki/Q7245", [["Mark Twain", "Samuel Clemens"]]),
    ],
)
def test_an_identifier_joins_only_if_it_names_one_thing(identifier, expected):
    names = [name for group in expected for name in group]
    assert resolved(names, [(name, identifier) for name in names]) == expected


def test_names_that_a_registry_tells_apart_are_not_joined():
    codes = [("Alex Doe", "wikidata.org/wiki/Q1"), ("A. Doe", "wikidata.org/entity/Q2")]
    shared = [(name, "doe.example/people/1") for name, _ in codes]
    assert resolved(["Alex Doe", "A. Doe"], codes + shared) == [["A. Doe"], ["Alex Doe"]]
