"""Photographs, priors, mosaics and overlays, for the viewer's script."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Semaphore
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from sqlalchemy.orm import Session

from dicom_node.console.access import Caller, Number, Visitor
from dicom_node.console.pictures import Joined, Picture, Pictures
from dicom_node.console.records import by_source, instance_or_404, revision_or_404, study_or_404
from dicom_node.intake.pixels import Unusable
from dicom_node.ledger.queries import earlier_visits
from dicom_node.ledger.tables import StudyRow
from reports import wording
from reports.assessment import Assessment, EyeAssessment

router = APIRouter(prefix="/studies/{study_id}")

_GONE = "This photograph is no longer held here. Open it in the PACS."
_drawing = Semaphore(2)  # bounds the memory that decoded photographs take


@router.get("/photographs/{instance_id}/field.jpg")
def field(request: Request, caller: Visitor, study_id: Number, instance_id: Number) -> Response:
    key = _key(caller, study_id, instance_id)
    with _pictures(request) as pictures:
        return _placed(pictures.photograph(key))


@router.get("/photographs/{instance_id}/thumbnail.jpg")
def thumbnail(request: Request, caller: Visitor, study_id: Number, instance_id: Number) -> Response:
    key = _key(caller, study_id, instance_id)
    with _pictures(request) as pictures:
        return Response(pictures.thumbnail(key), media_type="image/jpeg")


@router.get("/photographs/{instance_id}/{layer}.png")
def anatomy(
    request: Request, caller: Visitor, study_id: Number, instance_id: Number, layer: Literal["vessels", "disc"]
) -> Response:
    key = _key(caller, study_id, instance_id, examined=True)
    with _pictures(request) as pictures:
        png = pictures.anatomy(key, ("vessels",) if layer == "vessels" else ("disc", "cup"))
    return Response(png, media_type="image/png")


@router.get("/revisions/{number}/eyes/{index}/prior/{instance_id}.jpg")
def prior(
    request: Request, caller: Visitor, study_id: Number, number: Number, index: Number, instance_id: Number
) -> Response:
    key = _key(caller, study_id, instance_id, examined=True)
    with caller.node.ledger.reading() as session:
        study, eye = _eye(session, study_id, number, index)
        prior_keys = _prior_keys(caller, session, study, eye)
    if not prior_keys:
        raise HTTPException(404, "The prior photographs were withdrawn, or are no longer held here.")
    with _pictures(request) as pictures:
        return _placed(pictures.prior(key, prior_keys, eye.comparison not in ("different_eye", "other_eye")))


@router.get("/revisions/{number}/eyes/{index}/mosaic/{visit}.jpg")
def mosaic(
    request: Request,
    caller: Visitor,
    study_id: Number,
    number: Number,
    index: Number,
    visit: Literal["current", "prior"],
) -> Response:
    joined, _ = _joined(request, caller, study_id, number, index)
    picture = joined.current if visit == "current" else joined.prior
    if picture is None:
        raise HTTPException(404, "No prior photograph joins this mosaic.")
    return _placed(picture)


@router.get("/revisions/{number}/eyes/{index}/mosaic/grids")
def mosaic_grids(
    request: Request, caller: Visitor, study_id: Number, number: Number, index: Number
) -> dict[str, dict[str, object]]:
    """For each photograph in the mosaic, where a grid over its field lands. The script places lesions by it."""
    joined, uids = _joined(request, caller, study_id, number, index)
    return {uids[key]: {"square": grid.square, "rows": grid.rows} for key, grid in joined.grids.items()}


def _joined(request: Request, caller: Caller, study_id: int, number: int, index: int) -> tuple[Joined, dict[str, str]]:
    """An eye's mosaic, and its photographs' UIDs by their keys."""
    with caller.node.ledger.reading() as session:
        study, eye = _eye(session, study_id, number, index)
        held = by_source(row for row in study.instances if not row.removed_at)
        uids = {held[p.source].key: p.source.uid for p in eye.photographs if p.gradable and p.source in held}
        prior_keys = _prior_keys(caller, session, study, eye) if eye.progression else ()
    if not uids:
        raise HTTPException(404, "This eye has no gradable photograph to make a mosaic of.")
    caller.audit_once("viewed", study_id)
    with _pictures(request) as pictures:
        return pictures.joined(tuple(uids), prior_keys), uids


@contextmanager
def _pictures(request: Request) -> Iterator[Pictures]:
    with _drawing:
        try:
            yield request.app.state.pictures
        except FileNotFoundError:
            raise HTTPException(404, _GONE) from None
        except Unusable as unusable:
            raise HTTPException(404, f"It cannot be shown: {wording.PROBLEMS[unusable.problem]}.") from None


def _placed(picture: Picture) -> Response:
    placing = json.dumps({"square": picture.square, "aligned": picture.aligned})
    return Response(picture.jpeg, media_type="image/jpeg", headers={"X-Placing": placing})


def _key(caller: Caller, study_id: int, instance_id: int, *, examined: bool = False) -> str:
    with caller.node.ledger.reading() as session:
        instance = instance_or_404(study_or_404(session, study_id), instance_id)
    if instance.removed_at:
        raise HTTPException(404, _GONE)
    if examined and instance.state not in ("examined", "withdrawn"):
        raise HTTPException(404, "This photograph was not analysed.")
    caller.audit_once("viewed", study_id)
    return instance.key


def _eye(session: Session, study_id: int, number: int, index: int) -> tuple[StudyRow, EyeAssessment]:
    study = study_or_404(session, study_id)
    eyes = Assessment.from_json(revision_or_404(study, number).assessment).eyes
    if index >= len(eyes):
        raise HTTPException(404, "This revision has no such eye.")
    return study, eyes[index]


def _prior_keys(caller: Caller, session: Session, study: StudyRow, eye: EyeAssessment) -> tuple[str, ...]:
    """Looked for among this patient's visits only, because cameras reuse UIDs."""
    earlier = earlier_visits(session, study, caller.node.settings.dicom.issuer)
    visits = [visit for visit in earlier if eye.prior and visit.uid == eye.prior.study.uid]
    held = by_source(
        row for visit in visits for row in visit.instances if row.state == "examined" and not row.removed_at
    )
    return tuple(held[source].key for source in (eye.prior.sources if eye.prior else ()) if source in held)
