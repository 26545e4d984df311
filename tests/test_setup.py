import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_lock_meets_every_requirement_and_names_no_address():
    text = (ROOT / "requirements.lock").read_text()
    assert "://" not in text
    locked = {}
    for pin in map(Requirement, text.splitlines()):
        if not pin.marker or pin.marker.evaluate():
            locked[canonicalize_name(pin.name)] = next(iter(pin.specifier)).version
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = [*project["dependencies"], "crawl-assets[dev]"]
    for need in map(Requirement, needs):
        if need.name == project["name"]:
            needs += [
                text for name in need.extras for text in project["optional-dependencies"][name]
            ]
        elif not need.marker or need.marker.evaluate():
            version = locked.get(canonicalize_name(need.name))
            assert version and version in need.specifier, f"{need} is not locked: run make lock"
