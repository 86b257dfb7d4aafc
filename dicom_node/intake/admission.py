"""Filing one received object under its study, with the jobs that follow from it."""

import hashlib
import logging
import time
from dataclasses import replace
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dicom_node.intake import limits
from dicom_node.intake.header import Header
from dicom_node.ledger import jobs
from dicom_node.ledger.queries import studies_sharing_a_uid
from dicom_node.ledger.tables import InstanceRow, StudyRow
from dicom_node.node import Node
from dicom_node.store import new_key
from reports.study import Study

log = logging.getLogger(__name__)


class StudyFull(Exception):
    pass


def admit(node: Node, file: Path, header: Header, caller: str) -> None:
    """Keep `file`, unless the very same is already held. The file comes first: a row must never lack one."""
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    key = new_key()
    node.store.keep(file, node.store.original(key))
    with node.ledger.writing() as session:
        study = _study_row(session, header.study, node.settings.dicom.caller_issuers.get(caller, ""))
        photographs = select(func.count()).where(InstanceRow.study == study, InstanceRow.is_photograph)
        known = session.scalar(select(InstanceRow).where(InstanceRow.study == study, InstanceRow.digest == digest))
        held = session.scalar(photographs.where(InstanceRow.state != "duplicate")) or 0
        full = not known and header.is_photograph and held >= limits.PHOTOGRAPHS_PER_STUDY
        if full:
            study.overfull = True
        elif not known:
            _add_instance(session, study, header, key, digest, caller)
        else:
            _try_again_if_failed(session, study, known)
        # Only photographs reopen a reported study: another node's results could answer ours for ever.
        if not known and (header.is_photograph or not study.revisions):
            study.quiet_at = time.time() + node.settings.dicom.quiet_seconds
            jobs.schedule(session, "report", study.id, study.quiet_at)
    if known or full:
        node.store.original(key).unlink()
    if full:
        raise StudyFull(f"The study is over the limit of {limits.PHOTOGRAPHS_PER_STUDY} photographs")


def _study_row(session: Session, header: Study, caller_issuer: str) -> StudyRow:
    """The row for this Study UID and patient. Two patients under one UID get a row each."""
    patient = replace(header.patient, issuer=header.patient.issuer or caller_issuer)
    namesakes = session.scalars(select(StudyRow).where(StudyRow.uid == header.uid).order_by(StudyRow.id)).all()
    study = next((row for row in namesakes if not row.patient.conflicts_with(patient)), None)
    if study is None:
        study = StudyRow(uid=header.uid, patient_id=patient.id, issuer="", header=header, received_at=time.time())
        session.add(study)
        for other in namesakes:  # their reports must now carry the warning
            jobs.schedule(session, "report", other.id)
    study.header = study.header.completed_by(header)
    study.issuer, study.taken_at = study.issuer or patient.issuer, study.header.taken_at
    session.flush()
    return study


def _try_again_if_failed(session: Session, study: StudyRow, instance: InstanceRow) -> None:
    """Sending it again is what anyone would try."""
    if instance.state == "failed":
        instance.state = "received"
        jobs.schedule(session, "examine", instance.id)
    if instance.state == "received" or any(last.outcome == "not_analysed" for last in study.revisions[-1:]):
        jobs.schedule(session, "report", study.id, study.quiet_at)


def _add_instance(session: Session, study: StudyRow, header: Header, key: str, digest: str, caller: str) -> None:
    instance = InstanceRow(
        study_id=study.id,
        uid=header.source.uid,
        source=header.source,
        key=key,
        digest=digest,
        caller=caller,
        received_at=time.time(),
        is_photograph=header.is_photograph,
        state="received" if header.is_photograph else "not_a_photograph",
    )
    session.add(instance)
    session.flush()
    if header.is_photograph:
        jobs.schedule(session, "examine", instance.id)
        for other in studies_sharing_a_uid(session, study):
            jobs.schedule(session, "report", other)
    log.info("Received object %d of study %d from %r", instance.id, study.id, caller)
