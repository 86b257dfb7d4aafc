import errno
import os
from dataclasses import replace

import pytest
from pydicom import DataElement, config, dcmread, uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from dicom_node.intake import limits
from dicom_node.ledger.tables import InstanceRow, StudyRow
from tests.support import results, visits
from tests.support.visits import small

OP = uid.OphthalmicPhotography8BitImageStorage
JPEG, RAW = uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian


def negotiated(clinic, *offers):
    camera = AE("CAMERA")
    camera.add_requested_context(Verification)
    for offer in offers:
        camera.add_requested_context(OP, offer)
    association = camera.associate("127.0.0.1", clinic.port)
    assert association.send_c_echo().Status == 0
    association.release()
    return [context.transfer_syntax[0] for context in association.accepted_contexts[1:]]


def test_each_proposal_gets_the_senders_first_usable_syntax(clinic):
    offers = [RAW, JPEG], [JPEG, RAW], [uid.MPEG2MPML, uid.RLELossless], [uid.MPEG2MPML]
    assert negotiated(clinic, *offers) == [RAW, JPEG, uid.RLELossless]


def test_lossless_can_be_preferred(open_clinic):
    assert negotiated(open_clinic(prefer_lossless=True), [JPEG, RAW], [JPEG]) == [RAW, JPEG]


def test_only_named_callers_are_served(open_clinic):
    clinic = open_clinic(allowed_callers=["CAMERA"])
    assert clinic.send(small(visits.study())) == [0]
    with pytest.raises(ConnectionError):
        clinic.send(small(visits.study()), caller="OTHER")


def test_success_means_that_the_file_is_synced_and_in_the_ledger(clinic, monkeypatch):
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: (synced.append(os.fstat(descriptor).st_ino), fsync(descriptor)))
    sent = small(visits.study())
    assert clinic.send(sent) == [0]
    (row,) = clinic.rows(InstanceRow)
    kept = clinic.node.store.original(row.key)
    assert dcmread(kept).PixelData == sent.PixelData
    assert {kept.stat().st_ino, kept.parent.stat().st_ino} <= set(synced)


def test_a_full_disk_is_never_answered_with_success(clinic, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert clinic.send(small(visits.study())) == [0xA700]
    assert not clinic.rows(InstanceRow)


@pytest.mark.parametrize("attributes", [{"StudyInstanceUID": ""}, {"SeriesInstanceUID": ""}, {"Modality": "CT"}])
def test_what_cannot_be_filed_is_refused_and_the_rest_goes_on(clinic, attributes):
    study = visits.study()
    assert clinic.send(small(study, **attributes), small(study)) == [0xC000, 0]
    assert len(clinic.rows(InstanceRow)) == 1


def test_an_object_over_the_limit_is_refused_even_when_deflated(clinic, monkeypatch):
    monkeypatch.setattr(limits, "OBJECT_BYTES", 2**20)
    padded = [small(visits.study(), ICCProfile=bytes(2**21)) for _ in range(2)]
    del padded[1].PixelData
    padded[1].file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert clinic.send(padded[0]) + clinic.send(padded[1]) == [0xC000, 0xC000]


def test_a_study_over_the_limit_says_that_photographs_were_refused(clinic, monkeypatch, reports_only):
    monkeypatch.setattr(limits, "PHOTOGRAPHS_PER_STUDY", 2)
    study = visits.study()
    first = small(study)
    assert clinic.send(first, small(study), small(study)) == [0, 0, 0xA700]
    assert "Further photographs were NOT ANALYSED" in results.impression(clinic.screen(first))


@pytest.mark.parametrize("sop_class", [uid.OphthalmicTomographyImageStorage, "1.2.276.0.75.2.5.10.1"])
def test_objects_sent_along_are_kept_and_named_but_reopen_nothing(clinic, sop_class, reports_only):
    study = visits.study()
    report = clinic.screen(small(study), small(study, SOPClassUID=sop_class))
    assert results.values(report, "Not analysed") == ["not_a_photograph"]
    assert clinic.screen(small(study, SOPClassUID=sop_class)) is report
    assert len(clinic.rows(InstanceRow)) == 3


def test_our_own_results_are_not_taken_in(clinic):
    clinic.screen(small(visits.study()))
    assert clinic.send(*clinic.archive.stored, caller="PACS") == [0] * 5
    assert (len(clinic.rows(InstanceRow)), clinic.status().jobs) == (1, 0)


def test_a_study_stays_open_until_it_falls_quiet(open_clinic):
    clinic = open_clinic(quiet_seconds=3600)
    study = visits.study()
    clinic.send(small(study))
    clinic.send(small(study, "R"))
    clinic.skip_the_wait()  # even a job that is run early must not report
    clinic.work()
    assert [row.state for row in clinic.rows(InstanceRow)] == ["examined", "examined"]
    assert [study.state for study in clinic.status().studies] == ["receiving"]
    assert not clinic.archive.stored


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 144", "Иванов^Пётр"),
        ("ISO_IR 192", "<b>=1+1|~&';--/../^[red]"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
        ("GB18030", "王^小东"),
    ],
)
def test_results_carry_the_patient_and_order_as_sent(clinic, character_set, name):
    study = visits.study(
        patient=replace(visits.PATIENT, id="../x'%", issuer="NORTH", name=name), accession_number="A 7"
    )
    clinic.screen(small(study, SpecificCharacterSet=character_set))
    assert len(clinic.archive.stored) == 5
    for result in clinic.archive.stored:
        assert (result.PatientName, result.PatientID, result.IssuerOfPatientID) == (name, "../x'%", "NORTH")
        assert (result.StudyInstanceUID, result.AccessionNumber, result.StudyDate) == (study.uid, "A 7", study.date)


def test_invalid_optional_attributes_count_as_absent(clinic, programs, tmp_path):
    programs("dciodvfy")
    sent = small(visits.study(), None, Laterality="R")
    invalid = {"PatientSex": "U", "PatientBirthDate": "00000000", "StudyTime": "99", "PatientAge": "24"}
    for keyword, value in invalid.items():
        sent.add(DataElement(keyword, "LO", value, validation_mode=config.IGNORE))
    for keyword in "PatientName", "AccessionNumber", "StudyID", "InstanceNumber", "NumberOfFrames":
        delattr(sent, keyword)
    report = clinic.screen(sent)
    assert results.summary(report, "Right")["Assessment of the eye"] == "ungradable"
    for result in clinic.archive.stored:
        result.save_as(tmp_path / "result.dcm")
        assert not results.validator_errors(tmp_path / "result.dcm")


def test_a_real_devices_infrared_picture_gets_a_named_outcome(clinic, shared_data):
    report = clinic.screen(dcmread(shared_data / "dicom_samples" / "sample-op.dcm"))
    assert "NOT ANALYSED" in report.SeriesDescription
    assert results.values(report, "Not analysed") == ["not_colour"]
    assert clinic.rows(StudyRow)[0].taken_at.year == 2010
