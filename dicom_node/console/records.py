"""Finding what an address names, or answering that there is no such thing."""

from collections.abc import Iterable

from fastapi import HTTPException
from sqlalchemy.orm import Session

from assessment import Source
from dicom_node.ledger.tables import InstanceRow, RevisionRow, StudyRow


def study_or_404(session: Session, study_id: int) -> StudyRow:
    study = session.get(StudyRow, study_id)
    if study is None or study.fetched:
        raise HTTPException(404, f"There is no study {study_id}.")
    return study


def revision_or_404(study: StudyRow, number: int) -> RevisionRow:
    revision = next((row for row in study.revisions if row.number == number), None)
    if revision is None:
        raise HTTPException(404, f"Study {study.id} has no revision {number}.")
    return revision


def instance_or_404(study: StudyRow, instance_id: int) -> InstanceRow:
    instance = next((row for row in study.instances if row.id == instance_id), None)
    if instance is None:
        raise HTTPException(404, f"Study {study.id} has no object {instance_id}.")
    return instance


def by_source(instances: Iterable[InstanceRow]) -> dict[Source, InstanceRow]:
    """Where several objects share a UID, the one that was examined, else the first."""
    ranked = sorted(instances, key=lambda row: (row.state == "examined", row.state == "withdrawn", -row.id))
    return {row.source: row for row in ranked}
