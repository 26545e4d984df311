"""Pages that MkDocs and Sphinx built, converted back and compared with their sources."""

import re
import subprocess
import textwrap
from pathlib import Path

import pytest

from crawl_assets.extract.documents import read_document
from crawl_assets.extract.page import Page
from tests.support.needs import missing, service_program

pytestmark = [pytest.mark.slow, pytest.mark.services]
MANUAL = Path("/usr/share/doc/python3.11/html")
SETTINGS = """\
site_name: Sluice
theme: {name: material, font: false, features: [content.code.copy]}
plugins: []
markdown_extensions: [
  admonition, def_list, pymdownx.details, pymdownx.superfences, toc: {permalink: true},
  pymdownx.tabbed: {alternate_style: true}, pymdownx.tasklist: {custom_checkbox: true},
  pymdownx.arithmatex: {generic: true}, pymdownx.highlight: {pygments_lang_class: true}]
"""
LOOP = "for gate in gates:\n    gate.close()\n```"
# Each part of the source, and what it comes back as where CommonMark has no such form.
PARTS = [
    ("# Gates", None),
    ("A *gate* holds **water** at $h_1 * 2$, as `level()` tells.", None),
    ("## Comments", None),
    (f"```python\n{LOOP}", None),
    (f'```python title="a.py" linenums="9"\n{LOOP}', f"a.py\n\n```python\n{LOOP}"),
    ('=== "Linux"\n\n    Use apt.', "**Linux**\n\nUse apt."),
    ('=== "Windows"\n\n    Use winget.', "**Windows**\n\nUse winget."),
    ('!!! danger "Flood"\n\n    Stand back.', "> **Flood**\n>\n> Stand back."),
    ("It holds 2<sup>31</sup> litres.", "It holds 2³¹ litres."),
    ('??? note "Why"\n\n    Tides.', "> **Why**\n>\n> Tides."),
    ("| Gate | Width |\n| --- | --- |\n| `upper` | 4 m |", None),
    ("- [x] oiled\n- [ ] painted", None),
    ("Weir\n:   A low dam.", "**Weir**\n\n: A low dam."),
]


def convert(path):
    return read_document(Page("https://a.example/", path.read_bytes()))


def test_mkdocs(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text("\n\n".join(source for source, _ in PARTS))
    (tmp_path / "mkdocs.yml").write_text(SETTINGS)
    subprocess.run([service_program("mkdocs", "mkdocs"), "build", "-q"], cwd=tmp_path, check=True)
    markdown = convert(tmp_path / "site/index.html").document["markdown"]
    assert markdown == "\n\n".join(back or source for source, back in PARTS)


@pytest.mark.parametrize(
    "name", ["tutorial/controlflow", "library/itertools", "library/struct", "howto/sorting"]
)
def test_sphinx(name):
    if not MANUAL.exists():
        missing("python3.11-doc is not installed")
    source = (MANUAL / f"_sources/{name}.rst.txt").read_text()
    document, chunks, *_ = convert(MANUAL / f"{name}.html")
    fenced = re.findall(r"(?ms)^([ >]*)```\w*\n(.*?)\n\1```$", document["markdown"])
    blocks = {
        re.sub(f"(?m)^{indent.rstrip()} {{0,{len(indent) - len(indent.rstrip())}}}", "", code)
        for indent, code in fenced
    }
    literals = re.findall(r"(?m)^( *)(?!\.\.)\S.*::\n\n((?:\1 +\S.*\n+)+)", source)
    assert literals
    for _, literal in literals:
        first = textwrap.dedent(literal.partition("\n\n")[0]).rstrip()
        assert "doctest" in first or any(first in block for block in blocks), first
    for title in re.findall(r"(?m)^([\w ]+)\n[-=^*]{4,}$", source):
        assert any(title in chunk["heading"] for chunk in chunks)
    anchors = {(chunk["anchor"] or "").rpartition(".")[2] for chunk in chunks}
    assert set(re.findall(r"(?m)^\.\. function:: (\w+)", source)) <= anchors
