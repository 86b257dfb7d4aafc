"""The job that makes a revision's documents and puts them in the outbox.

Nothing is sent before the commit, and what is sent is the stored file, so a crash at any point
leaves each destination with one whole set of objects.
"""

import logging
import time
from collections.abc import Iterable
from io import BytesIO
from itertools import chain

from pydicom import Dataset
from sqlalchemy.orm import Session

from assessment import Assessment
from dicom_node.ledger import jobs, outbox, worklist
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.tables import DocumentRow, RevisionRow, StudyRow
from dicom_node.node import Node
from dicom_node.store import new_key
from dicom_node.work import revisions
from reports import documents, rejection_note, structured_report

log = logging.getLogger(__name__)


def publish(node: Node, lease: Lease, report_only: bool = False) -> None:
    with node.ledger.reading() as session:
        study = session.get_one(StudyRow, lease.subject)
        row = next((row for row in study.revisions if not row.published), None)
        if row is None:
            with node.ledger.writing() as writer:
                jobs.finish(writer, lease)
            return
        assessment, revision = Assessment.from_json(row.assessment), revisions.revision_of(row)
        photo = revisions.photo_finder(node, session, study, assessment.version)
        rejected = [document.source for earlier in _taken_back(row) for document in earlier.documents]
        spare_core = not jobs.any_waiting(session)
    results: Iterable[Dataset] = (
        [structured_report(assessment, revision)]
        if report_only
        else documents(assessment, photo, revision, spare_core=spare_core)
    )
    withdrawal = assessment.withdrawal
    notes = [rejection_note(assessment.study, rejected, withdrawal.reason, revision)] if withdrawal and rejected else []
    stored = _store(node, chain(notes, results))
    with node.ledger.writing() as session:
        row = session.get_one(RevisionRow, row.id)
        _queue(node, session, row, stored, revision.is_messaged(assessment))
        jobs.continue_at(session, lease, None if row is row.study.revisions[-1] else time.time())
        worklist.refresh(session, row.study)


def publish_report_only(node: Node, lease: Lease) -> None:
    """A picture that cannot be drawn must not keep the findings from the PACS."""
    log.error("The documents keep failing, so only the Structured Report is sent", extra={"study": lease.subject})
    publish(node, lease, report_only=True)


def _taken_back(row: RevisionRow) -> list[RevisionRow]:
    return revisions.in_force(row.study.revisions[: row.number - 1]) if row.status == "withdrawn" else []


def _queue(node: Node, session: Session, row: RevisionRow, stored: list[DocumentRow], messaged: bool) -> None:
    unsent = [item for item in row.study.deliveries if item.destination == "pacs" and not item.delivered_at]
    for delivery in unsent:
        if delivery.revision in _taken_back(row):  # it would arrive after the note that rejects it
            outbox.cancel(session, delivery)
    row.published = True
    row.documents.extend(stored)
    for document in stored:
        outbox.queue_document(session, document)
    if messaged and node.settings.hl7:
        outbox.queue_message(session, row, "hl7")
    if messaged and node.settings.fhir:
        outbox.queue_message(session, row, "fhir")


def _store(node: Node, results: Iterable[Dataset]) -> list[DocumentRow]:
    rows: list[DocumentRow] = []
    try:
        for result in results:
            key, content = new_key(), BytesIO()
            result.save_as(content, enforce_file_format=True)
            node.store.write(node.store.result(key), content.getvalue())
            uids = {"uid": result.SOPInstanceUID, "series_uid": result.SeriesInstanceUID}
            rows.append(DocumentRow(kind=result.Modality, sop_class_uid=result.SOPClassUID, key=key, **uids))
    except Exception:  # on a full disk, each retry would otherwise take more of it
        for row in rows:
            node.store.result(row.key).unlink()
        raise
    return rows
