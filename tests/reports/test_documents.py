import subprocess
from collections import defaultdict
from dataclasses import replace

import highdicom as hd
import numpy as np
import pytest
from pydicom import dcmread, uid

from analysis.findings import MASK_KINDS
from assessment.corrections import withdraw
from assessment.reading import AddedLesion, EyeReading, Signature, Withdrawal
from assessment.record import SetAside
from assessment.study import Source, Spot
from reports import codes, wording
from reports.assembly import documents, rejection_note
from reports.pictures.marks import MARKS
from reports.revision import Revision
from tests.support import results
from tests.support.assessments import SIGNATURE, assessed, photo, signed, ungradable


def written(visit, folder, revision=None):
    """Each kind's files, in the order in which they were made."""
    files = defaultdict(list)
    for document in documents(visit.assessment, visit.photo_of, revision or Revision()):
        files[document.Modality].append(folder / f"{document.SOPInstanceUID}.dcm")
        document.save_as(files[document.Modality][-1], enforce_file_format=True)
    return dict(files)


def every(files):
    return [file for kind in files.values() for file in kind]


def errors(files):
    return [error for file in every(files) for error in results.validator_errors(file)]


def source(file):
    document = dcmread(file)
    return Source(document.SOPInstanceUID, document.SOPClassUID, document.SeriesInstanceUID, document.StudyInstanceUID)


@pytest.fixture(scope="module")
def files(progressing, tmp_path_factory):
    return written(progressing, tmp_path_factory.mktemp("results"))


@pytest.fixture(scope="module")
def corrected(progressing, files, tmp_path_factory):
    """Signed, with the haemorrhage rejected and a new microaneurysm added."""
    eye = progressing.assessment.eyes[1]
    visit = signed(
        progressing,
        Signature("Ζωή \\ Παπαδοπούλου^" * 4, SIGNATURE.at),
        rejected=(eye.findings[1].tracking_uid,),
        added=(AddedLesion("microaneurysm", Spot(eye.photographs[0].source.uid, 900, 900), is_new=True),),
        eyes=(EyeReading("L", dr_grade=3),),
        impression="Seen before\x0b\nby Dr 山田",
    )
    return written(visit, tmp_path_factory.mktemp("signed"), Revision(2, source(files["SR"][0])))


def test_a_revision_is_one_series_of_each_kind_with_the_report_last(files, progressing):
    assert [(kind, len(each)) for kind, each in files.items()] == [
        ("SEG", 2),
        ("OT", 2),
        ("KO", 1),
        ("DOC", 1),
        ("SR", 1),
    ]
    objects, study = list(map(dcmread, every(files))), progressing.assessment.study
    assert len({(item.SeriesInstanceUID, item.SeriesNumber) for item in objects}) == 5
    assert {(item.StudyInstanceUID, item.PatientID, item.AccessionNumber) for item in objects} == {
        (study.uid, study.patient.id, study.accession_number)
    }


def test_the_validators_find_no_error(files, corrected, programs):
    programs("dciodvfy", "dsrdump")
    assert errors(files) + errors(corrected) == []
    dump = subprocess.run(["dsrdump", *files["SR"]], capture_output=True, text=True, check=True)
    assert "Number of new red lesions" in dump.stdout
    assert not dump.stderr
    subprocess.run(["dsrdump", *files["KO"], *corrected["SR"]], capture_output=True, check=True)


@pytest.mark.parametrize("sop_class", [uid.VLPhotographicImageStorage, uid.SecondaryCaptureImageStorage])
def test_other_sources_and_an_undetermined_eye_validate_too(sop_class, tmp_path, programs):
    programs("dciodvfy")
    unknown = replace(
        photo(), eye=None, eye_is_clear=False, disc=None, working_masks={"vessels": photo().working_masks["vessels"]}
    )
    assert errors(written(assessed((None, unknown), sop_class=sop_class), tmp_path)) == []


def test_a_failed_study_still_gets_a_pdf_and_a_report(tmp_path, programs):
    programs("dciodvfy")
    lost = Source("1.2.3", uid.OphthalmicPhotography8BitImageStorage, "1.2.4", "1.2.5")
    files = written(assessed(set_aside=[SetAside(lost, "failed")], uid="1.2.5"), tmp_path)
    assert (list(files), errors(files)) == (["DOC", "SR"], [])
    assert dcmread(files["SR"][0]).SeriesDescription.endswith("REVIEW, NOT ANALYSED")


def test_highdicom_reads_the_report_as_tid_1500(files):
    report = hd.sr.srread(files["SR"][0]).content
    (group,) = report.get_planar_roi_measurement_groups(finding_type=codes.STRUCTURES["hard_exudate"])
    assert group.roi.value.tolist() == [[460.5, 400.5]]  # DICOM counts from the pixel's corner
    assert [measurement.value for measurement in group.get_measurements()] == [0.97, 2.13]


