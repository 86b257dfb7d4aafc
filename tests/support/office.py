"""A node with a console, driven in this process: the test files the photographs and runs the jobs."""

import re
from dataclasses import replace

from fastapi.testclient import TestClient
from sqlalchemy import select

from assessment.reading import Reading
from assessment.record import Assessment
from dicom_node.console import accounts
from dicom_node.console.app import create_app
from dicom_node.intake.admission import admit
from dicom_node.intake.header import read_header
from dicom_node.ledger import jobs
from dicom_node.ledger.console_tables import AuditRow
from dicom_node.ledger.tables import StudyRow
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.work.running import run_job
from tests.support import visits

PASSWORD = "correct horse battery"
USERS = {"rita": ["reader"], "ravi": ["reader"], "ada": ["administrator"]}
HOSTILE = replace(visits.PATIENT, id="=A1<img src=x onerror=alert(1)>", name="+1+1</script><marquee>^'\"{{7*7}};-2")
PRIOR, PROGRESSING, UNGRADABLE = 1, 2, 3
"""The studies that `Office.fill` makes."""


class Browser(TestClient):
    def csrf(self, path="/password"):
        return re.search(r'name="csrf" value="([^"]+)"', self.get(path).text)[1]

    def log_in(self, name, password=PASSWORD, **fields):
        form = {"name": name, "password": password, "csrf": self.csrf("/login"), **fields}
        return self.post("/login", data=form, follow_redirects=False)

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf(), **fields})

    def read(self, action, study, seen, note="", **reading):
        return self.submit(
            f"/studies/{study}/revisions/{seen}/{action}", reading=Reading(**reading).to_json(), note=note
        )


class Office:
    def __init__(self, folder, **settings):
        defaults = {"dicom": {"quiet_seconds": 0}, "pacs": {"priors": "off"}, "storage": {"min_free_mb": 0}}
        self.node = Node.open(Settings(data_dir=folder, **defaults | settings))
        self.node.prepare()
        self.app = create_app(self.node)

    def add_users(self):
        password_hash = accounts.hash_password(PASSWORD)
        with self.node.ledger.writing() as session:
            for name, roles in USERS.items():
                accounts.add(session, name, f"{name.title()} Test", roles, password_hash)

    def fill(self):
        before, today = visits.study("20250310"), visits.study("20260316", accession_number="A2")
        later = visits.pixels("L", (0, 1, 3, 4, 5), seed=2)
        self.receive(visits.photograph(before))
        self.receive(visits.photograph(today, "R"), visits.photograph(today, "L", later))
        self.receive(visits.photograph(visits.study(patient=HOSTILE, accession_number=""), "L", visits.blurred()))

    def receive(self, *objects):
        for item in objects:
            file = self.node.store.incoming / item.SOPInstanceUID
            item.save_as(file, enforce_file_format=True)
            admit(self.node, file, read_header(file), "CAMERA")
        self.work("examine", "report")

    def work(self, *kinds):
        for _ in range(100):
            with self.node.ledger.reading() as session:
                job = next((job for job in session.scalars(jobs.to_ring()) if job.kind in kinds), None)
            if job is None:
                return
            run_job(self.node, job.kind, job.subject)
        raise AssertionError("the jobs never settle")

    def browser(self, name=None, **options):
        browser = Browser(self.app, **options)
        if name:
            assert browser.log_in(name).status_code == 303
        return browser

    def revisions(self, study_id):
        """Each one's status and assessment."""
        with self.node.ledger.reading() as session:
            rows = session.get_one(StudyRow, study_id).revisions
            return [(row.status, Assessment.from_json(row.assessment)) for row in rows]

    def statuses(self, study_id):
        return [status for status, _ in self.revisions(study_id)]

    def new_lesions(self, study_id):
        return [f.tracking_uid for f in self.revisions(study_id)[-1][1].eyes[1].findings if f.status == "new"]

    def rows(self, table):
        with self.node.ledger.reading() as session:
            return session.scalars(select(table).order_by(table.id)).all()

    def trail(self):
        return [(row.user, row.action, row.study_id) for row in self.rows(AuditRow)]
