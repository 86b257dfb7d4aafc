"""Debian's Orthanc as the PACS, and DCMTK as the camera.

Orthanc cannot be told where to listen, so everything runs in a network namespace that has only loopback.
"""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import PIL.Image
from pydicom import dcmread
from pydicom.encaps import encapsulate

from dicom_node.demo.processes import running, wait_for
from tests.support import visits

NODE, PACS = ("-aec", "RETINODE", "127.0.0.1", "11112"), ("-aec", "PACS", "127.0.0.1", "4242")
DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


@dataclass
class Hospital:
    folder: Path
    inside: list
    """Put before a command, to run it in the hospital's network."""

    def run(self, *command, check=True):
        return subprocess.run([*self.inside, *map(str, command)], check=check, capture_output=True, timeout=1200)

    def photograph(self, study, pictures, peers=(PACS, NODE)):
        """Send (eye, JPEG file) pairs, with their bytes as they are. Returns the files by their objects' UIDs."""
        files = []
        for number, (eye, picture) in enumerate(pictures, 1):
            columns, rows = PIL.Image.open(picture).size
            item = visits.small(study, eye, Rows=rows, Columns=columns, InstanceNumber=number)
            item.PixelData = encapsulate([picture.read_bytes()])
            files.append(self.folder / f"{item.SOPInstanceUID}.dcm")
            item.save_as(files[-1], enforce_file_format=True)
        for peer in peers:
            self.run("storescu", "-R", "-xy", "-aet", "CAMERA", *peer, *files)
        return {file.stem: picture for file, (_, picture) in zip(files, pictures, strict=True)}

    def results(self, study):
        """What C-FIND lists in the study beside the photographs, fetched by C-GET, in the order of their series."""
        series = map(dcmread, self._ask("findscu", study, "SeriesInstanceUID", "Modality"))
        uids = "\\".join(item.SeriesInstanceUID for item in series if item.Modality != "OP")
        found = map(dcmread, self._ask("getscu", study, f"SeriesInstanceUID={uids}")) if uids else []
        return sorted(found, key=lambda item: (item.SeriesNumber, item.InstanceNumber))

    def _ask(self, program, study, *keys):
        out = self.folder / f"{program}-{study.uid}"
        out.mkdir(exist_ok=True)
        keys = "QueryRetrieveLevel=SERIES", f"StudyInstanceUID={study.uid}", *keys
        options = ["-X"] if program == "findscu" else []
        self.run(program, "-S", *options, "-od", out, *(part for key in keys for part in ("-k", key)), *PACS)
        return sorted(out.iterdir())


@contextmanager
def open_hospital(folder, **orthanc):
    """Ask for the `isolation` fixture first. `orthanc` adds to its configuration."""
    log, ready = folder / "servers.log", folder / "ready"
    configuration = {
        "DicomAet": "PACS",
        "StorageDirectory": str(folder / "orthanc"),
        "DicomModalities": {"node": ["RETINODE", "127.0.0.1", 11112]},
        "DicomAlwaysAllowFind": True,
        "DicomAlwaysAllowGet": True,
    }
    (folder / "orthanc.json").write_text(json.dumps(configuration | orthanc))
    with running(
        ["unshare", "-rn", "sh", "-c", 'ip link set lo up && touch "$0" && exec sleep 3600', ready], log
    ) as net:
        wait_for(ready.exists, "the namespace")
        hospital = Hospital(folder, ["nsenter", "-t", str(net.pid), "-U", "-n", "--preserve-credentials"])
        with running([*hospital.inside, "Orthanc", folder / "orthanc.json"], log):
            wait_for(lambda: hospital.run("echoscu", *PACS, check=False).returncode == 0, "Orthanc")
            yield hospital
