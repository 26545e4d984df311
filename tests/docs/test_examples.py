"""Every job in the manual and in examples/ validates, and every query runs."""

import re
from contextlib import closing

import pytest

from crawl_assets.jobs import graph
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.views import open_tables
from tests.support.crawler import Crawler
from tests.support.manual import PAGES, ROOT, blocks, name_of
from tests.support.reading import ARTICLE, PRODUCT
from tests.support.server import Site

# What a fragment needs around it to be a job.
AROUND = {
    "docs/exports.md": "documents: true\nitems: {product: {template: product}}\n",
    "docs/backends.md": "items: {article: {template: article}}\n",
}
# Jobs that name the example plugin. tests/plugins/test_example.py installs it and runs them.
PLUGIN_JOB, PLUGIN_HOOK = ROOT / "examples/plugin/job.yaml", "    - sign: {key: !secret example}\n"


def examples(*kinds):
    return [
        pytest.param(page, text, id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, (_, text) in enumerate(blocks(page, *kinds))
        if not text.startswith(("ops:", "type:"))  # a Dagster run's config, or a component
    ]


@pytest.mark.parametrize(("page", "text"), examples("yaml"))
def test_a_job_in_the_manual_validates(page, text, tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "require_ner", lambda: None)  # `make setup` leaves that extra out
    (tmp_path / "cookies.txt").write_text("forum.example.com\tFALSE\t/\tFALSE\t0\tid\t1\n")
    (tmp_path / "steps.py").write_text("".join(code for _, code in blocks(page, "python")))
    if PLUGIN_HOOK in text:
        assert PLUGIN_HOOK in PLUGIN_JOB.read_text()
        text = text.replace(PLUGIN_HOOK, "")
    if not re.search(r"(?m)^name:", text):
        text = f"name: example\n{AROUND.get(name_of(page), '')}{text}"
    (tmp_path / "job.yaml").write_text(text)
    load_job(tmp_path / "job.yaml")


@pytest.mark.parametrize(
    "path", sorted({*(ROOT / "examples").glob("*/*.yaml")} - {PLUGIN_JOB}), ids=name_of
)
def test_an_example_job_validates(path):
    assert load_job(path).start


def queries():
    quoted = r"""(?:crawl sql|--query|\.sql\() ?(?:"(.*?)"|'(.*?)')"""
    for page in PAGES:
        found = [text for _, text in blocks(page, "sql")]
        found += ["".join(groups) for groups in re.findall(quoted, page.read_text())]
        for number, query in enumerate(found):
            yield pytest.param(query, id=f"{name_of(page)}-{number}")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A home with the two jobs that the manual's queries name."""
    news = {"article": {"template": "article"}}
    shop = {"product": {"template": "product", "fields": {"stock": {"type": "integer"}}}}
    with (
        pytest.MonkeyPatch.context() as patch,
        Site({"/story": ARTICLE, "/kettle": PRODUCT}) as site,
        closing(Crawler(tmp_path_factory.mktemp("manual"))) as crawler,
    ):
        for name in ("CRAWL_LEDGER_URL", "CRAWL_LAKE_URL"):
            patch.delenv(name, raising=False)
        keys = {"fetch": {"proxy": "none"}, "search": True, "graph": True}
        crawler.run(site.url("/story"), name="news", items=news, **keys)
        crawler.run(site.url("/kettle"), name="shop", items=shop, **keys)
        with open_home(crawler.home) as home, open_tables(home) as db:
            yield db


@pytest.mark.parametrize("query", list(queries()))
def test_a_query_in_the_manual_runs(query, tables):
    tables.execute(query, [0] * query.count("?")).fetchall()
