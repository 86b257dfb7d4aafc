"""The cameras, the PACS and the RIS of the fault run. Each remembers what it was told."""

import hashlib
import socketserver
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import cv2
from pydicom import Dataset
from pydicom.encaps import encapsulate
from pynetdicom import AE, StoragePresentationContexts, evt

from assessment.study import Eye, Patient, Study
from assessment.uids import derived_uid
from dicom_node import simulated_eye
from dicom_node.demo import camera
from dicom_node.pacs.dimse import FIND

SENDERS = 8
SURNAME, ID_PREFIX = "Quillfeather", "MRN-77"
NODE_PORT, PACS_PORT, RIS_PORT, CONSOLE_PORT = 11112, 4242, 2575, 8080
_STORESCU = "/usr/bin/storescu"  # DCMTK's: pynetdicom installs a namesake


class Cameras:
    """Each patient comes twice. The service is on trial and not the networks, so most pictures are soon refused.

    One patient in 50 has full-size photographs, one in five thumbnails, and the rest grey pictures.
    """

    def __init__(self, folder: Path, studies: int) -> None:
        self.acknowledged: dict[str, tuple[Study, bytes]] = {}
        self.refusals = self.released = 0
        self._folder, self._studies, self._open = folder, studies, True
        self._pool = ThreadPoolExecutor(SENDERS)
        self._full_size = [
            simulated_eye.photograph("L", lesions, seed)[0] for seed, lesions in enumerate([(0,), (0, 3)])
        ]
        self._thumbnail = cv2.resize(self._full_size[0], (64, 64), interpolation=cv2.INTER_AREA)
        self._sending: set[int] = set()

    @property
    def busy(self) -> bool:
        return bool(self._sending)

    def release(self) -> None:
        """One study to each sender."""
        numbers = range(self.released, min(self.released + SENDERS, self._studies))
        self.released = numbers.stop
        self._sending.update(numbers)
        for number in numbers:
            self._pool.submit(self._send, number)

    def close(self) -> None:
        self._open = False
        self._pool.shutdown()

    def _send(self, number: int) -> None:
        person, visit = divmod(number, 2)
        patient = Patient(f"{ID_PREFIX}{person:04}", name=f"{SURNAME}^Number{person}", birth_date="19600101")
        study = Study(derived_uid("study", number), patient, date=f"{2024 + visit}0301", accession_number=f"A{number}")
        rgb = self._full_size[visit] if person % 50 == 1 else self._thumbnail
        grey = person % 50 != 1 and person % 5 != 0
        eyes: list[Eye] = ["L", "R"] if number % 10 == 0 else ["L"]
        for eye in eyes:
            photograph, file = camera.ophthalmic_photograph(rgb, study, eye), self._folder / f"{number}{eye}.dcm"
            if grey:
                photograph.SamplesPerPixel, photograph.PhotometricInterpretation = 1, "MONOCHROME2"
                photograph.PixelData = encapsulate([cv2.imencode(".jpg", rgb[..., 1])[1].tobytes()])
            photograph.save_as(file, enforce_file_format=True)
            command = [_STORESCU, "-R", "-xy", "-aet", "CAMERA", "127.0.0.1", str(NODE_PORT), str(file)]
            while self._open and subprocess.run(command, capture_output=True).returncode:
                self.refusals += 1
                time.sleep(3)
            self.acknowledged[photograph.SOPInstanceUID] = study, photograph.PixelData
        self._sending.discard(number)


@dataclass(frozen=True)
class Stored:
    study_uid: str
    modality: str
    series_number: int
    digest: bytes
    evidence: frozenset[str]


class Pacs:
    """It lists no priors, so those are the node's own."""

    def __init__(self) -> None:
        self.copies: dict[str, list[Stored]] = defaultdict(list)
        self._ae = AE("PACS")
        self._ae.supported_contexts = StoragePresentationContexts
        self._ae.add_supported_context(FIND)

    def start(self) -> None:
        handlers: list[evt.EventHandlerType] = [(evt.EVT_C_STORE, self._store), (evt.EVT_C_FIND, lambda _: iter(()))]
        self._ae.start_server(("127.0.0.1", PACS_PORT), block=False, evt_handlers=handlers)

    def stop(self) -> None:
        self._ae.shutdown()

    def _store(self, event: evt.Event) -> int:
        item, digest = event.dataset, hashlib.sha256(event.encoded_dataset()).digest()
        stored = Stored(item.StudyInstanceUID, item.Modality, item.SeriesNumber, digest, _evidence(item))
        self.copies[item.SOPInstanceUID].append(stored)
        return 0


def _evidence(item: Dataset) -> frozenset[str]:
    studies = item.get("CurrentRequestedProcedureEvidenceSequence", [])
    series = (each for study in studies for each in study.ReferencedSeriesSequence)
    return frozenset(image.ReferencedSOPInstanceUID for each in series for image in each.ReferencedSOPSequence)


class Ris(socketserver.TCPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", RIS_PORT), _Exchange)
        self.messages: dict[str, set[bytes]] = defaultdict(set)
        """The distinct messages under each accession number."""
        Thread(target=self.serve_forever, daemon=True).start()


class _Exchange(socketserver.StreamRequestHandler):
    server: Ris

    def handle(self) -> None:
        block = b""
        while not block.endswith(b"\x1c\r"):
            if not (piece := self.request.recv(65_536)):
                return
            block += piece
        segments = {line[:3]: line.split("|") for line in block[1:-2].decode().split("\r")}
        self.server.messages[segments["OBR"][3].partition("^")[0]].add(block)
        self.wfile.write(f"\x0bMSH|^~\\&|RIS||||||ACK|1|P|2.5.1\rMSA|AA|{segments['MSH'][9]}\r\x1c\r".encode())
