import shutil
from dataclasses import replace

import pytest
from argon2 import PasswordHasher, profiles

from tests.support.assessments import risks
from tests.support.office import Office


@pytest.fixture(scope="module", autouse=True)
def quick(examine_once):
    """Real findings under a fixed grade, and a hash that is cheap."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "dicom_node.work.examining.examine",
            lambda *given: replace(examine_once(*given), risks=risks(2), evidence={}),
        )
        patch.setattr("dicom_node.console.accounts._hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
        yield


@pytest.fixture
def empty_office(tmp_path):
    office = Office(tmp_path / "node")
    office.add_users()
    yield office
    office.node.ledger.engine.dispose()


@pytest.fixture(scope="session")
def _filled_folder(tmp_path_factory):
    return tmp_path_factory.getbasetemp() / "office"


@pytest.fixture
def open_office(tmp_path, _filled_folder):
    """A copy of three studies, which are analysed only once."""
    if not _filled_folder.exists():
        first = Office(tmp_path / "first")
        first.add_users()
        first.fill()
        first.node.ledger.engine.dispose()
        first.node.store.root.rename(_filled_folder)
    offices = []

    def open_(**settings):
        offices.append(Office(shutil.copytree(_filled_folder, tmp_path / "node"), **settings))
        return offices[-1]

    yield open_
    for office in offices:
        office.node.ledger.engine.dispose()


@pytest.fixture
def office(open_office):
    return open_office()
