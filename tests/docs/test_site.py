import json
import subprocess

import pytest

from tests.support.manual import GUIDES, REFERENCE, ROOT
from tests.support.needs import service_program


@pytest.mark.services
def test_the_site_builds_strictly_and_its_search_has_every_page(tmp_path):
    mkdocs = service_program("mkdocs", "mkdocs")
    subprocess.run([mkdocs, "build", "--strict", "--site-dir", tmp_path], cwd=ROOT, check=True)
    entries = json.loads((tmp_path / "search/search_index.json").read_text())["docs"]
    assert {entry["location"].partition("#")[0] for entry in entries} == {
        str(page.relative_to(ROOT / "docs").with_suffix(".html")) for page in (*GUIDES, *REFERENCE)
    }
    assert any("fetch.delay" in entry["text"] for entry in entries)
    assert not (tmp_path / "generate").exists()
