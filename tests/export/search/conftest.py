import pytest

from tests.support.services import use


@pytest.fixture(params=["tantivy", pytest.param("opensearch", marks=pytest.mark.services)])
def backend(request, crawler, monkeypatch):
    """Each test that asks for it is part of the contract that both indexes keep."""
    if request.param == "opensearch":
        from tests.export.search.opensearch import opensearch

        use(monkeypatch, opensearch().fresh(), crawler)
    return request.param
