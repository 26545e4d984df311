from networkx.algorithms.link_analysis.pagerank_alg import _pagerank_python


def networkx_ranks(graph):
    """What `networkx.pagerank` gives, by the one of its methods that needs no SciPy."""
    return _pagerank_python(graph, alpha=0.85, tol=1e-13, max_iter=1000)
