"""Follows each guide in an empty folder, against the bundled site, and compares what is printed."""

import io
import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from typer.testing import CliRunner

from crawl_assets.app.cli.main import app
from crawl_assets.jobs.exports import EXPORTERS
from crawl_assets.jobs.plugins import TRANSFORMS
from examples.demo.run import JOB_PORT, serve
from tests.support.crawler import unrecorded
from tests.support.manual import GUIDES, README, ROOT, blocks
from tests.support.reading import read

FOLLOWED = [page for page in GUIDES if page.stem not in ("index", "contributing")]
# These go on in the quick start's folder. The last moves its home.
NAMES = ("architecture", "performance", "fetching", "extracting", "data", "operating", "scaling")
SEQUELS = [ROOT / f"docs/{name}.md" for name in NAMES]


def plain(text):
    """Without what differs between runs: a crawl's time, and the widths of columns."""
    text = re.sub(r"\d{8}T\d{6}Z", "TIME", text)
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip(" -"))


def shows(output, expected):
    """`…` stands for anything."""
    pattern = ".*".join(map(re.escape, re.split("…\n?", plain(expected))))
    return re.fullmatch(pattern, plain(output), re.DOTALL) is not None


def test_an_output_must_match_in_all_but_its_gaps():
    assert shows("a  1\nb\nc 2\n", "a 1\n…\nc …")
    assert not shows("a 1\nb\nc 2\n", "a 2\n…")
    assert not shows("a 1\nb\n", "a 1")


class Reader:
    """Runs `crawl` and `python` in this process, since start-up would be most of their cost."""

    def __init__(self, port, monkeypatch):
        self.port, self.monkeypatch = port, monkeypatch

    def follow(self, page):
        for language, file, text in blocks(page):
            text = text.replace(f":{JOB_PORT}/", f":{self.port}/")
            if file:
                Path(file).write_text(text)
            elif language == "sql":
                self.run(shlex.join(["crawl", "sql", text]))
            elif language == "console":
                for line, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
                    output = self.run(line)
                    assert shows(output, expected), f"$ {line}\n{output}"

    def run(self, line):
        match shlex.split(line.replace("$PWD", os.getcwd())):
            case ["export", *settings]:
                for setting in settings:
                    self.monkeypatch.setenv(*setting.split("=", 1))
                return ""
            case ["crawl", *arguments]:
                done = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert done.exit_code == 0, f"$ {line}\n{done.output}"
                return done.stdout
            case ["python", script]:
                with redirect_stdout(io.StringIO()) as output:
                    runpy.run_path(script, run_name="__main__")
                return output.getvalue()
        return subprocess.check_output(line, shell=True, text=True)


def after_quickstart(reader):
    """The README does the same with a site on the web."""
    (query,) = re.findall(r"(?m)^crawl sql .*", README.read_text())
    assert "Storm kettle" in reader.run(query)
    assert "Storm kettle" in Path("out/shop.csv").read_text()
    for page in SEQUELS:
        reader.follow(page)


def after_dagster(reader):
    import dagster as dg

    import crawl_assets

    assert [block.text for block in blocks(README, "python")] == [Path("nightly.py").read_text()]
    nightly = sys.modules["nightly"]
    dg.Definitions.validate_loadable(nightly.defs)
    graph = nightly.defs.resolve_asset_graph()
    (parent,) = graph.get(nightly.cheapest.key).parent_keys
    assert (parent.path, graph.get(parent).is_materializable) == (["shop", "product"], True)

    runpy.run_path("test_nightly.py")["test_cheapest"](Path("test-home").absolute())
    del sys.modules["nightly"]

    crawl = crawl_assets.open_crawl()
    page_count = runpy.run_path("per_crawl.py")["page_count"]
    assert page_count(dg.build_asset_context(partition_key=crawl.name)) >= 8


def after_extending(reader):
    reader.monkeypatch.setitem(EXPORTERS.built_in, "lines", "my_exporter:Lines")
    reader.run("crawl export shop --format lines --columns sku,name --option column=1 --to names")
    assert "Storm kettle" in Path("names").read_text().splitlines()

    reader.monkeypatch.setitem(TRANSFORMS.built_in, "slug", "my_transform:Slug")
    field = {"css": "h1", "transform": [{"slug": {"separator": "_"}}]}
    reading = read("<h1>Red Kettle</h1>", items={"page": {"fields": {"slug": field}}})
    assert reading.records[0][1]["slug"] == "red_kettle"


AFTER = {"quickstart": after_quickstart, "dagster": after_dagster, "extending": after_extending}


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted({*FOLLOWED} - {*SEQUELS}), ids=lambda page: page.stem)
def test_a_guide_prints_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("CRAWL_HOME")
    with serve(0) as server, unrecorded():
        try:
            reader = Reader(server.server_port, monkeypatch)
            reader.follow(page)
            if after := AFTER.get(page.stem):
                after(reader)
        finally:
            server.shutdown()


def test_every_guide_has_commands_and_all_of_its_python_is_run():
    tests = "".join(path.read_text() for path in (ROOT / "tests/docs").glob("*.py"))
    assert all(blocks(page, "console") for page in FOLLOWED)
    for page in GUIDES:
        for _, file, _ in blocks(page, "python"):
            uses = (f"$ python {file}\n", f'"{file}:')
            assert file, f"a block in {page.name} needs a title"
            is_in_a_test = re.search(rf'"{Path(file).stem}(\.py"|:)', tests)
            assert is_in_a_test or any(use in page.read_text() for use in uses), file
