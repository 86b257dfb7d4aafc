import tempfile

import pytest
from pynetdicom import _config
from sqlalchemy import select, update

from dicom_node.commands.status import read_status
from dicom_node.demo import camera
from dicom_node.demo.processes import free_port
from dicom_node.intake.receiver import start_receiver
from dicom_node.ledger import jobs
from dicom_node.ledger.tables import DeliveryRow, JobRow
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.work.running import run_job


class Clinic:
    """A node's real receiver, ledger and jobs. The test takes the workers' place, and so decides the order."""

    def __init__(self, folder, archive, dicom):
        self.archive, self.port = archive, free_port()
        dicom = {"port": self.port, "quiet_seconds": 0} | dicom
        self.node = Node.open(Settings(data_dir=folder, dicom=dicom, pacs={"port": archive.port}))
        self.node.prepare()
        self.receiver = start_receiver(self.node, lambda: None)

    def send(self, *objects, caller="CAMERA"):
        return camera.send(objects, self.port, caller)

    def work(self, unless=lambda job: False):
        for _ in range(200):
            with self.node.ledger.reading() as session:
                job = next((job for job in session.scalars(jobs.to_ring()) if not unless(job)), None)
            if job is None:
                return
            run_job(self.node, job.kind, job.subject)
        raise AssertionError("the jobs never settle")

    def screen(self, *objects, caller="CAMERA"):
        """Send a study, and return the archive's latest report on it."""
        assert self.send(*objects, caller=caller) == [0] * len(objects)
        self.work()
        reports = (item for item in self.archive.stored if item.Modality == "SR")
        return [report for report in reports if report.StudyInstanceUID == objects[0].StudyInstanceUID][-1]

    def skip_the_wait(self):
        with self.node.ledger.writing() as session:
            session.execute(update(JobRow).values(due_at=0, leased_until=0))
            session.execute(update(DeliveryRow).values(due_at=0))

    def rows(self, table):
        with self.node.ledger.reading() as session:
            return session.scalars(select(table).order_by(table.id)).all()

    def status(self):
        return read_status(self.node, 20)


@pytest.fixture
def open_clinic(tmp_path, archive, examine_once, monkeypatch):
    monkeypatch.setattr("dicom_node.work.examining.examine", examine_once)
    # The receiver sets these for its whole process.
    monkeypatch.setattr(tempfile, "tempdir", tempfile.tempdir)
    monkeypatch.setattr(_config, "STORE_RECV_CHUNKED_DATASET", False)
    clinics = []

    def open_(**dicom):
        clinics.append(Clinic(tmp_path / "node", archive, dicom))
        return clinics[-1]

    yield open_
    for clinic in clinics:
        clinic.receiver.shutdown()
        clinic.node.ledger.engine.dispose()


@pytest.fixture
def clinic(open_clinic):
    return open_clinic()
