"""Filing one object under its study, with the jobs that follow from it."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from assessment import Study, is_same_patient
from dicom_node.intake import limits
from dicom_node.intake.header import Header
from dicom_node.ledger import jobs, outbox, prior_search, worklist
from dicom_node.ledger.queries import studies_sharing_a_uid
from dicom_node.ledger.tables import FetchRow, InstanceRow, StudyRow
from dicom_node.node import Node
from dicom_node.store import new_key

log = logging.getLogger(__name__)

# Built once, since building takes longer than running, and the camera waits.
_STUDIES_OF_UID = select(StudyRow).where(StudyRow.uid == bindparam("uid")).order_by(StudyRow.id)
_INSTANCE_OF_KEY = select(InstanceRow.id).where(InstanceRow.key == bindparam("key"))


class StudyFull(Exception):
    pass


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def admit(node: Node, file: Path, header: Header, caller: str) -> None:
    """Keep what a camera or the PACS sent for a report, unless the very same is already held."""
    pacs = node.settings.pacs
    with _filing(node, file) as (session, key, digest):
        instance = file_instance(
            node, session, key, digest, header, caller, forward=pacs.forward_originals and caller != pacs.ae_title
        )
    if instance is None:
        raise StudyFull(f"The study is over the limit of {limits.PHOTOGRAPHS_PER_STUDY} photographs")


def admit_prior(node: Node, file: Path, header: Header, for_study: int) -> None:
    """Keep what a search fetched, if its own header bears out the PACS's answer. It starts no report or search."""
    with _filing(node, file) as (session, key, digest):
        fetch = session.scalar(select(FetchRow).where(FetchRow.study_id == for_study, FetchRow.uid == header.study.uid))
        if fetch is None:
            return
        fetch.arrivals += 1
        patient = replace(header.study.patient, issuer=header.study.patient.issuer or fetch.issuer)
        theirs = is_same_patient(fetch.study.patient, patient, node.settings.dicom.issuer)
        if header.is_own_result or not header.is_photograph or not theirs:
            return
        study = _study_row(session, header.study, patient.issuer, fetched=True)
        same_uid = [row for row in study.instances if row.uid == header.source.uid]
        if removed := [row for row in same_uid if row.is_lacking]:
            removed[0].key, removed[0].digest, removed[0].removed_at = key, digest, None
        elif study.fetched and not same_uid and not _is_full(study):
            _add_instance(session, study, header, key, digest, node.settings.pacs.ae_title)
            jobs.schedule(session, "report", study.id)


def file_instance(
    node: Node, session: Session, key: str, digest: str, header: Header, caller: str, forward: bool = False
) -> InstanceRow | None:
    """The row for a stored file: its own, that of the same object if already held, or None if the study is full."""
    study = _study_row(session, header.study, node.settings.dicom.caller_issuers.get(caller, ""), fetched=False)
    was_fetched, study.fetched = study.fetched, False  # a prior that is now sent for its own sake
    eyes = {row.source.eye for row in study.instances if row.is_photograph}
    instance = known = next((row for row in study.instances if row.digest == digest), None)
    if known:
        if known.removed_at:
            known.key, known.removed_at = key, None
        if known.state == "failed":  # sending it again is what anyone would try
            try_again(session, study)
    elif header.is_photograph and _is_full(study):
        study.overfull = True
    else:
        new_uid = all(row.uid != header.source.uid for row in study.instances)
        instance = _add_instance(session, study, header, key, digest, caller)
        if forward and new_uid:  # or a PACS that routes everything back to us would start a loop
            outbox.queue_original(session, instance)
            worklist.refresh(session, study)
    if was_fetched or (header.is_photograph and header.source.eye not in eyes):
        prior_search.begin(session, study, node.settings)
    # Only photographs reopen a reported study: another node's results could answer ours for ever.
    if was_fetched or (not known and (header.is_photograph or not study.revisions)):
        study.quiet_at = time.time() + node.settings.dicom.quiet_seconds
        jobs.schedule(session, "report", study.id, study.quiet_at)
    elif known and any(last.failed for last in study.revisions[-1:]):
        jobs.schedule(session, "report", study.id, study.quiet_at)
    if was_fetched:
        worklist.refresh(session, study)
    return instance


def try_again(session: Session, study: StudyRow) -> None:
    """Analyse once more what had failed."""
    for instance in study.instances:
        if instance.state == "failed":
            instance.state = "received"
            jobs.schedule(session, "examine", instance.id)
    jobs.schedule(session, "report", study.id, study.quiet_at)


@contextmanager
def _filing(node: Node, file: Path) -> Iterator[tuple[Session, str, str]]:
    """The file comes first, since a row must never lack one. It goes again if no row took it."""
    key, digest = new_key(), digest_of(file)
    node.store.keep(file, node.store.original(key))
    with node.ledger.writing() as session:
        yield session, key, digest
        taken = session.scalar(_INSTANCE_OF_KEY, {"key": key})
    if not taken:
        node.store.original(key).unlink()


def _study_row(session: Session, header: Study, assumed_issuer: str, fetched: bool) -> StudyRow:
    """The row for this Study UID and patient. Two patients under one UID get a row each."""
    patient = replace(header.patient, issuer=header.patient.issuer or assumed_issuer)
    namesakes = session.scalars(_STUDIES_OF_UID, {"uid": header.uid}).all()
    study = next((row for row in namesakes if not row.patient.conflicts_with(patient)), None)
    if study is None:
        study = StudyRow(
            uid=header.uid, patient_id=patient.id, issuer="", header=header, received_at=time.time(), fetched=fetched
        )
        session.add(study)
        for other in namesakes:  # their reports must now carry the warning
            jobs.schedule(session, "report", other.id)
    elif fetched and not study.fetched:
        return study  # what was reported stays as the camera said it
    completed = study.header.completed_by(header), study.issuer or patient.issuer
    if study not in namesakes or completed != (study.header, study.issuer):
        study.header, study.issuer = completed
        study.taken_at = study.header.taken_at
        session.flush()
        outbox.release_held(session, study)
    return study


def _is_full(study: StudyRow) -> bool:
    held = sum(row.is_photograph and row.state not in ("duplicate", "withdrawn") for row in study.instances)
    return held >= limits.PHOTOGRAPHS_PER_STUDY


def _add_instance(session: Session, study: StudyRow, header: Header, key: str, digest: str, caller: str) -> InstanceRow:
    instance = InstanceRow(
        uid=header.source.uid,
        source=header.source,
        key=key,
        digest=digest,
        caller=caller,
        camera=f"{caller} {header.camera}",
        received_at=time.time(),
        is_photograph=header.is_photograph,
        state="received" if header.is_photograph else "not_a_photograph",
    )
    study.instances.append(instance)
    session.flush()
    if header.is_photograph:
        jobs.schedule(session, "examine", instance.id)
        for other in studies_sharing_a_uid(session, study):
            jobs.schedule(session, "report", other)
    log.info("Received an object", extra={"object": instance.id, "study": study.id, "caller": caller})
    return instance
