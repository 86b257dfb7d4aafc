"""Drafting and signing. The script posts the whole reading each time, so what is signed is what was on the screen."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from fastapi import APIRouter, HTTPException, Response

from assessment import BadReading, Reading, corrections
from dicom_node.console import scene
from dicom_node.console.access import Number, Reader
from dicom_node.console.records import revision_or_404, study_or_404
from dicom_node.console.rendering import fragment, see_other
from dicom_node.reading import signing
from reports import narrative

router = APIRouter(prefix="/studies/{study_id}")

SUPERSEDED = "This study has a newer revision than the one you saw, so nothing was issued. Load the page again."


@router.post("/revisions/{seen}/draft")
def save_draft(caller: Reader, study_id: Number, seen: Number) -> Response:
    """Keeps the reading, and answers with what signing it would issue."""
    with refusals():
        reading = Reading.from_json(caller.field("reading"))
        with caller.node.ledger.writing() as session:
            study = study_or_404(session, study_id)
            signing.save_draft(session, study, revision_or_404(study, seen).number, caller.user, reading)
        caller.audit_once("drafted", study_id, f"revision {seen}")
    return preview(caller, study_id, seen)


@router.post("/revisions/{seen}/preview")
def preview(caller: Reader, study_id: Number, seen: Number) -> Response:
    with refusals(), caller.node.ledger.reading() as session:
        study = study_or_404(session, study_id)
        signing.latest_if_seen(study, seen)
        read = corrections.apply_reading(signing.machine_assessment(study), Reading.from_json(caller.field("reading")))
    answer = {
        "html": fragment("preview.html", shown=read),
        "lesions": scene.lesions(read),
        "impression": narrative.editable_impression(read),
        "grades": [eye.grade for eye in read.eyes],
        "comparisons": [narrative.describe_comparison(read, eye) for eye in read.eyes],
        "obstacle": signing.why_unsignable(read),
    }
    return Response(msgspec.json.encode(answer), media_type="application/json")


@router.post("/revisions/{seen}/sign")
def sign(caller: Reader, study_id: Number, seen: Number) -> dict[str, int]:
    site, note = caller.node.settings.site_name, caller.field("note")
    with refusals(), caller.node.ledger.writing() as session:
        study, reading = study_or_404(session, study_id), Reading.from_json(caller.field("reading"))
        revision = signing.sign(session, study, seen, reading, caller.user, caller.address, site, note)
    return {"revision": revision.number}


@router.post("/discard")
def discard_draft(caller: Reader, study_id: Number) -> Response:
    with caller.node.ledger.writing() as session:
        signing.discard_draft(session, study_or_404(session, study_id), caller.user)
    return see_other(f"/studies/{study_id}")


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except BadReading as error:
        raise HTTPException(422, str(error)) from None
    except signing.Superseded:
        raise HTTPException(409, SUPERSEDED) from None
