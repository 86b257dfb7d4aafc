"""Real photographs from DCMTK's storescu, through the node on Redis, into Orthanc.

Orthanc cannot be told where to listen, so everything runs in a network namespace that has only loopback.
"""

import csv
import json
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from pydicom import dcmread
from pydicom.encaps import encapsulate

from analysis import examine
from analysis.findings import MASK_KINDS
from dicom_node.demo.processes import running, wait_for
from tests.support import results, visits

CHANGE_PAIR = "C0007157", "C0007158"
NODE, PACS = ("-aec", "RETINODE", "127.0.0.1", "11112"), ("-aec", "PACS", "127.0.0.1", "4242")


@dataclass
class Hospital:
    folder: Path
    inside: list

    def run(self, *command, check=True):
        return subprocess.run([*self.inside, *map(str, command)], check=check, capture_output=True, timeout=300)

    def photograph(self, study, pictures):
        """Send (eye, JPEG file) pairs, with their bytes as they are, to the PACS and to the node."""
        files = []
        for number, (eye, picture) in enumerate(pictures, 1):
            columns, rows = PIL.Image.open(picture).size
            item = visits.photograph(study, eye, visits.thumbnail(), Rows=rows, Columns=columns, InstanceNumber=number)
            item.PixelData = encapsulate([picture.read_bytes()])
            files.append(self.folder / f"{item.SOPInstanceUID}.dcm")
            item.save_as(files[-1], enforce_file_format=True)
        for peer in PACS, NODE:
            self.run("storescu", "-R", "-xy", "-aet", "CAMERA", *peer, *files)
        return {file.stem: picture for file, (_, picture) in zip(files, pictures, strict=True)}

    def ask(self, program, study, level, *keys):
        out = self.folder / f"{program}-{study.uid}"
        out.mkdir(exist_ok=True)
        keys = f"QueryRetrieveLevel={level}", f"StudyInstanceUID={study.uid}", *keys
        options = ["-X"] if program == "findscu" else []
        self.run(program, "-S", *options, "-od", out, *(part for key in keys for part in ("-k", key)), *PACS)
        return sorted(out.iterdir())

    def results(self, study):
        """What C-FIND lists in the study beside the photographs, fetched by C-GET."""
        series = map(dcmread, self.ask("findscu", study, "SERIES", "SeriesInstanceUID", "Modality"))
        uids = "\\".join(item.SeriesInstanceUID for item in series if item.Modality != "OP")
        found = sorted(
            map(dcmread, self.ask("getscu", study, "SERIES", f"SeriesInstanceUID={uids}")), key=lambda r: r.Modality
        )
        return found[:-1], found[-1]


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
def hospital(tmp_path_factory, programs, require, service):
    programs("Orthanc", "redis-server", "storescu", "dciodvfy", "unshare", "nsenter", "ip")
    require(subprocess.run(["unshare", "-rn", "true"]).returncode == 0, "network namespaces are not allowed here")
    folder = tmp_path_factory.mktemp("hospital")
    log, ready = folder / "servers.log", folder / "ready"
    orthanc = {"DicomAet": "PACS", "HttpServerEnabled": False, "StorageDirectory": str(folder / "orthanc")}
    orthanc |= {"DicomAlwaysAllowFind": True, "DicomAlwaysAllowGet": True}
    (folder / "orthanc.json").write_text(json.dumps(orthanc))
    with ExitStack() as stack:
        hold = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && touch "$0" && exec sleep 3600', ready]
        namespace = stack.enter_context(running(hold, log))
        wait_for(ready.exists, "the namespace")
        hospital = Hospital(folder, ["nsenter", "-t", str(namespace.pid), "-U", "-n", "--preserve-credentials"])
        redis = ["redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        for server in redis, ["Orthanc", folder / "orthanc.json"]:
            stack.enter_context(running([*hospital.inside, *server], log))
        configuration = 'broker_url = "redis://127.0.0.1"\n[dicom]\nquiet_seconds = 5\nallowed_callers = ["CAMERA"]'
        hospital.service = service(folder, configuration, hospital.inside)
        stack.enter_context(hospital.service.serving())
        wait_for(lambda: hospital.run("echoscu", *PACS, check=False).returncode == 0, "Orthanc")
        yield hospital


@pytest.fixture(scope="module")
def screened(shared_data, hospital):
    """A study of eight fields, and two visits of another patient between which real lesions appear."""
    cases = hospital.folder / "cases"
    case, truth = change_case(shared_data, cases)
    fields = table(shared_data / "mfiddr" / "index.csv")[:8]
    whole = visits.study(patient=replace(visits.PATIENT, id="ID-0815", issuer="NORTH"), accession_number="B2")
    before, today = visits.study("20240301"), visits.study("20250310")
    pictures = hospital.photograph(whole, [(row["eye"], shared_data / "mfiddr" / row["image"]) for row in fields])
    pictures |= hospital.photograph(before, [(None, cases / case["prior"])])
    pictures |= hospital.photograph(today, [(None, cases / case["current"])])
    hospital.service.await_delivery(3)
    return {
        "whole": (whole, *hospital.results(whole)),
        "today": (today, *hospital.results(today)),
        "pictures": pictures,
        "new": truth,
        "radius": float(case["radius"]),
    }


@pytest.mark.parametrize(("name", "photographs"), [("whole", 8), ("today", 1)])
def test_valid_results_land_in_the_current_study(screened, name, photographs):
    study, segmentations, report = screened[name]
    assert [item.Modality for item in (*segmentations, report)] == ["SEG"] * photographs + ["SR"]
    for item in *segmentations, report:
        assert (item.PatientID, item.get("IssuerOfPatientID", "")) == (study.patient.id, study.patient.issuer)
        assert item.AccessionNumber == study.accession_number
        assert results.validator_errors(item.filename) == []
    assert not results.values(report, "Check patient and eye")
    assert b"Impression" in subprocess.run(["dsrdump", report.filename], check=True, capture_output=True).stdout


def test_masks_read_back_equal_those_computed(screened):
    (segmentation,) = screened["today"][1]
    photo = examine(np.asarray(PIL.Image.open(screened["pictures"][results.source_of(segmentation)])))
    *masks, new = results.masks(segmentation).values()
    for mask, kind in zip(masks, [kind for kind in MASK_KINDS if kind in photo.working_masks], strict=True):
        assert np.array_equal(mask, photo.mask(kind))
    assert masks[0].any() and new.any()


def test_the_reports_coordinates_fall_on_the_lesions(screened):
    _, (segmentation,), report = screened["today"]
    points = np.array([group["Image Region"] for group in results.lesions(report, "new")])
    columns, rows = points.astype(int).T
    assert results.masks(segmentation)["New lesions"][rows, columns].all()
    distances = np.linalg.norm(screened["new"][:, None] - (points - 0.5), axis=2)
    on_a_true_lesion = distances.min(axis=0) < screened["radius"]
    assert on_a_true_lesion.sum() >= 2 and on_a_true_lesion.mean() > 0.5


def test_no_patient_is_named_in_logs_or_file_names(screened, hospital):
    names = " ".join(map(str, (hospital.folder / "data").rglob("*")))
    everything = hospital.service.log.read_text() + names
    assert "revision 1" in everything
    assert not [secret for secret in ("Quillfeather", "ID-4711", "ID-0815") if secret in everything]
