import json
import shlex
from pathlib import Path

import pytest

from tests.export.search.pages import article, filler

EXAMPLE = Path(__file__).parents[3] / "examples/docs-search"


@pytest.mark.slow
def test_the_examples_commands_make_a_corpus_and_search_it(crawler, serve):
    site = serve(
        {
            "/": article("Manual", filler(0), "/backup.html", "/users.html", "/genindex.html"),
            "/backup.html": article("Backups", f"Restoring a <b>backup</b>. {filler(1)}", "/"),
            "/users.html": article("Users", f"Who may read a backup. {filler(2)}", "/"),
            "/genindex.html": article("Index", "restore backup"),
        }
    )
    job = crawler.folder / "examples/docs-search/job.yaml"
    job.parent.mkdir(parents=True)
    job.write_text((EXAMPLE / "job.yaml").read_text().replace("http://127.0.0.1:8000", site.origin))
    lines = (EXAMPLE / "README.md").read_text().splitlines()
    _, listed, as_json, ranked = (
        crawler.cli(*shlex.split(line)[1:]).stdout for line in lines if line.startswith(".venv")
    )
    assert listed.split()[:2] == ["1.", "Backups"]
    paths = [result["url"].removeprefix(site.origin) for result in json.loads(as_json)]
    assert paths == ["/backup.html", "/users.html"]
    assert ranked.splitlines()[2].split()[0] == site.url()
    corpus = [path.read_text() for path in (job.parent / "out/corpus").rglob("*.md")]
    assert len(corpus) == 3 and any("Restoring a **backup**." in text for text in corpus)
