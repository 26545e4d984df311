"""What the contracts in pyproject.toml cannot say about imports."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest

from tests.support.manual import ROOT

PACKAGE = ROOT / "crawl_assets"


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("crawl_assets", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    TopologicalSorter(imports).prepare()  # raises with the circle


def test_dagsters_private_modules_are_imported_in_one_folder():
    private = re.compile(r"^\s*(from|import) dagster\w*(\.\w+)*\._", re.MULTILINE)
    users = {path.parent for path in PACKAGE.rglob("*.py") if private.search(path.read_text())}
    assert users == {PACKAGE / "defs/instance"}


@pytest.mark.slow
def test_extraction_processes_load_no_database():
    code = "import sys, crawl_assets.extract.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert "pyarrow" in loaded and {"duckdb", "sqlalchemy", "dagster"}.isdisjoint(loaded)
