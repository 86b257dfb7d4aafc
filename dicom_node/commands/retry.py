"""`retinode retry`: after a cure, try again what failed, without waiting."""

import time
from collections.abc import Sequence

from sqlalchemy import or_, select

from dicom_node.errors import UserError
from dicom_node.intake.admission import try_again
from dicom_node.ledger import jobs, outbox, prior_search
from dicom_node.ledger.tables import DeliveryRow, InstanceRow, JobRow, RevisionRow, StudyRow
from dicom_node.node import Node


def retry(node: Node, numbers: Sequence[int], accession: str | None) -> int:
    """The studies numbered, or all that have a failure. Returns how many there were."""
    if accession is not None and (len(numbers) != 1 or not outbox.is_accession_number(accession)):
        raise UserError("--accession takes one study's number, and 1 to 16 printable characters with no backslash")
    in_trouble = or_(
        StudyRow.search_error.is_not(None),
        StudyRow.id.in_(select(InstanceRow.study_id).where(InstanceRow.state == "failed")),
        StudyRow.id.in_(select(RevisionRow.study_id).where(RevisionRow.failed)),
        StudyRow.id.in_(select(DeliveryRow.study_id).where(outbox.UNDELIVERED, ~DeliveryRow.held)),
    )
    with node.ledger.writing() as session:
        studies = session.scalars(select(StudyRow).where(StudyRow.id.in_(numbers) if numbers else in_trouble)).all()
        if unknown := set(numbers) - {study.id for study in studies}:
            raise UserError(f"there is no study {min(unknown)}: use the number that `retinode status` shows")
        for study in studies:
            if accession and study.accession_number:
                raise UserError(f"study {study.id} already has an accession number")
            if accession:
                outbox.supply_accession(session, study, accession)
            if study.search_error or (numbers and not study.fetched and not accession):
                prior_search.begin(session, study, node.settings)
            if any(row.state == "failed" for row in study.instances) or any(r.failed for r in study.revisions[-1:]):
                try_again(session, study)
            outbox.hurry(session, study.id)
        for job in session.scalars(select(JobRow).where(JobRow.error.is_not(None))).all():
            jobs.schedule(session, job.kind, job.subject, time.time())
    return len(studies)
