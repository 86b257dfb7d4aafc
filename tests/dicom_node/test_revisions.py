"""Signatures and withdrawals, and what may and may not follow them."""

from dataclasses import replace

import pytest

from assessment.reading import EyeReading
from dicom_node.ledger import jobs
from dicom_node.ledger.tables import RevisionRow
from dicom_node.node import Node
from dicom_node.work import reporting
from dicom_node.work.running import MOST_ATTEMPTS
from tests.support import visits
from tests.support.visits import photograph, small, study

pytestmark = pytest.mark.usefixtures("reports_only")


def statuses(clinic, number=1):
    return [row.status for row in clinic.rows(RevisionRow) if row.study_id == number]


def report_again(clinic, **settings):
    clinic.node = Node(clinic.node.settings.model_copy(update=settings), clinic.node.store, clinic.node.ledger)
    with clinic.node.ledger.writing() as session:
        jobs.schedule(session, "report", 1)
    clinic.work()


def test_a_result_is_unverified_until_signed_and_a_late_photograph_names_the_signed_one(clinic):
    clinic.screen(small(today := study()))
    clinic.sign(today)
    clinic.screen(small(today, "R"))
    clinic.sign(today)
    reports = clinic.archive.of(today, "SR")
    assert statuses(clinic) == ["preliminary", "final", "preliminary", "corrected"]
    assert [report.VerificationFlag for report in reports] == ["UNVERIFIED", "VERIFIED"] * 2
    for earlier, later in zip(reports, reports[1:], strict=False):
        (replaced,) = later.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
        assert replaced.ReferencedSOPInstanceUID == earlier.SOPInstanceUID


def test_other_models_revise_an_unread_study_but_never_a_signed_one(clinic):
    clinic.screen(small(today := study()))
    report_again(clinic, method="classic")
    clinic.sign(today)
    report_again(clinic, method="default")
    assert statuses(clinic) == ["preliminary", "preliminary", "final"]


def test_the_sites_thresholds_apply(open_clinic, monkeypatch):
    from tests.support import assessments

    risky = assessments.photo("L", risks=replace(assessments.risks(0), amd=0.02))
    clinic = open_clinic(thresholds={"amd": 0.01})
    monkeypatch.setattr("dicom_node.work.revisions.photo_of", lambda *_: risky)
    clinic.screen(small(today := study()))
    assert clinic.assessments(today)[0].has_cause("amd_suspect")


def test_a_readers_corrections_reach_the_next_visit(clinic):
    before, today = study("20240101"), study()
    clinic.screen(photograph(before))
    clinic.screen(photograph(today))
    clinic.sign(before, eyes=(EyeReading("L", ungradable=True),))
    assert clinic.priors(today) == [before.uid, "no_prior_held"]


def test_a_prior_that_comes_or_is_withdrawn_reopens_a_signed_study(clinic):
    before, today = study("20240101"), study()
    clinic.screen(photograph(today))
    clinic.sign(today, eyes=(EyeReading("L", dr_grade=1),))
    clinic.screen(sent := photograph(before))
    clinic.sign(today, eyes=(EyeReading("L", dr_grade=1),))
    clinic.withdraw(before)
    sent.ImageComments = "the same, sent again by another way"
    clinic.screen(sent)
    assert statuses(clinic) == ["preliminary", "final", "preliminary", "corrected", "preliminary"]
    assert clinic.priors(today)[::2] == ["no_prior_held", before.uid, "no_prior_held"]
    assert statuses(clinic, 2) == ["preliminary", "withdrawn"]


def test_a_withdrawal_rejects_what_was_sent_stops_what_was_not_and_reports_the_rest(clinic):
    today = study()
    first = clinic.screen(small(today, "L"))
    clinic.archive.statuses["SR"] = 0xA700
    clinic.screen(small(today, "R"))
    clinic.withdraw(today, "L")
    clinic.archive.statuses.clear()
    clinic.skip_the_wait()
    clinic.work()
    (note,) = clinic.archive.of(today, "KO")
    assert first.SOPInstanceUID in str(note.CurrentRequestedProcedureEvidenceSequence[0])
    assert [int(report.SeriesDescription.split()[2]) for report in clinic.archive.of(today, "SR")] == [1, 3, 4]
    assert [item.eye for item in clinic.assessments(today)[-1].photographs] == ["R"]


def test_a_withdrawal_during_the_analysis_is_not_overtaken_by_it(clinic, monkeypatch):
    assess, today = reporting.assess, study()

    def withdrawn_meanwhile(*arguments, **options):
        monkeypatch.setattr(reporting, "assess", assess)
        clinic.withdraw(today)
        return assess(*arguments, **options)

    monkeypatch.setattr(reporting, "assess", withdrawn_meanwhile)
    clinic.screen(small(today))
    assert statuses(clinic) == ["withdrawn"]


def test_documents_that_cannot_be_made_do_not_cost_the_report(clinic, monkeypatch):
    monkeypatch.setattr("dicom_node.work.publishing.documents", None)
    clinic.send(photograph(study(), rgb=visits.thumbnail()))
    for _ in range(MOST_ATTEMPTS + 1):
        clinic.work()
        clinic.skip_the_wait()
    assert [item.Modality for item in clinic.archive.stored] == ["SR"]
