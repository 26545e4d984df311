"""Follows docs/tutorial.md, step by step, against the bundled site."""

import re
import shlex

import pytest

from examples.demo.run import JOB_PORT, serve
from tests.support.manual import ROOT, blocks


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


@pytest.mark.slow
def test_each_command_prints_what_the_tutorial_shows(crawler):
    commands = []
    with serve(0) as server:
        try:
            for kind, text in blocks(ROOT / "docs/tutorial.md", "yaml", "console"):
                text = text.replace(f":{JOB_PORT}/", f":{server.server_port}/")
                if kind == "yaml":
                    (crawler.folder / "shop.yaml").write_text(text)
                for command, expected in re.findall(r"(?m)^\$ crawl (.*)\n((?:[^$].*\n)*)", text):
                    output = crawler.cli(*shlex.split(command)).stdout
                    assert shows(output, expected), f"crawl {command}\n{output}"
                    commands.append(command.split()[0])
        finally:
            server.shutdown()
    assert {"try", "run", "sql", "explain", "extract", "apply"} <= set(commands)
    assert "stock" in (crawler.folder / "out/products.csv").read_text().splitlines()[0]