def test_the_summary_gives_counts_rates_and_shifts(files, progressing):
    summary = results.summary(dcmread(files["SR"][0]), "Left")
    expected = {
        "Number of microaneurysms": 1,
        "Number of cotton-wool spots": 1,
        "Number of new red lesions": 1,
        "Number of resolved red lesions": 1,
        "Number of persistent red lesions": 1,
        "Number of red lesions not assessable for change": 1,
        "Share of retina compared": 87,
        "Red lesion formation rate": 0.5,
        "Red lesion turnover rate": 1,
        "Cup to disc ratio vertical": 0.44,
        "ICDR retinopathy grade": "LA18645-4",
        "Macular oedema risk": "oedema_risk_1",
        "Referable retinopathy": codes.ANSWERS[True].value,
        "Cup to disc area ratio": 0.18,
        "Inferior rim width": 0.3,
        "Rim follows the ISNT rule": codes.ANSWERS[True].value,
        "Probability of retinopathy of grade 2 or more": 1,
        "Change in hard exudate area": 0.2,
        "Direction of change in hard exudate area": codes.DIRECTIONS["larger"].value,
        "Direction of change in vertical cup to disc ratio": codes.DIRECTIONS["unchanged"].value,
        "Prior Study Instance UID": progressing.assessment.eyes[1].prior.study.uid,
    }
    assert {name: summary[name] for name in expected} == expected
    assert not [name for name in results.summary(dcmread(files["SR"][0]), "Right") if name.startswith("Number")]


def test_a_resolved_lesion_is_located_in_both_photographs_and_the_report_stays_in_its_study(files, progressing):
    report, eye = dcmread(files["SR"][0]), progressing.assessment.eyes[1]
    assert [(group["Source"], group["Image Region"]) for group in results.lesions(report, "resolved")] == [
        (eye.photographs[0].source.uid, (521.5, 400.5)),
        (eye.prior.sources[0].uid, (520.5, 400.5)),
    ]
    assert report.StudyInstanceUID == progressing.assessment.study.uid
    assert report.PertinentOtherEvidenceSequence[0].StudyInstanceUID == eye.prior.study.uid


def test_masks_read_back_as_computed(files, diseased):
    *masks, new = results.masks(dcmread(files["SEG"][1])).values()
    for mask, kind in zip(masks, MASK_KINDS, strict=True):
        assert np.array_equal(mask, diseased.mask(kind))
    assert (new.sum(), new[400, 400]) == (49, True)


def test_an_ungradable_photograph_has_no_lesion_segments(files):
    masks = results.masks(dcmread(files["SEG"][0]))
    assert list(masks) == ["Ungradable"]
    assert masks["Ungradable"].mean() > 0.5


def test_masks_survive_a_size_that_fills_no_whole_byte(diseased, tmp_path):
    odd = replace(diseased, frame=replace(diseased.frame, width=1003, height=801))
    masks = results.masks(dcmread(written(assessed(("L", odd)), tmp_path)["SEG"][0]))
    assert all(np.array_equal(mask, odd.mask(kind)) for mask, kind in zip(masks.values(), MASK_KINDS, strict=True))


def test_each_photograph_has_its_quality_field_and_landmarks(files):
    groups = {group["Tracking Identifier"]: group for group in results.groups(dcmread(files["SR"][0]))}
    blurred, good = groups["Image 1 (series 1, instance 1)"], groups["Image 2 (series 1, instance 2)"]
    assert (blurred["Image Quality"], blurred["Image defect"]) == (codes.UNUSABLE.value, "blur")
    assert (good["Photographic field"], good["Laterality"]) == ("111900", codes.LATERALITIES["L"].value)
    assert good["Aligned with the other visit"] == codes.ANSWERS[True].value
    assert groups["Image 2 (series 1, instance 2): Fovea centralis"]["Image Region"] == (700.5, 700.5)


