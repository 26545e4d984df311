"""Programs that a test needs: a missing one skips the test for a user, and fails it in CI."""

import os
import shutil
from pathlib import Path

import pytest

SERVICES = Path(__file__).parents[2] / ".venv-services"


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return path or missing(f"{name} is not installed")


def service_program(package, name):
    """A program that `.ci/run` installs under .venv-services/PACKAGE, or else one on PATH."""
    path = SERVICES / package / "bin" / name
    return str(path) if path.exists() else program(name)
