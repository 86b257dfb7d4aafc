"""A node's real receiver, ledger and jobs. The test takes the workers' place, and so decides the order."""

import time
from datetime import UTC, datetime

from sqlalchemy import select, update

from assessment import corrections
from assessment.reading import Reading, Signature, Withdrawal
from assessment.record import Assessment
from dicom_node.commands.status import read_status
from dicom_node.demo import camera
from dicom_node.demo.processes import free_port
from dicom_node.intake.receiver import start_receiver
from dicom_node.ledger import jobs
from dicom_node.ledger.tables import DeliveryRow, JobRow, StudyRow
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.work import revisions
from dicom_node.work.running import run_job


class Clinic:
    def __init__(self, folder, archive, options):
        """`options` are top-level settings, or else keys of [dicom]. The PACS is not searched unless they say so."""
        settings = {key: value for key, value in options.items() if key in Settings.model_fields}
        dicom = {"port": free_port(), "quiet_seconds": 0} | {k: v for k, v in options.items() if k not in settings}
        settings["pacs"] = {"port": archive.port, "priors": "off"} | settings.get("pacs", {})
        settings["storage"] = {"min_free_mb": 0} | settings.get("storage", {})
        self.archive, self.port = archive, dicom["port"]
        self.node = Node.open(Settings(**{"data_dir": folder, "dicom": dicom} | settings))
        self.node.prepare()
        self.receiver = start_receiver(self.node, lambda: None)
        archive.node_port = self.port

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
            session.execute(update(JobRow).values(due_at=time.time() - 1, leased_until=0))
            session.execute(update(DeliveryRow).values(due_at=0))
            session.execute(update(StudyRow).where(StudyRow.search_due_at > 0).values(search_due_at=1))

    def rows(self, table):
        with self.node.ledger.reading() as session:
            return session.scalars(select(table).order_by(table.id)).all()

    def status(self):
        return read_status(self.node, 20)

    def assessments(self, study):
        with self.node.ledger.reading() as session:
            return [Assessment.from_json(row.assessment) for row in _row(session, study).revisions]

    def priors(self, study, eye="L"):
        """For each revision, the UID of the study that the eye was compared with, or why there was none."""
        eyes = (next(each for each in assessment.eyes if each.eye == eye) for assessment in self.assessments(study))
        return [each.comparison if isinstance(each.comparison, str) else each.prior.study.uid for each in eyes]

    def sign(self, study, **corrected):
        with self.node.ledger.writing() as session:
            row = _row(session, study)
            machine = Assessment.from_json(revisions.machine_revision(row).assessment)
            read = corrections.apply_reading(machine, Reading(**corrected))
            revisions.append(session, row, corrections.sign(read, Signature("A Reader", datetime.now(UTC))))
        self.work()

    def withdraw(self, study, eyes="LR"):
        with self.node.ledger.writing() as session:
            row = _row(session, study)
            instances = [instance for instance in row.instances if instance.source.eye in eyes]
            revisions.withdraw(session, row, instances, Withdrawal("A Reader", datetime.now(UTC), "Wrong patient"))
        self.work()


def _row(session, study):
    return session.scalars(select(StudyRow).where(StudyRow.uid == study.uid)).one()
