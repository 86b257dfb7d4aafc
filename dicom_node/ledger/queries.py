"""How one study relates to the others in the ledger."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_node.ledger.tables import InstanceRow, StudyRow
from dicom_node.priors import is_same_patient


def other_visits(session: Session, study: StudyRow, site_issuer: str) -> tuple[list[StudyRow], list[StudyRow]]:
    """The patient's earlier and later studies, each from the latest back."""
    if study.taken_at is None or not study.patient.is_identified:
        return [], []
    same_id = select(StudyRow).where(StudyRow.patient_id == study.patient_id)
    rows = session.scalars(same_id.order_by(StudyRow.taken_at.desc(), StudyRow.id.desc()))
    visits = [row for row in rows if is_same_patient(study.patient, row.patient, site_issuer)]
    return (
        [row for row in visits if row.taken_at and row.taken_at < study.taken_at],
        [row for row in visits if row.taken_at and row.taken_at > study.taken_at],
    )


def shares_study_uid(session: Session, study: StudyRow) -> bool:
    return session.scalar(select(StudyRow.id).where(StudyRow.uid == study.uid, StudyRow.id != study.id)) is not None


def studies_sharing_a_uid(session: Session, study: StudyRow) -> Sequence[int]:
    """The other studies that hold an object with the UID of one of this study's photographs."""
    ours = select(InstanceRow.uid).where(InstanceRow.study_id == study.id, InstanceRow.is_photograph)
    others = select(InstanceRow.study_id).where(InstanceRow.uid.in_(ours), InstanceRow.study_id != study.id)
    return session.scalars(others.distinct()).all()
