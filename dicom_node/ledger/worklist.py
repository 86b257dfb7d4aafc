"""Keeping a study's row of the worklist true."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_node.ledger import word_index
from dicom_node.ledger.console_tables import WorklistRow
from dicom_node.ledger.tables import DeliveryRow, RevisionRow, StudyRow

NO_OUTCOME = 99
"""The urgency of a study that has no revision yet, or is withdrawn."""


def refresh(session: Session, study: StudyRow) -> None:
    """Call it in every transaction that changes a study's header, revisions or deliveries."""
    if study.fetched:
        return
    session.flush()
    latest = select(RevisionRow).where(RevisionRow.study_id == study.id).order_by(RevisionRow.number.desc())
    last = session.scalar(latest.limit(1))
    waiting = select(DeliveryRow.held).where(DeliveryRow.study_id == study.id, DeliveryRow.delivered_at.is_(None))
    holds = set(session.scalars(waiting))
    row = session.get(WorklistRow, study.id) or _awaiting_analysis(study)
    if last and last.number != row.revision:
        _show(row, last)
    row.held, row.undelivered = True in holds, False in holds or bool(last and not last.published)
    row.troubled = row.undelivered or (row.unread and (row.failed or row.check_identity))
    session.add(row)
    word_index.index(session, study)


def _awaiting_analysis(study: StudyRow) -> WorklistRow:
    return WorklistRow(
        id=study.id,
        received_at=study.received_at,
        urgency=NO_OUTCOME,
        rank=0,
        revision=0,
        status="",
        headline="Being analysed",
        reasons="",
        new_lesions=0,
        signer="",
        unread=True,
        signed=False,
        failed=False,
        check_identity=False,
    )


def _show(row: WorklistRow, revision: RevisionRow) -> None:
    # Imported here because the receiver, which issues no revisions, need not load the analysis.
    from assessment import TABLE, Assessment
    from reports import wording

    assessment = Assessment.from_json(revision.assessment)
    causes = () if assessment.withdrawal else assessment.causes
    row.revision, row.status, row.headline = revision.number, revision.status, revision.headline
    row.urgency = NO_OUTCOME if assessment.withdrawal else list(TABLE).index(assessment.outcome)
    row.rank, row.new_lesions = revision.rank, revision.new_lesions
    row.reasons = "; ".join(dict.fromkeys(wording.REASONS[cause.reason] for cause in causes))
    row.signer = assessment.signature.name if assessment.signature else ""
    row.unread, row.signed = revision.status == "preliminary", revision.is_signed
    row.failed, row.check_identity = revision.failed, revision.identity_in_doubt
