"""`retinode demo`."""

import sys
import tempfile
from pathlib import Path

from pydicom import Dataset, dcmread
from rich.console import Console

from dicom_node.commands.status import read_status
from dicom_node.demo import camera, retina
from dicom_node.demo.processes import free_port, is_listening, running, wait_for
from dicom_node.node import Node
from dicom_node.settings import Settings
from reports.dicom import codes
from reports.product import new_uid
from reports.study import Eye, Patient, Study

_PATIENT = Patient("DEMO-1", name="Simulated^Patient", birth_date="19600101")
_VISITS: list[tuple[str, str, dict[Eye, list[int]]]] = [
    ("20250310", "3 lesions in the left eye, 2 in the right", {"R": [0, 1], "L": [0, 1, 2]}),
    ("20260316", "left eye 3 new and 1 gone, right eye unchanged", {"R": [0, 1], "L": [0, 1, 3, 4, 5]}),
]
_CONFIGURATION = """\
data_dir = "node"
workers = 2

[dicom]
port = {node_port}
quiet_seconds = 2

[pacs]
ae_title = "ARCHIVE"
port = {archive_port}
"""


def run_demo(out: Path, console: Console) -> None:
    out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="demo-", dir=out)).resolve()
    archive, configuration, log = folder / "archive", folder / "retinode.toml", folder / "servers.log"
    node_port, archive_port = free_port(), free_port()
    configuration.write_text(_CONFIGURATION.format(node_port=node_port, archive_port=archive_port))
    qrscp = [sys.executable, "-m", "pynetdicom", "qrscp", "-q", "-aet", "ARCHIVE", "-ba", "127.0.0.1"]
    qrscp += [f"--port={archive_port}", f"--instance-location={archive}", f"--database-location={archive}.sqlite"]

    console.print(f"Starting a node and an archive on this machine. Their log is {log}", soft_wrap=True)
    with running(qrscp, log), running([sys.executable, "-m", "dicom_node", "serve", "--config", configuration], log):
        wait_for(lambda: is_listening(node_port) and is_listening(archive_port), "the servers")
        node = Node.open(Settings.model_construct(data_dir=folder / "node"))
        for number, (date, truth, eyes) in enumerate(_VISITS, 1):
            console.print(f"\nVisit {number}, simulated: {truth}", style="bold")
            study = Study(new_uid(), _PATIENT, date=date, time="0930", accession_number=f"DEMO{number}")
            photographs = [
                camera.ophthalmic_photograph(retina.photograph(eye, lesions, 10 * number + index)[0], study, eye, index)
                for index, (eye, lesions) in enumerate(eyes.items(), 1)
            ]
            for photograph in photographs:
                photograph.save_as(
                    folder / f"visit-{number}-{photograph.ImageLaterality}.dcm", enforce_file_format=True
                )
            camera.send(photographs, node_port)
            _print_report(_await_report(node, archive, study), console)
    console.print(f"\nThe archive's reports and segmentations are in {archive}", soft_wrap=True)
    console.print(f"The simulated photographs are in {folder}", soft_wrap=True)


def _await_report(node: Node, archive: Path, study: Study) -> Dataset:
    """The report as the archive holds it."""

    def delivered() -> bool:
        return any(s.study_uid == study.uid and s.state == "delivered" for s in read_status(node, len(_VISITS)).studies)

    wait_for(delivered, "the results")
    results = (dcmread(file, stop_before_pixels=True) for file in archive.iterdir())
    return next(result for result in results if result.Modality == "SR" and result.StudyInstanceUID == study.uid)


def _print_report(report: Dataset, console: Console) -> None:
    console.print(report.SeriesDescription, style="cyan")
    for item in report.ContentSequence[-2].ContentSequence:
        if item.ConceptNameCodeSequence[0].CodeValue in (codes.IMPRESSION.value, codes.COMMENT.value):
            console.print(item.TextValue)
