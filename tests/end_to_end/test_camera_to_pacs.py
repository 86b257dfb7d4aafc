"""Real photographs from DCMTK's storescu, through the node on Redis, into Orthanc."""

import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from analysis import examine
from analysis.findings import MASK_KINDS
from dicom_node.demo.processes import running
from tests.support import results, visits
from tests.support.hospital import PACS, open_hospital

CHANGE_PAIR = "C0007157", "C0007158"


def table(file):
    with file.open() as rows:
        return list(csv.DictReader(rows))


def change_case(shared_data, folder):
    """One case of the change benchmark, and where its new lesions are. Building them all would take a minute."""
    source = shared_data / "eophtha_ma"
    header, *rows = (source / "index.csv").read_text().splitlines()
    folder.mkdir()
    (folder / "index.csv").write_text("\n".join([header, *(row for row in rows if row.startswith(CHANGE_PAIR))]))
    for name in "images", "masks":
        (folder / name).symlink_to(source / name)
    subprocess.run(
        [sys.executable, shared_data.parent / "tools" / "change_cases.py", folder, folder, "test"], check=True
    )
    (case,) = (case for case in table(folder / "cases.csv") if case["change"] == "new")
    return case, np.array(
        [(row["x"], row["y"]) for row in table(folder / "truth.csv") if row["case"] == case["case"]], float
    )


@pytest.fixture(scope="module")
def hospital(tmp_path_factory, isolation, programs, service):
    programs("Orthanc", "redis-server", "storescu", "dciodvfy")
    folder = tmp_path_factory.mktemp("hospital")
    redis = ["redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", folder]
    configuration = 'broker_url = "redis://127.0.0.1"\n[dicom]\nquiet_seconds = 5\nallowed_callers = ["CAMERA"]'
    with open_hospital(folder) as hospital, running([*hospital.inside, *redis], folder / "redis.log"):
        hospital.service = service(folder, configuration, hospital.inside)
        with hospital.service.serving():
            yield hospital


def by_modality(objects):
    return {kind: [item for item in objects if item.Modality == kind] for kind in {item.Modality for item in objects}}


@pytest.fixture(scope="module")
def screened(shared_data, hospital):
    """A study of eight fields, and a visit of another patient with real lesions that the PACS's prior lacks."""
    cases = hospital.folder / "cases"
    case, truth = change_case(shared_data, cases)
    fields = table(shared_data / "mfiddr" / "index.csv")[:8]
    whole = visits.study(patient=replace(visits.PATIENT, id="ID-0815", issuer="NORTH"), accession_number="B2")
    before, today = visits.study("20240301"), visits.study("20250310")
    pictures = hospital.photograph(whole, [(row["eye"], shared_data / "mfiddr" / row["image"]) for row in fields])
    pictures |= hospital.photograph(before, [(None, cases / case["prior"])], peers=[PACS])
    pictures |= hospital.photograph(today, [(None, cases / case["current"])])
    hospital.service.await_delivery(2)
    return {
        "whole": (whole, by_modality(hospital.results(whole))),
        "today": (today, by_modality(hospital.results(today))),
        "pictures": pictures,
        "new": truth,
        "radius": float(case["radius"]),
    }


@pytest.mark.parametrize(("name", "photographs"), [("whole", 8), ("today", 1)])
def test_valid_results_land_in_the_current_study(screened, name, photographs):
    study, found = screened[name]
    (report,) = found["SR"]
    assert (sorted(found), len(found["SEG"])) == (["DOC", "KO", "OT", "SEG", "SR"], photographs)
    for item in (item for items in found.values() for item in items):
        assert (item.PatientID, item.get("IssuerOfPatientID", "")) == (study.patient.id, study.patient.issuer)
        assert item.AccessionNumber == study.accession_number
        assert results.validator_errors(item.filename) == []
    assert not results.values(report, "Check patient and eye")
    assert b"Impression" in subprocess.run(["dsrdump", report.filename], check=True, capture_output=True).stdout


def test_masks_read_back_equal_those_computed(screened):
    (segmentation,) = screened["today"][1]["SEG"]
    photo = examine(np.asarray(PIL.Image.open(screened["pictures"][results.source_of(segmentation)])))
    *masks, new = results.masks(segmentation).values()
    for mask, kind in zip(masks, [kind for kind in MASK_KINDS if kind in photo.working_masks], strict=True):
        assert np.array_equal(mask, photo.mask(kind))
    assert masks[0].any() and new.any()


def test_the_reports_coordinates_fall_on_the_lesions(screened):
    (segmentation,), (report,) = (screened["today"][1][kind] for kind in ("SEG", "SR"))
    points = np.array([group["Image Region"] for group in results.lesions(report, "new")])
    columns, rows = points.astype(int).T
    assert results.masks(segmentation)["New lesions"][rows, columns].all()
    distances = np.linalg.norm(screened["new"][:, None] - (points - 0.5), axis=2)
    on_a_true_lesion = distances.min(axis=0) < screened["radius"]
    assert on_a_true_lesion.sum() >= 2 and on_a_true_lesion.mean() > 0.5


def test_no_patient_is_named_in_logs_or_file_names(screened, hospital):
    names = " ".join(map(str, (hospital.folder / "data").rglob("*")))
    everything = hospital.service.log.read_text() + names
    assert '"revision": 1' in everything
    assert not [secret for secret in ("Quillfeather", "ID-4711", "ID-0815") if secret in everything]