def test_every_document_is_preliminary_and_disclaimed(files):
    report = dcmread(files["SR"][0])
    assert (report.PreliminaryFlag, report.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    assert all(wording.DISCLAIMER.encode() in file.read_bytes() for file in every(files) if file not in files["DOC"])
    descriptions = {dcmread(file).SeriesDescription for file in every(files)}
    assert descriptions == {"Retinode rev 1 preliminary: REFER, NEW LESIONS, incomplete"}


def test_a_signed_report_is_verified_and_names_its_predecessor(files, corrected):
    report = dcmread(corrected["SR"][0])
    assert (report.PreliminaryFlag, report.VerificationFlag) == ("FINAL", "VERIFIED")
    (observer,) = report.VerifyingObserverSequence
    assert observer.VerificationDateTime == "20250311140500+0000"
    assert observer.VerifyingObserverName.family_name.startswith("Ζωή")
    replaced = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert replaced.ReferencedSOPInstanceUID == source(files["SR"][0]).uid
    assert results.values(report, "Impression")[1:] == ["Seen before", "by Dr 山田"]
    assert results.summary(report, "Left")["ICDR grade before the reader's change"] == "LA18645-4"
    descriptions = {dcmread(file).SeriesDescription for file in every(corrected)}
    assert descriptions == {"Retinode rev 2 final: URGENT, NEW LESIONS, incomplete"}
    assert not {file.name for file in every(files)} & {file.name for file in every(corrected)}


def test_the_signed_segmentation_matches_the_signed_report(corrected):
    masks, report = results.masks(dcmread(corrected["SEG"][1])), dcmread(corrected["SR"][0])
    assert not masks["Haemorrhages"].any()
    assert [lesion["Image Region"] for lesion in results.lesions(report, "new")] == [(400.5, 400.5), (900.5, 900.5)]
    assert all(masks[label][at, at] for label in ("Microaneurysms", "New lesions") for at in (400, 900))
    assert results.lesions(report, "persistent") == []


def test_a_rejected_lesion_leaves_every_copy_of_its_photograph(diseased, tmp_path):
    visit = assessed(("L", diseased), ("L", replace(diseased)))
    visit = signed(visit, rejected=(visit.assessment.eyes[1].findings[0].tracking_uid,))
    for masks in map(results.masks, map(dcmread, written(visit, tmp_path)["SEG"])):
        assert (masks["Microaneurysms"].any(), masks["Haemorrhages"].any()) == (False, True)


def test_an_overlay_marks_the_new_lesion_and_not_the_rejected_one(files, corrected, diseased):
    def marked(file, x, y, mark):
        column, row = (diseased.frame.to_working((x, y)) * 1024 / 1280).round().astype(int)
        around = dcmread(file).pixel_array[row - 20 : row + 20, column - 20 : column + 20]
        return (np.abs(around.astype(int) - MARKS[mark].colour).max(axis=2) < 12).any()

    assert [dcmread(file).ImageLaterality for file in files["OT"]] == ["R", "L"]
    assert [marked(each["OT"][1], 430, 400, "persistent") for each in (files, corrected)] == [True, False]
    assert [marked(each["OT"][1], 900, 900, "new") for each in (files, corrected)] == [False, True]


def test_the_key_objects_are_the_best_view_and_those_that_add_a_lesion(tmp_path):
    apart = photo("R", ["haemorrhage"], grade=2, eye_is_clear=False, field_centre="other", fovea=None)
    visit = assessed(("L", ungradable(photo(seed=2))), ("L", photo()), ("L", apart))
    selected = [
        item for item in dcmread(written(visit, tmp_path)["KO"][0]).ContentSequence if item.ValueType == "IMAGE"
    ]
    assert list(map(results.value, selected)) == [each.uid for each in visit.assessment.sources[1:]]


def test_a_withdrawal_rejects_our_objects_and_leaves_no_finding(files, progressing, tmp_path, programs):
    programs("dciodvfy")
    withdrawn = withdraw(progressing.assessment, Withdrawal("An Administrator", SIGNATURE.at, "Wrong patient"))
    revision, ours = Revision(2, source(files["SR"][0])), list(map(source, every(files)))
    issued = written(replace(progressing, assessment=withdrawn), tmp_path, revision)
    note = rejection_note(withdrawn.study, ours, "Wrong patient", revision)
    note.save_as(tmp_path / "note.dcm", enforce_file_format=True)
    assert errors(issued | {"KO": [tmp_path / "note.dcm"]}) == []
    assert note.ConceptNameCodeSequence[0].CodeValue == "113037"
    references = [item.ReferencedSOPSequence[0] for item in note.ContentSequence if "ReferencedSOPSequence" in item]
    assert [item.ReferencedSOPInstanceUID for item in references] == [each.uid for each in ours]
    report = dcmread(issued["SR"][0])
    assert (list(issued), report.SeriesDescription) == (["DOC", "SR"], "Retinode rev 2 withdrawn: WITHDRAWN")
    assert (results.values(report, "Outcome"), results.lesions(report)) == (["withdrawn"], [])


def test_a_spare_core_changes_no_document(progressing):
    def made(spare_core):
        every = documents(progressing.assessment, progressing.photo_of, revision, spare_core=spare_core)
        return [(each.SOPInstanceUID, each.get("PixelData"), each.get("EncapsulatedDocument")) for each in every]

    revision = Revision()
    assert made(True) == made(False)
