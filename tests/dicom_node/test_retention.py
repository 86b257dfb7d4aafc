import time

import pytest
from sqlalchemy import update

from assessment.reading import EyeReading
from assessment.study import Patient
from dicom_node.commands.serve import start_retention
from dicom_node.ledger.tables import InstanceRow, RevisionRow, StudyRow
from tests.support.visits import photograph, small, study

pytestmark = pytest.mark.usefixtures("reports_only")


def a_month_passes(clinic):
    then = time.time() - 31 * 86_400
    with clinic.node.ledger.writing() as session:
        session.execute(update(StudyRow).values(received_at=then))
        session.execute(update(InstanceRow).values(received_at=then))
        session.execute(update(RevisionRow).values(created_at=then))


def kept_after_retention(clinic):
    start_retention(clinic.node)
    clinic.work(unless=lambda job: job.kind == "deliver")
    store, rows = clinic.node.store, clinic.rows(InstanceRow)
    assert [store.original(row.key).exists() for row in rows] == [bool(store.all_findings(row.key)) for row in rows]
    return {row.uid for row in rows if store.original(row.key).exists()}


def test_pixels_go_only_when_old_read_delivered_and_held_by_the_pacs(open_clinic, archive, monkeypatch):
    monkeypatch.setattr("dicom_node.work.retaining._BATCH", 2)
    clinic = open_clinic(storage={"retention_days": 30})
    cases = "unread", "only copy", "prior of an unread visit", "spent", "undelivered"
    studies = {case: study("20240101", Patient(case)) for case in cases}
    sent = {case: small(each) for case, each in studies.items()}
    sent["later"] = small(study("20250101", Patient("prior of an unread visit")))
    clinic.screen(*sent.values())
    archive.stored += [item for case, item in sent.items() if case != "only copy"]
    for case in cases[1:]:
        archive.statuses["SR"] = 0xA700 * (case == "undelivered")
        clinic.sign(studies[case])
    assert len(kept_after_retention(clinic)) == len(sent)
    a_month_passes(clinic)
    assert kept_after_retention(clinic) == {item.SOPInstanceUID for case, item in sent.items() if case != "spent"}


def test_a_removed_prior_is_fetched_again_and_keeps_its_signature(open_clinic, archive):
    clinic = open_clinic(storage={"retention_days": 30}, pacs={"priors": "get", "forward_originals": True})
    before, today = study("20240101"), study()
    clinic.screen(photograph(before))
    clinic.sign(before, eyes=(EyeReading("L", dr_grade=3),))
    a_month_passes(clinic)
    assert not kept_after_retention(clinic)
    clinic.screen(photograph(today))
    assert (clinic.priors(today), len(clinic.assessments(before))) == ([before.uid], 2)
    assert clinic.assessments(today)[0].eyes[1].trend[0].dr_grade == 3


def test_below_the_floor_photographs_are_refused_and_what_was_taken_is_finished(open_clinic):
    open_clinic().send(small(study()))
    clinic = open_clinic(storage={"min_free_mb": 2**40})
    assert clinic.send(small(study())) == [0xA700]
    clinic.work()
    assert [row.state for row in clinic.status().studies] == ["delivered"]
    assert "below the floor" in clinic.status().problems[0]
