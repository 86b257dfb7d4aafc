"""The stated limits at their true size, under a cap on memory."""

import os
import socket
import subprocess
import sys

import cv2
from pydicom import uid
from pynetdicom import AE, build_context

from dicom_node.demo.processes import wait_for
from dicom_node.intake import limits
from dicom_node.ledger.tables import InstanceRow
from tests.support import visits

CAP = 2 * 2**30
EXAMINE = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
import cv2
from analysis import examine
from dicom_node.intake.pixels import read_dicom_pixels
cv2.setNumThreads(1)
photo = examine(read_dicom_pixels(Path(sys.argv[2])))
print(photo.gradable, photo.mask("vessels").size)
"""


def test_a_hundred_megapixels_are_examined_within_two_gigabytes(tmp_path):
    rgb = cv2.resize(visits.pixels(), (10_000, 10_000))
    visits.photograph(visits.study(), rgb=rgb).save_as(tmp_path / "large.dcm", enforce_file_format=True)
    command = [sys.executable, "-c", EXAMINE, str(CAP), tmp_path / "large.dcm"]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert run.stdout.split() == ["True", str(limits.PIXELS)], run.stderr


def test_the_hundred_and_first_photograph_is_refused(clinic):
    study, thumbnail = visits.study(), visits.thumbnail()
    photographs = (visits.photograph(study, rgb=thumbnail) for _ in range(101))
    assert clinic.send(*photographs) == [0] * 100 + [0xA700]


def test_an_endless_object_is_cut_off_and_leaves_nothing(clinic, monkeypatch):
    monkeypatch.setattr(limits, "ABORT_BYTES", 2**20)
    endless = visits.small(visits.study(), ICCProfile=bytes(2**23))
    association = AE().associate("127.0.0.1", clinic.port, [build_context(endless.SOPClassUID, uid.JPEGBaseline8Bit)])
    assert "Status" not in association.send_c_store(endless)
    wait_for(lambda: not any(clinic.node.store.incoming.iterdir()), "the half-received file to go", 60)
    assert not clinic.rows(InstanceRow)


def test_a_caller_that_speaks_no_dicom_disturbs_nobody(clinic):
    with socket.create_connection(("127.0.0.1", clinic.port)) as stranger:
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert clinic.send(visits.small(visits.study())) == [0]
