"""Finds the real components and outside files that some tests need."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent.parent
NODE_MODULES = Path(__file__).parent / "node_modules"
OUTSIDE_FILES = Path(os.environ.get("AMLIO_TEST_DATA") or REPOSITORY.parent / "shared")


def require(present, what):
    """A real component: its absence is a skip on a laptop and a failure in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")


def outside(name):
    """A folder of files that others wrote, which is not part of the repository."""
    if not (OUTSIDE_FILES / name).is_dir():
        pytest.skip(f"needs third-party files: set AMLIO_TEST_DATA to a folder that has {name}/")
    return OUTSIDE_FILES / name
