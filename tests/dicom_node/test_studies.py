"""What the archive is told when photographs come late, twice, damaged or under another's UID."""

import errno
from copy import deepcopy
from dataclasses import replace

import pytest

from dicom_node.ledger import jobs
from dicom_node.ledger.tables import InstanceRow, JobRow
from dicom_node.work.running import MOST_ATTEMPTS
from tests.support import results, visits

OTHER_PATIENT = replace(visits.PATIENT, id="ID-0815", name="Other^Person")


def fail(*_):
    raise RuntimeError("broken")


def spend_the_attempts(clinic):
    for _ in range(MOST_ATTEMPTS + 1):
        clinic.work()
        clinic.skip_the_wait()


def test_a_late_photograph_makes_a_revision_that_names_the_one_it_replaces(clinic, reports_only):
    study = visits.study()
    first = clinic.screen(visits.photograph(study, "L"))
    second = clinic.screen(visits.photograph(study, "R"))
    assert "Right eye: NOT PHOTOGRAPHED" in results.impression(first)
    assert results.summary(second, "Right")["Assessment of the eye"] == "gradable"
    (replaced,) = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert replaced.ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert ["rev 1 preliminary" in item.SeriesDescription for item in clinic.archive.stored] == [True, False]
    assert first.SOPInstanceUID != second.SOPInstanceUID


def test_the_same_photograph_again_changes_nothing_even_decompressed(clinic, reports_only):
    sent = visits.photograph(visits.study())
    report = clinic.screen(sent)
    assert clinic.screen(sent) is report
    assert len(clinic.rows(InstanceRow)) == 1
    sent.decompress(generate_instance_uid=False)
    assert clinic.screen(sent) is report


@pytest.mark.parametrize(("eye", "pixels"), [("L", "R"), ("R", "L")])
def test_a_uid_reused_for_other_pixels_or_the_other_eye_is_flagged(clinic, eye, pixels, reports_only):
    study = visits.study()
    first = visits.photograph(study)
    clash = visits.photograph(study, eye, visits.pixels(pixels), SOPInstanceUID=first.SOPInstanceUID)
    report = clinic.screen(first, clash)
    assert results.values(report, "Check patient and eye") == ["reused_uid"]
    assert [row.state for row in clinic.rows(InstanceRow)] == ["examined", "uid_clash"]


def test_a_good_copy_makes_up_for_a_damaged_one(clinic, reports_only):
    good = visits.photograph(visits.study())
    damaged = deepcopy(good)
    del damaged.PixelData
    assert "NOT ANALYSED" in clinic.screen(damaged).SeriesDescription
    report = clinic.screen(good)
    assert results.summary(report, "Left")["Assessment of the eye"] == "gradable"
    assert not results.values(report, "Not analysed") + results.values(report, "Check patient and eye")


@pytest.mark.parametrize("alert", ["shared_study_uid", "reused_uid"])
def test_two_patients_under_one_uid_are_kept_apart_and_both_flagged(clinic, alert, reports_only):
    study = visits.study()
    first = visits.photograph(study, "L")
    clinic.screen(first)
    if alert == "shared_study_uid":
        clinic.screen(visits.photograph(replace(study, patient=OTHER_PATIENT), "R"))
    else:
        clinic.screen(visits.photograph(visits.study(patient=OTHER_PATIENT), "R", SOPInstanceUID=first.SOPInstanceUID))
    latest = {item.PatientID: item for item in clinic.archive.stored if item.Modality == "SR"}
    for patient, unseen in (visits.PATIENT, "Right"), (OTHER_PATIENT, "Left"):
        assert results.values(latest[patient.id], "Check patient and eye") == [alert]
        assert results.summary(latest[patient.id], unseen)["Assessment of the eye"] == "no_photograph"


def test_an_unreadable_photograph_is_named_and_the_rest_goes_on(clinic, reports_only):
    study = visits.study()
    damaged = visits.photograph(study, "R")
    del damaged.PixelData
    report = clinic.screen(visits.photograph(study, "L"), damaged)
    assert results.summary(report, "Left")["Assessment of the eye"] == "gradable"
    assert "Right eye: NOT ASSESSED" in results.impression(report)
    assert "routine" not in report.SeriesDescription.lower()


@pytest.mark.parametrize("stage", ["dicom_node.work.examining.examine", "assessment.assessing.find_lesions"])
def test_a_failing_analysis_ends_in_a_report_that_says_so_and_can_be_sent_again(
    clinic, monkeypatch, stage, reports_only
):
    sent = visits.photograph(visits.study())
    with monkeypatch.context() as patch:
        patch.setattr(stage, fail)
        clinic.send(sent)
        clinic.work()
        assert "RuntimeError" in clinic.status().problems[0]
        spend_the_attempts(clinic)
    (report,) = clinic.archive.stored
    assert "NOT ANALYSED" in report.SeriesDescription
    assert results.values(report, "Not analysed") == ["failed"]
    assert not clinic.rows(JobRow)
    assert results.summary(clinic.screen(sent), "Left")["Assessment of the eye"] == "gradable"


def test_a_photograph_that_keeps_killing_its_worker_is_set_aside(clinic, reports_only):
    clinic.send(visits.photograph(visits.study()))
    for _ in range(MOST_ATTEMPTS):
        with clinic.node.ledger.writing() as session:
            assert jobs.claim(session, "examine", 1, "a worker that dies")
        clinic.skip_the_wait()
    clinic.work()
    assert results.values(clinic.archive.stored[-1], "Not analysed") == ["failed"]


def test_a_full_disk_delays_a_study_but_never_fails_it(clinic, monkeypatch, reports_only):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    clinic.send(visits.photograph(visits.study()))
    with monkeypatch.context() as patch:
        patch.setattr("dicom_node.store.Store.write", full)
        spend_the_attempts(clinic)
    clinic.work()
    assert results.summary(clinic.archive.stored[-1], "Left")["Assessment of the eye"] == "gradable"


def test_results_wait_out_an_outage_and_arrive_once(clinic, reports_only):
    clinic.archive.stop()
    clinic.send(visits.photograph(visits.study(), rgb=visits.thumbnail()))
    spend_the_attempts(clinic)
    assert [study.state for study in clinic.status().studies] == ["undelivered"]
    assert "does not answer" in clinic.status().problems[0]
    clinic.archive.start()
    clinic.work()
    assert [item.Modality for item in clinic.archive.stored] == ["SR"]
    assert [study.state for study in clinic.status().studies] == ["delivered"]


def test_an_archive_that_refuses_segmentations_still_gets_the_report(clinic):
    clinic.archive.statuses["SEG"] = 0xA700
    clinic.screen(visits.photograph(visits.study(), rgb=visits.thumbnail()))
    assert clinic.status().problems == ["Refused results (1): PACS answered C-STORE with 0xA700"]
    clinic.archive.statuses.clear()
    clinic.skip_the_wait()
    clinic.work()
    assert [item.Modality for item in clinic.archive.stored][-2:] == ["SR", "SEG"]


def test_what_is_sent_again_after_a_crash_is_the_same_object(clinic, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("dicom_node.work.delivering._record", fail)
        clinic.send(visits.photograph(visits.study(), rgb=visits.thumbnail()))
        clinic.work()
    clinic.skip_the_wait()
    clinic.work()
    assert clinic.archive.stored[0] == clinic.archive.stored[1]
    assert len({item.SOPInstanceUID for item in clinic.archive.stored}) == 5
