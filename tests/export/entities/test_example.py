import shlex
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

from tests.support.graph import groups

EXAMPLE = Path(__file__).parents[3] / "examples/news-graph/run.py"


@pytest.mark.slow
def test_the_news_example_runs_from_start_to_finish(crawler):
    done = subprocess.run(
        [sys.executable, EXAMPLE], env=crawler.env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "Acme (organization:acme)" in done.stdout
    names = groups(crawler)
    assert names["organization:acme"] == {"Acme", "Acme Shipyards"}
    assert names["person:alex doe"] == {"Alex Doe", "A. Doe"}
    assert names["place:port sample"] == {"Port Sample", "PORT SAMPLE"}
    query = "SELECT found_by FROM mentions WHERE job = 'courier' AND entity = 'person:sam poe'"
    assert crawler.sql(query) == [("known",)]
    graph = nx.read_graphml(crawler.home / "news-graph/news.graphml")
    assert graph.edges["person:jane roe", "organization:acme"]["pages"] == 2
    assert graph.in_degree("person:alex doe") == 2
    lines = EXAMPLE.with_name("README.md").read_text().splitlines()
    employers, *_ = [
        crawler.cli(*shlex.split(line)[1:]).stdout for line in lines if line.startswith("crawl ")
    ]
    assert "person:jane roe" in employers
    assert groups(crawler) == names | {"person:alex doe": {"Alex Doe"}, "person:a. doe": {"A. Doe"}}
