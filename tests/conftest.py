"""What every test package shares: the public data, and the rule for what is missing."""

import dataclasses
import hashlib
import os
import shutil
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


@pytest.fixture(scope="session")
def programs():
    def need(*names):
        missing = [name for name in names if not shutil.which(name)]
        _require(not missing, f"not installed: {', '.join(missing)}")

    return need


@pytest.fixture
def archive():
    from tests.support.archive import Archive

    archive = Archive()
    archive.start()
    yield archive
    archive.stop()


@pytest.fixture(scope="session")
def examine_once():
    """The real `examine`, run once for each picture that the service's tests keep sending."""
    from analysis import examine

    photos = {}

    def remembered(rgb, method="default"):
        key = hashlib.sha1(rgb.tobytes()).digest(), method
        if key not in photos:
            photos[key] = examine(rgb, method)
        return dataclasses.replace(photos[key])

    return remembered
