"""How one study relates to the others in the ledger."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from assessment import is_same_patient
from dicom_node.ledger.tables import InstanceRow, StudyRow

_COUNTS = (InstanceRow.state != "withdrawn") & (InstanceRow.state != "duplicate")
# Built once, since each received photograph runs it, and building takes longer than running.
_OWN_UIDS = select(InstanceRow.uid).where(
    InstanceRow.study_id == bindparam("study"), InstanceRow.is_photograph, _COUNTS
)
_SHARING_A_UID = (
    select(InstanceRow.study_id)
    .where(InstanceRow.uid.in_(_OWN_UIDS), InstanceRow.study_id != bindparam("study"), _COUNTS)
    .distinct()
)


def earlier_visits(session: Session, study: StudyRow, site_issuer: str) -> list[StudyRow]:
    """The patient's earlier studies, from the latest back."""
    if study.taken_at is None or not study.patient.is_identified:
        return []
    earlier = select(StudyRow).where(StudyRow.patient_id == study.patient_id, StudyRow.taken_at < study.taken_at)
    rows = session.scalars(earlier.order_by(StudyRow.taken_at.desc(), StudyRow.id.desc()))
    return [row for row in rows if is_same_patient(study.patient, row.patient, site_issuer)]


def same_id_later(session: Session, study: StudyRow) -> Sequence[StudyRow]:
    """The received studies that might take this one as their prior."""
    if study.taken_at is None or not study.patient.is_identified:
        return []
    later = select(StudyRow).where(StudyRow.patient_id == study.patient_id, StudyRow.taken_at > study.taken_at)
    return [row for row in session.scalars(later) if not row.fetched and not row.patient.conflicts_with(study.patient)]


def shares_study_uid(session: Session, study: StudyRow) -> bool:
    others = select(StudyRow.id).join(InstanceRow).where(StudyRow.uid == study.uid, StudyRow.id != study.id, _COUNTS)
    return session.scalar(others) is not None


def studies_sharing_a_uid(session: Session, study: StudyRow) -> Sequence[int]:
    """The other studies that hold an object with the UID of one of this study's photographs."""
    return session.scalars(_SHARING_A_UID, {"study": study.id}).all()
