"""Which visit a study is compared with, and when it is not."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from analysis.findings import Lesion
from dicom_node import simulated_eye
from dicom_node.node import Node
from tests.support import results, visits
from tests.support.visits import PATIENT, photograph, study

pytestmark = pytest.mark.usefixtures("reports_only")


def prior_of(report, eye="Left"):
    summary = results.summary(report, eye)
    return summary.get("Reason for no comparison") or summary["Prior Study Instance UID"]


def test_decoys_are_never_priors(open_clinic):
    clinic = open_clinic(issuer="SITE", caller_issuers={"VAN": "ELSEWHERE"})
    decoys = [
        replace(PATIENT, **change) for change in ({"issuer": "OTHER"}, {"birth_date": "19600102"}, {"id": "ID-471_"})
    ]
    clinic.send(*(photograph(study("20240101", patient)) for patient in decoys))
    clinic.send(photograph(study("20240101")), caller="VAN")
    clinic.send(photograph(study("20240101"), "R"), photograph(study("20250310")), photograph(study("")))
    report = clinic.screen(photograph(study("20250310")))
    assert prior_of(report) == "no_prior_held"
    assert "The PACS was not searched" in results.impression(report)
    assert prior_of(clinic.screen(photograph(study("20250310", replace(PATIENT, id="ID-*"))))) == "no_prior_held"
    assert prior_of(clinic.screen(photograph(study("")))) == "undated"


def test_patients_without_an_id_are_not_one_patient(clinic):
    nobody = replace(PATIENT, id="")
    clinic.send(photograph(study("20240101", nobody)))
    assert prior_of(clinic.screen(photograph(study("20250310", nobody)))) == "unidentified"


def test_each_eye_takes_its_latest_gradable_prior_and_an_absent_issuer_is_the_sites(open_clinic):
    clinic = open_clinic(issuer="SITE")
    oldest, middle = study("20230101", replace(PATIENT, issuer="SITE", birth_date="")), study("20240101")
    clinic.send(photograph(oldest, "L"), photograph(oldest, "R"))
    clinic.send(photograph(middle, "L", visits.blurred()), photograph(middle, "R"))
    today = study("20250310")
    report = clinic.screen(photograph(today, "L"), photograph(today, "R"))
    assert (prior_of(report, "Left"), prior_of(report, "Right")) == (oldest.uid, middle.uid)
    assert not results.lesions(report, "new") + results.lesions(report, "resolved")


def test_a_study_waits_for_a_prior_that_is_still_being_examined(clinic):
    before, today = study("20240101"), study("20250310")
    clinic.send(photograph(before), photograph(today))
    clinic.work(unless=lambda job: (job.kind, job.subject) == ("examine", 1))
    assert not clinic.archive.stored
    clinic.work()
    assert [prior_of(report) for report in clinic.archive.of(today, "SR")] == [before.uid]


def test_a_prior_that_arrives_late_revises_the_later_study(clinic):
    before, today = study("20250101"), study("20250310")
    clinic.screen(photograph(today))
    assert prior_of(clinic.screen(photograph(before))) == "no_prior_held"
    first, second = clinic.archive.of(today, "SR")
    assert (prior_of(first), prior_of(second)) == ("no_prior_held", before.uid)
    assert "Red lesion formation rate" not in results.summary(second, "Left")  # under six months


def test_a_prior_of_other_models_is_examined_again(clinic):
    before = study("20240101")
    clinic.screen(photograph(before))
    clinic.node = Node(
        clinic.node.settings.model_copy(update={"method": "classic"}), clinic.node.store, clinic.node.ledger
    )
    report = clinic.screen(photograph(study("20250310")))
    assert prior_of(report) == before.uid
    assert not results.lesions(report, "new") + results.lesions(report, "resolved")


@pytest.mark.parametrize("content", [b"", b"damaged", msgspec.msgpack.encode({"format": 1})])
def test_a_prior_whose_findings_cannot_be_read_is_examined_again(clinic, content):
    clinic.screen(photograph(before := study("20240101")))
    for file in clinic.node.store.root.rglob("*.photo"):
        file.write_bytes(content)
    assert prior_of(clinic.screen(photograph(study("20250310")))) == before.uid


def test_a_damaged_prior_does_not_cost_todays_findings(clinic):
    clinic.screen(photograph(study("20240101")))
    store = clinic.node.store.root
    for file in *store.rglob("*.photo"), *(store / "originals").rglob("*.dcm"):
        file.write_bytes(b"damaged")
    report = clinic.screen(photograph(study("20250310")))
    assert prior_of(report) == "failed"
    assert "Number of microaneurysms" in results.summary(report, "Left")


def test_another_persons_eye_raises_the_identity_alert(clinic):
    clinic.send(photograph(study("20240101"), rgb=visits.stranger()))
    report = clinic.screen(photograph(study("20250310")))
    assert prior_of(report) == "different_eye"
    assert "CHECK PATIENT AND EYE" in report.SeriesDescription
    assert "Number of new red lesions" not in results.summary(report, "Left")


@pytest.mark.parametrize(("second", "alerted"), [(visits.stranger(), True), (visits.pixels(seed=2), False)])
def test_two_peoples_photographs_in_one_study_raise_the_identity_alert(clinic, second, alerted):
    today = study("20250310")
    report = clinic.screen(photograph(today), photograph(today, rgb=second))
    assert ("CHECK PATIENT AND EYE" in report.SeriesDescription) == alerted


def test_lesions_keep_their_identity_over_three_visits(clinic, monkeypatch, examine_once):
    def examine_knowing_the_lesions(rgb, method):  # so that only the comparison and the tracking are on trial
        lesions = tuple(Lesion("microaneurysm", x, y, 0.9, 60.0, ((x, y),)) for x, y in places.tolist())
        return replace(examine_once(rgb, method), lesions=lesions, candidates=lesions)

    monkeypatch.setattr("dicom_node.work.examining.examine", examine_knowing_the_lesions)
    plan = [("20230301", (0, 1, 2), 1), ("20240301", (0, 1, 3, 4), 2), ("20250301", (0, 3, 4), 3)]
    tracks = []
    for date, planted, seed in plan:
        rgb, places = simulated_eye.photograph("L", planted, seed)
        report = clinic.screen(photograph(study(date), rgb=rgb))
        present = [g for g in results.lesions(report) if g.get("Change since the prior") != "resolved"]
        tracks.append(
            {
                lesion: group["Tracking Unique Identifier"]
                for lesion, place in zip(planted, places, strict=True)
                for group in present
                if np.hypot(*(group["Image Region"] - place)) < 6
            }
        )
    assert tracks[0][0] == tracks[1][0] == tracks[2][0]
    assert tracks[1][3] == tracks[2][3] != tracks[2][0]
    resolved = [g for g in results.lesions(report, "resolved") if g["Tracking Unique Identifier"] == tracks[0][1]]
    assert [(group["Time Point"], group["First seen"]) for group in resolved] == [
        ("Current", "2023-03-01"),
        ("Prior", "2023-03-01"),
    ]
    assert results.summary(report, "Left")["Red lesion disappearance rate"] == pytest.approx(1, abs=0.05)
    assert "Red lesions by visit:" in results.impression(report)
