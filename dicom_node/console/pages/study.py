"""One study: its viewer, report, history and deliveries."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydicom import dcmread
from sqlalchemy.orm import Session

from assessment import TABLE, Assessment, BadReading, Reading, corrections, is_same_patient
from dicom_node.console import scene
from dicom_node.console.access import LARGEST_NUMBER, Caller, Number, Visitor
from dicom_node.console.records import revision_or_404, study_or_404
from dicom_node.console.rendering import page, see_other
from dicom_node.intake import admission
from dicom_node.ledger import jobs, outbox
from dicom_node.ledger.console_tables import DraftRow
from dicom_node.ledger.queries import earlier_visits, same_id_later
from dicom_node.ledger.tables import RevisionRow, StudyRow
from dicom_node.reading import audit, signing
from reports import wording

router = APIRouter(prefix="/studies/{study_id}")


@router.get("")
def study_page(
    request: Request,
    caller: Visitor,
    study_id: Number,
    revision: Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER)] = None,
    addendum: bool = False,
) -> Response:
    with caller.node.ledger.reading() as session:
        study = study_or_404(session, study_id)
        row = revision_or_404(study, revision) if revision else next(reversed(study.revisions), None)
        if row is None:
            response = page(request, "awaiting.html", study=study)
        else:
            response = page(request, "study.html", **_contents(caller, session, study, row, addendum))
    caller.audit("viewed", study_id, f"revision {row.number}" if row else "")
    return response


def _contents(caller: Caller, session: Session, study: StudyRow, row: RevisionRow, addendum: bool) -> dict[str, Any]:
    issued, is_latest = Assessment.from_json(row.assessment), row is study.revisions[-1]
    drafts = signing.drafts_of(session, study)
    own = next((draft for draft in drafts if draft.user_id == caller.user.id), None)
    may_read = is_latest and caller.user.is_reader and not issued.withdrawal
    editing = may_read and (not row.is_signed or addendum or bool(own and own.revision == row.number))
    machine = signing.machine_assessment(study) if editing else None
    reading = signing.starting_point(study, own) if editing else None
    shown = _as_read(machine, reading) if machine and reading else issued
    described = {
        "url": f"/studies/{study.id}",
        "groups": scene.groups(study, row.number, shown),
        "lesions": scene.lesions(shown),
        "marks": scene.MARKS,
        "grades": [eye.grade for eye in shown.eyes],
        "day": wording.day(study.taken_at),
        "reading": reading,
        "revision": row.number,
    }
    return {
        "study": study,
        "row": row,
        "issued": issued,
        "shown": shown,
        "machine": machine,
        "reading": reading,
        "is_latest": is_latest,
        "may_read": may_read,
        "has_draft": bool(editing and own and own.revision == row.number),
        "stale_draft": _stale(own, row) if is_latest else None,
        "other_readers": [d.user for d in drafts if d is not own and d.revision == row.number],
        "signed_before": signing.last_signed(study.revisions[: row.number - 1]),
        "analysing": jobs.find(session, "report", study.id) is not None,
        "visits": _visits(session, study, caller.node.settings.dicom.issuer),
        "outcomes": list(TABLE),
        "scene": msgspec.to_builtins(described),
    }


def _visits(session: Session, study: StudyRow, site_issuer: str) -> list[StudyRow]:
    later = [row for row in same_id_later(session, study) if is_same_patient(study.patient, row.patient, site_issuer)]
    later.sort(key=lambda row: str(row.taken_at), reverse=True)
    return [*later, study, *earlier_visits(session, study, site_issuer)]


def _as_read(machine: Assessment, reading: Reading) -> Assessment:
    try:
        return corrections.apply_reading(machine, reading)
    except BadReading:  # an unfinished draft: the script's first preview says what it lacks
        return machine


def _stale(draft: DraftRow | None, row: RevisionRow) -> dict[str, Any] | None:
    if draft is None or draft.revision == row.number:
        return None
    reading = Reading.from_json(draft.reading)
    return {"revision": draft.revision, "changes": signing.describe(reading), "impression": reading.impression}


@router.get("/state")
def state(caller: Visitor, study_id: Number) -> dict[str, int]:
    """Lets an open page notice a new revision."""
    with caller.node.ledger.reading() as session:
        return {"revision": len(study_or_404(session, study_id).revisions)}


@router.get("/revisions/{number}/report.pdf")
def report(caller: Visitor, study_id: Number, number: Number) -> Response:
    with caller.node.ledger.reading() as session:
        documents = revision_or_404(study_or_404(session, study_id), number).documents
    key = next((document.key for document in documents if document.kind == "DOC"), None)
    if key is None or not caller.node.store.result(key).exists():
        raise HTTPException(404, "This revision's PDF is not ready yet, or is no longer held here.")
    document = dcmread(caller.node.store.result(key))
    caller.audit("exported", study_id, f"PDF of revision {number}")
    headers = {"Content-Disposition": f'attachment; filename="study-{study_id}-revision-{number}.pdf"'}
    content = document.EncapsulatedDocument[: document.get("EncapsulatedDocumentLength")]
    return Response(content, media_type="application/pdf", headers=headers)


@router.post("/accession")
def supply_accession(caller: Visitor, study_id: Number) -> Response:
    number = accession_number(caller)
    with caller.node.ledger.writing() as session:
        study = study_or_404(session, study_id)
        if not number or study.accession_number:
            raise HTTPException(409, "The study already has an accession number." if number else "Give a number.")
        outbox.supply_accession(session, study, number)
        audit.record(session, caller.actor, "released", study_id, f"held messages, under accession number {number}")
    return see_other(f"/studies/{study_id}#deliveries")


def accession_number(caller: Caller) -> str:
    number = caller.field("accession_number").strip()
    if number and not outbox.is_accession_number(number):
        raise HTTPException(422, "An accession number has at most 16 characters, and no backslash.")
    return number


@router.post("/retry")
def retry(caller: Visitor, study_id: Number) -> Response:
    """A failed analysis, and whatever is undelivered."""
    with caller.node.ledger.writing() as session:
        study = study_or_404(session, study_id)
        if study.revisions and study.revisions[-1].failed:
            admission.try_again(session, study)
        outbox.hurry(session, study_id)
        audit.record(session, caller.actor, "retried", study_id)
    return see_other(f"/studies/{study_id}")
