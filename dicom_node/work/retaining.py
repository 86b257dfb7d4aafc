"""The job that removes old pixels. The ledger keeps every row, and so every report's contents."""

import logging
import time

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from dicom_node.ledger import jobs
from dicom_node.ledger.jobs import Lease
from dicom_node.ledger.queries import same_id_later, shares_study_uid, studies_sharing_a_uid
from dicom_node.ledger.tables import InstanceRow, StudyRow
from dicom_node.node import Node
from dicom_node.pacs import catalogue, routes

log = logging.getLogger(__name__)

_DAY_SECONDS = 86_400
_BATCH = 20  # studies to ask the PACS about, before other jobs have their turn


def retain(node: Node, lease: Lease) -> None:
    """The job's subject is the study that it has got as far as."""
    days = node.settings.storage.retention_days
    if days is None:
        with node.ledger.writing() as session:
            return jobs.continue_at(session, lease, None)
    before = time.time() - days * _DAY_SECONDS
    has_pixels = exists().where(InstanceRow.study_id == StudyRow.id, InstanceRow.removed_at.is_(None))
    old = select(StudyRow).where(StudyRow.id > lease.subject, StudyRow.received_at < before, has_pixels)
    with node.ledger.reading() as session:
        batch = session.scalars(old.order_by(StudyRow.id).limit(_BATCH)).all()
        spent = [study for study in batch if _is_spent(session, study, before)]
    if spent:
        with routes.finding(node.settings) as find:
            for study in spent:
                _remove(node, study.id, catalogue.object_uids(find, study.uid), before)
    with node.ledger.writing() as session:
        jobs.finish(session, lease)
        if len(batch) == _BATCH:
            return jobs.schedule(session, "retain", batch[-1].id)
        return jobs.schedule(session, "retain", 0, time.time() + min(days, 1) * _DAY_SECONDS)


def _is_spent(session: Session, study: StudyRow, before: float) -> bool:
    """Old, delivered, and read, as is every visit that a reader may compare with it."""
    in_use = (
        jobs.find(session, "report", visit.id) or not (visit.fetched or _is_read(visit))
        for visit in (study, *same_id_later(session, study))
    )
    return (
        all(row.received_at < before for row in study.instances)
        and all(row.created_at < before and row.published for row in study.revisions)
        and all(row.delivered_at and row.commit_due_at is None for row in study.deliveries)
        and not any(in_use)
        # Where a UID was used twice, the PACS's copy may be the other one.
        and not (shares_study_uid(session, study) or studies_sharing_a_uid(session, study))
        and all(row.state != "uid_clash" for row in study.instances)
    )


def _is_read(study: StudyRow) -> bool:
    return any(last.status != "preliminary" for last in study.revisions[-1:])


def _remove(node: Node, study_id: int, in_pacs: set[str], before: float) -> None:
    """Rows first: a crash may leave a file too many, but never a row that claims a missing one."""
    with node.ledger.writing() as session:
        study = session.get_one(StudyRow, study_id)
        if not _is_spent(session, study, before):
            return
        # The PACS keeps the first object of a UID, which may be the damaged or withdrawn one.
        uids = [row.uid for row in study.instances if row.state != "duplicate"]
        gone = [
            row for row in study.instances if row.uid in in_pacs and uids.count(row.uid) == 1 and not row.removed_at
        ]
        for row in gone:
            row.removed_at = time.time()
        documents = (document for revision in study.revisions for document in revision.documents)
        files = [node.store.result(document.key) for document in documents if document.uid in in_pacs]
    for row in gone:
        files += [node.store.original(row.key), *node.store.all_findings(row.key)]
    for file in files:
        file.unlink(missing_ok=True)
    if gone:
        log.info("Removed pixels that the PACS holds", extra={"study": study_id, "objects": len(gone)})
