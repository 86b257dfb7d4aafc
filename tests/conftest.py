"""What every test package shares: the public data, and the rule for what is missing."""

import os
from pathlib import Path

import pytest


def _require(available, reason):
    """Skip on a user's machine, but fail in CI, where a skip would hide an untested promise."""
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def require():
    return _require


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    _require(folder.is_dir(), f"the public fundus photographs are not in {folder}")
    return folder
