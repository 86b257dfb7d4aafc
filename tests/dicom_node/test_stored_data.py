"""What a released version stored opens whole. Each migration extends this."""

import tarfile

import pytest
from pydicom import dcmread
from sqlalchemy import select

from assessment import Assessment
from dicom_node.ledger.console_tables import AuditRow
from dicom_node.ledger.tables import StudyRow
from tests.support.office import PASSWORD, Browser, Office


@pytest.fixture
def released(shared_data, tmp_path):
    with tarfile.open(shared_data / "stored" / "96d115f.tar.xz") as stored:
        stored.extractall(tmp_path, filter="data")
    office = Office(tmp_path / "data")
    yield office
    office.node.ledger.engine.dispose()


def test_a_released_data_folder_keeps_its_study_revisions_documents_and_audit_trail(released):
    with released.node.ledger.reading() as session:
        study = session.scalars(select(StudyRow)).one()
        assert [(row.camera, row.dirt) for row in study.instances] == [("", ())]
        assert [row.status for row in study.revisions] == ["preliminary", "final"]
        for row in study.revisions:
            assessment = Assessment.from_json(row.assessment)
            assert (assessment.study, assessment.outcome) == (study.header, row.outcome)
            assert assessment.sources == tuple(instance.source for instance in study.instances)
            assert row.documents
            for document in row.documents:
                assert dcmread(released.node.store.result(document.key)).SOPInstanceUID == document.uid
        assert assessment.signature.name and assessment.thresholds.referable_dr == 0.38
        trail = session.scalars(select(AuditRow.action).order_by(AuditRow.id)).all()
        assert trail == ["changed an account", "logged in", "listed", "signed"]


def test_a_released_account_reads_its_signed_study(released):
    browser = Browser(released.app)
    assert browser.log_in("rita", PASSWORD).status_code == 303
    page = browser.get("/studies/1")
    assert page.status_code == 200 and "Signed" in page.text
    assert browser.get("/studies/1/photographs/1/field.jpg").headers["content-type"] == "image/jpeg"
