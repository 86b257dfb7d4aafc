import subprocess
from dataclasses import replace

import highdicom as hd
import numpy as np
import pytest
from pydicom import dcmread, uid
from pydicom.sr.coding import Code

from analysis.change.findings import Change, Comparison, Place, Shift
from analysis.findings import MASK_KINDS
from reports import wording
from reports.dicom import codes
from reports.dicom.header import Revision
from reports.documents import documents
from tests.support import results
from tests.support.assessments import assessed


def written(visit, folder, revision=None):
    files = []
    for number, document in enumerate(documents(visit.assessment, visit.photo_of, revision or Revision())):
        files.append(folder / f"{number}.dcm")
        document.save_as(files[-1], enforce_file_format=True)
    return files


@pytest.fixture(scope="module")
def progressing(photo, diseased):
    """A left eye with every kind of finding and change, beside an ungradable right eye."""
    before, blurred = photo("L", ["haemorrhage"] * 6), photo("R")
    blurred = replace(blurred, quality=replace(blurred.quality, gradable=False, defects=("blur",)))

    def change(kind, lesion, here, there):
        place = Place(there, lesion.x + 1, lesion.y)
        return Change(kind, lesion.kind, 0.8, here, lesion.x, lesion.y, lesion.outline, place)

    changes = (
        change("new", diseased.lesions[0], diseased, before),
        change("persistent", diseased.lesions[1], diseased, before),
        change("resolved", before.lesions[4], before, diseased),
    )
    comparison = Comparison(
        changes, (), (Place(before, 550, 400),), 0.87, (), Shift(0.1, 0.3, 0.05), Shift(0.4, 0.44, 0.1)
    )
    prior = assessed(("L", before), date="2023-03-10")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reports.assess.compare", lambda *_: comparison)
        return assessed(("R", blurred), ("L", diseased), earlier=[prior])


@pytest.fixture(scope="module")
def files(progressing, tmp_path_factory):
    return written(progressing, tmp_path_factory.mktemp("results"))


def test_the_validators_find_no_error(files, programs):
    programs("dciodvfy", "dsrdump")
    assert [results.validator_errors(file) for file in files] == [[], [], []]
    dump = subprocess.run(["dsrdump", files[-1]], capture_output=True, text=True, check=True)
    assert "Number of new red lesions" in dump.stdout
    assert not dump.stderr


@pytest.mark.parametrize("sop_class", [uid.VLPhotographicImageStorage, uid.SecondaryCaptureImageStorage])
def test_other_sources_validate_too(diseased, sop_class, tmp_path, programs):
    programs("dciodvfy")
    files = written(assessed(("L", diseased), sop_class=sop_class), tmp_path)
    assert [results.validator_errors(file) for file in files] == [[], []]


def test_highdicom_reads_the_report_as_tid_1500(files):
    report = hd.sr.srread(files[-1]).content
    (group,) = report.get_planar_roi_measurement_groups(finding_type=codes.STRUCTURES["hard_exudate"])
    assert group.roi.value.tolist() == [[460.5, 400.5]]  # DICOM counts from the pixel's corner
    assert [measurement.value for measurement in group.get_measurements()] == [0.9, 1.25]


def test_the_summary_gives_counts_rates_and_shifts(files, progressing):
    summary = results.summary(dcmread(files[-1]), "Left")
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
        "Change in hard exudate area": codes.DIRECTIONS["larger"].value,
        "Change in vertical cup to disc ratio": codes.DIRECTIONS["unchanged"].value,
        "Prior Study Instance UID": progressing.assessment.eyes[1].prior.study.uid,
    }
    assert {name: summary[name] for name in expected} == expected
    assert not [name for name in results.summary(dcmread(files[-1]), "Right") if name.startswith("Number")]


def test_a_resolved_lesion_is_located_in_both_photographs_and_the_report_stays_in_its_study(files, progressing):
    report, eye = dcmread(files[-1]), progressing.assessment.eyes[1]
    assert [(group["Source"], group["Image Region"]) for group in results.lesions(report, "resolved")] == [
        (eye.photographs[0].source.uid, (521.5, 400.5)),
        (eye.prior.sources[0].uid, (520.5, 400.5)),
    ]
    assert report.StudyInstanceUID == progressing.assessment.study.uid
    assert report.PertinentOtherEvidenceSequence[0].StudyInstanceUID == eye.prior.study.uid


def test_masks_read_back_as_computed(files, diseased):
    *masks, new = results.masks(dcmread(files[1])).values()
    for mask, kind in zip(masks, MASK_KINDS, strict=True):
        assert np.array_equal(mask, diseased.mask(kind))
    assert (new.sum(), new[400, 400]) == (49, True)


def test_an_ungradable_photograph_has_no_lesion_segments(files):
    masks = results.masks(dcmread(files[0]))
    assert list(masks) == ["Ungradable"]
    assert masks["Ungradable"].mean() > 0.5


def test_every_document_is_preliminary_and_disclaimed(files):
    *segmentations, report = map(dcmread, files)
    assert (report.PreliminaryFlag, report.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    assert wording.DISCLAIMER in results.values(report, "Comment")
    assert [item.ContentDescription for item in segmentations] == [wording.DISCLAIMER] * 2
    descriptions = {item.SeriesDescription for item in (*segmentations, report)}
    assert descriptions == {"Retinode rev 1 preliminary: NEW LESIONS, incomplete"}


def test_every_snomed_code_passes_its_check_digit():
    def verhoeff(digits):
        check = 0
        for position, digit in enumerate(map(int, reversed(digits))):
            for _ in range(position % 8):
                digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
            check = (check + (digit if check < 5 else -digit)) % 5 + 5 * ((check < 5) != (digit < 5))
        return check == 0

    named = [value for name, value in vars(codes).items() if name.isupper()]
    every = [code for value in named for code in (value.values() if isinstance(value, dict) else [value])]
    snomed = [code.value for code in every if isinstance(code, Code) and code.scheme_designator == "SCT"]
    assert len(snomed) > 15
    assert [value for value in snomed if not verhoeff(value)] == []
    assert not verhoeff("25412001")
