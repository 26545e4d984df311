import networkx as nx
import numpy as np
import pytest

from crawl_assets.export.ranks import pagerank as module
from crawl_assets.export.ranks.pagerank import distinct, pack, pagerank
from tests.export.ranks.peer import networkx_ranks


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_agree_with_networkx(seed, monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 7)  # so that repeats and inlinks span blocks
    chance = np.random.default_rng(seed)
    nodes = int(chance.integers(1, 60))
    sources, destinations = (chance.random((2, chance.integers(0, 300))) ** 2 * nodes).astype(int)
    graph = nx.DiGraph([(a, b) for a, b in zip(sources, destinations, strict=True) if a != b])
    graph.add_nodes_from(range(nodes))
    ranks, inlinks = pagerank(nodes, distinct(pack(sources, destinations)))
    assert dict(enumerate(ranks)) == pytest.approx(networkx_ranks(graph), abs=1e-7)
    assert dict(enumerate(inlinks)) == dict(graph.in_degree)


@pytest.mark.parametrize(("nodes", "expected"), [(0, []), (1, [1]), (4, [0.25] * 4)])
def test_nodes_without_links_rank_alike(nodes, expected):
    assert list(pagerank(nodes, distinct(np.empty(0, np.int64)))[0]) == expected
