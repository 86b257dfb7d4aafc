"""What every test package shares: the public data, and the rule for what is missing."""

import dataclasses
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

if sys.prefix != sys.base_prefix:  # pynetdicom's storescu and its like would hide DCMTK's
    os.environ["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder != f"{sys.prefix}/bin")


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


@pytest.fixture
def open_clinic(tmp_path, archive, examine_once, monkeypatch):
    from tests.support.clinic import Clinic

    monkeypatch.setattr("dicom_node.work.examining.examine", examine_once)
    # The receiver sets these for its whole process.
    monkeypatch.setattr(tempfile, "tempdir", tempfile.tempdir)
    monkeypatch.setattr("pynetdicom._config.STORE_RECV_CHUNKED_DATASET", False)
    clinics = []

    def open_(**options):
        clinics.append(Clinic(tmp_path / "node", archive, options))
        return clinics[-1]

    yield open_
    for clinic in clinics:
        clinic.receiver.shutdown()
        clinic.node.ledger.engine.dispose()


@pytest.fixture
def clinic(open_clinic):
    return open_clinic()


@pytest.fixture
def reports_only(monkeypatch):
    """Spare a test the pictures and the PDF, which take most of a revision's time."""
    from reports.dicom.structured_report import structured_report

    monkeypatch.setattr(
        "dicom_node.work.publishing.documents",
        lambda assessment, photo_of, revision, spare_core: [structured_report(assessment, revision)],
    )


@pytest.fixture(scope="session")
def diseased():
    from analysis import LESION_KINDS
    from tests.support.assessments import photo

    return photo("L", LESION_KINDS, grade=2)


@pytest.fixture(scope="session")
def progressing(diseased):
    """A left eye with every kind of finding and change, beside an ungradable right eye."""
    from tests.support.assessments import assessed, followed, photo, ungradable

    prior = assessed(("L", photo("L", ["haemorrhage"] * 6, grade=2)), date="2023-03-10")
    right = "R", ungradable(photo("R"))
    return followed(prior, diseased, right, new=[0], persistent=[1], resolved=[4], unsettled=[5])
