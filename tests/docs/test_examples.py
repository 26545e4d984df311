"""Every job in the manual and in examples/ validates, and every query in examples/ runs."""

import re

import pytest

from crawl_assets.jobs.load import load_job
from tests.support.manual import EXAMPLES, ROOT, WRITTEN, blocks, name_of

# It names the example plugin. tests/plugins/test_example.py installs that and runs it.
PLUGIN_JOB = ROOT / "examples/plugin/job.yaml"
JOBS = [
    pytest.param(block.text, id=f"{name_of(page)}-{number}")
    for page in WRITTEN
    for number, block in enumerate(blocks(page, "yaml"))
    if not block.text.startswith(("ops:", "type:"))  # a Dagster run's config, or a component
]


@pytest.mark.parametrize("text", JOBS)
def test_a_job_in_the_manual_validates(text, tmp_path):
    (tmp_path / "cookies.txt").write_text("forum.example.com\tFALSE\t/\tFALSE\t0\tid\t1\n")
    for name in ("me.pem", "me.key"):
        (tmp_path / name).touch()
    (tmp_path / "job.yaml").write_text(text if text.startswith("name:") else f"name: a\n{text}")
    load_job(tmp_path / "job.yaml")


@pytest.mark.parametrize(
    "path", sorted({*(ROOT / "examples").glob("*/*.yaml")} - {PLUGIN_JOB}), ids=name_of
)
def test_an_example_job_validates(path):
    assert load_job(path).start


def test_the_queries_in_examples_and_help_run(crawler):
    pages = [*EXAMPLES, ROOT / "docs/reference/commands.md"]
    queries = re.findall(r'(?:crawl sql|--query) "(.*?)"', "".join(p.read_text() for p in pages))
    assert queries
    for query in queries:
        crawler.sql(query)
