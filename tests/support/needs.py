"""Programs that a test needs: a missing one skips the test for a user, and fails it in CI."""

import os
import shutil
from pathlib import Path

import pytest

SERVICES = Path(__file__).parents[2] / ".venv-services"
TIERS = {"services", "browser", "fleet", "models"}
running = []  # the test, while there is one


def require_tier(need):
    """So that `make test` and `make test-slow` need only Python."""
    for test in running:
        marks = {mark.name for mark in test.iter_markers()}
        assert marks & TIERS, f"A test that needs {need} takes one of the marks {sorted(TIERS)}."


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    require_tier(name)
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return path or missing(f"{name} is not installed")


def service_program(package, name):
    """A program that `.ci/run` installs under .venv-services/PACKAGE, or else one on PATH."""
    require_tier(name)
    path = SERVICES / package / "bin" / name
    return str(path) if path.exists() else program(name)
