"""`retinode demo`."""

import shlex
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pydicom import dcmread
from rich.console import Console

from assessment import Eye, Patient, Study, new_uid
from dicom_node import simulated_eye
from dicom_node.demo import camera
from dicom_node.demo.installation import Installation, installation
from reports import codes, wording

_USER = "demo"
_PATIENT = Patient("DEMO-1", name="Simulated^Patient", birth_date="19600101")
_VISITS: list[tuple[str, str, dict[Eye, list[int]]]] = [
    ("20250310", "2 lesions in the right eye, 3 in the left", {"R": [0, 1], "L": [0, 1, 2]}),
    ("20260316", "right eye unchanged, left eye 3 new and 1 gone", {"R": [0, 1], "L": [0, 1, 3, 4, 5]}),
]


def run_demo(out: Path, console: Console, exit_when_done: bool) -> None:
    """With no terminal there is no one to stop it, so it then exits too."""
    for ending in signal.SIGTERM, signal.SIGHUP:  # so that the servers stop with it
        signal.signal(ending, signal.default_int_handler)
    out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="demo-", dir=out)).resolve()
    console.print("Starting a node and an archive on this machine.")
    with installation(folder, quiet_seconds=2) as local:
        for number, (date, truth, eyes) in enumerate(_VISITS, 1):
            console.print(f"\nVisit {number}, simulated: {truth}", style="bold")
            study = Study(new_uid(), _PATIENT, date=date, time="0930", accession_number=f"DEMO{number}")
            photographs = []
            for index, (eye, lesions) in enumerate(eyes.items(), 1):
                rgb, _ = simulated_eye.photograph(eye, lesions, seed=10 * number + index)
                photographs.append(camera.ophthalmic_photograph(rgb, study, eye, index))
                photographs[-1].save_as(folder / f"visit-{number}-{eye}.dcm", enforce_file_format=True)
            camera.send(photographs, local.port)
            local.await_delivery(study)
            _print_report(local.archive, study, console)
        console.print(f"\nMachine results, unverified until a reader signs. {wording.DISCLAIMER}\n", style="dim")
        console.print(f"The results, as the archive holds them: {local.archive}", soft_wrap=True)
        console.print(f"The simulated photographs and the node's log: {folder}", soft_wrap=True)
        _open_console(local, console, stay=not exit_when_done and sys.stdin.isatty() and sys.stdout.isatty())


def _open_console(local: Installation, console: Console, stay: bool) -> None:
    if not stay:
        command = shlex.join([sys.executable, "-m", "dicom_node", "serve", f"--config={local.folder}/retinode.toml"])
        console.print(f"\nThe demo now stops. To open its console: {command}", soft_wrap=True)
    console.print(f"\nConsole:  http://127.0.0.1:{local.console_port}/", style="bold")
    console.print(f"User:     {_USER}\nPassword: {local.add_user(_USER, 'Demo Reader')}  (for this run only)")
    if stay:
        console.print("\nPress Ctrl+C to stop.")
        with suppress(KeyboardInterrupt):
            while local.check_alive():
                time.sleep(1)


def _print_report(archive: Path, study: Study, console: Console) -> None:
    results = (dcmread(file, stop_before_pixels=True) for file in archive.iterdir())
    reports = (result for result in results if result.Modality == "SR" and result.StudyInstanceUID == study.uid)
    report = max(reports, key=lambda revision: revision.SeriesNumber)
    console.print(report.SeriesDescription, style="cyan")
    for section in report.ContentSequence:
        for item in section.get("ContentSequence", []):
            if item.ConceptNameCodeSequence[0].CodeValue == codes.IMPRESSION.value:
                console.print(item.TextValue)
