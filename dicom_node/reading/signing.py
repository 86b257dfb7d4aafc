"""Drafts and signatures. Each names the revision that its reader saw, and fails if that is no longer the latest."""

import time
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from assessment import Assessment, BadReading, EyeReading, Reading, Signature, corrections
from dicom_node.ledger.console_tables import DraftRow, UserRow
from dicom_node.ledger.tables import RevisionRow, StudyRow
from dicom_node.reading import audit
from dicom_node.work import revisions
from reports import wording


class Superseded(Exception):
    """The study has changed since the user saw it."""


def latest_if_seen(study: StudyRow, seen: int) -> RevisionRow:
    if not study.revisions or study.revisions[-1].number != seen:
        raise Superseded
    return study.revisions[-1]


def machine_assessment(study: StudyRow) -> Assessment:
    """What every reading of the latest revision is applied to."""
    row = revisions.machine_revision(study)
    if row is None:
        raise BadReading("This study is withdrawn, so there is nothing to sign.")
    return Assessment.from_json(row.assessment)


def last_signed(rows: Sequence[RevisionRow]) -> RevisionRow | None:
    return next((row for row in revisions.in_force(rows) if row.is_signed), None)


def drafts_of(session: Session, study: StudyRow) -> list[DraftRow]:
    return list(session.scalars(select(DraftRow).where(DraftRow.study_id == study.id)))


def starting_point(study: StudyRow, draft: DraftRow | None) -> Reading:
    """The reader's own draft, else what was signed, else those earlier corrections that still apply."""
    last = study.revisions[-1]
    if draft and draft.revision == last.number:
        return Reading.from_json(draft.reading)
    if last.is_signed:
        return Assessment.from_json(last.assessment).reading or Reading()
    signed = last_signed(study.revisions)
    if draft and not (signed and signed.number > draft.revision):
        return _carried_over(Reading.from_json(draft.reading), machine_assessment(study))
    earlier = Assessment.from_json(signed.assessment).reading if signed else None
    return _carried_over(earlier or Reading(), machine_assessment(study))


def _carried_over(reading: Reading, machine: Assessment) -> Reading:
    """Verdicts on lesions only: a grade or an impression given before a late photograph could hide what it shows."""
    findings = {f.tracking_uid: f for eye in machine.eyes for f in (*eye.findings, *eye.resolved, *eye.rejected)}
    usable = {item.source.uid for item in machine.photographs if item.gradable}
    return Reading(
        accepted=tuple(uid for uid in reading.accepted if uid in findings),
        rejected=tuple(uid for uid in reading.rejected if uid in findings),
        not_new=tuple(uid for uid in reading.not_new if uid in findings and findings[uid].status == "new"),
        added=tuple(lesion for lesion in reading.added if lesion.spot.source_uid in usable),
    )


def save_draft(session: Session, study: StudyRow, seen: int, user: UserRow, reading: Reading) -> None:
    """It is kept even if the revision was replaced meanwhile, so that no work is lost."""
    discard_draft(session, study, user)
    session.add(
        DraftRow(study_id=study.id, user_id=user.id, revision=seen, saved_at=time.time(), reading=reading.to_json())
    )


def discard_draft(session: Session, study: StudyRow, user: UserRow) -> None:
    session.execute(delete(DraftRow).where(DraftRow.study_id == study.id, DraftRow.user_id == user.id))


def why_unsignable(assessment: Assessment) -> str | None:
    if assessment.identity_in_doubt:
        return "Confirm the patient and the eyes, or withdraw the photographs, before signing."
    return None


def sign(
    session: Session, study: StudyRow, seen: int, reading: Reading, user: UserRow, address: str, site: str, note: str
) -> RevisionRow:
    """Issue the signed revision. `session` must be a writing one, which no other writer overlaps."""
    last = latest_if_seen(study, seen)
    read = corrections.apply_reading(machine_assessment(study), reading)
    if obstacle := why_unsignable(read):
        raise BadReading(obstacle)
    if last.is_signed and not note.strip():
        raise BadReading("An addendum needs a reason.")
    signature = Signature(user.full_name, datetime.now().astimezone(), site, note.strip())
    revision = revisions.append(session, study, corrections.sign(read, signature))
    discard_draft(session, study, user)
    detail = f"revision {revision.number}, {revision.status}, {read.outcome}: {describe(reading)}"
    audit.record(session, audit.Actor(user.name, address), "signed", study.id, detail)
    return revision


def describe(reading: Reading) -> str:
    """What a reading changes, without its free text."""
    verdicts = {"accepted": reading.accepted, "rejected": reading.rejected, "not new": reading.not_new}
    parts = [f"{wording.counted(len(uids), 'lesion')} {name}" for name, uids in verdicts.items() if uids]
    parts += [f"{wording.counted(len(reading.added), 'lesion')} added"] if reading.added else []
    for eye in reading.eyes:
        untouched = vars(EyeReading(eye.eye))
        stated = [f"{name.replace('_', ' ')} {value}" for name, value in vars(eye).items() if value != untouched[name]]
        parts += [f"{wording.EYES[eye.eye].lower()}: {', '.join(stated)}"] if stated else []
    choices = {
        "impression edited": reading.impression,
        "identity confirmed": reading.identity_checked,
        f"outcome raised to {reading.outcome}": reading.outcome,
    }
    return "; ".join([*parts, *(name for name, made in choices.items() if made)]) or "no corrections"
