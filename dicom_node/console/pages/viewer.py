"""Photographs, priors, mosaics and overlays, for the viewer's script."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Semaphore
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from assessment import Assessment, EyeAssessment, Prior
from dicom_node.console.access import Caller, Number, Visitor
from dicom_node.console.layers import Grid, Joined, Picture, Pictures
from dicom_node.console.records import by_source, instance_or_404, revision_or_404, study_or_404
from dicom_node.intake.pixels import Unusable
from dicom_node.ledger.queries import earlier_visits
from dicom_node.ledger.tables import InstanceRow, StudyRow
from reports import wording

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


@dataclass(frozen=True)
class _Eye:
    """One eye of one revision, with the store's keys of what is still held of it."""

    assessment: EyeAssessment
    version: str
    instances: list[InstanceRow]
    prior_keys: tuple[str, ...]

    def key(self, instance_id: int) -> str:
        key = next((row.key for row in self.instances if row.id == instance_id), None)
        if key is None:
            raise HTTPException(404, _GONE)
        return key


def _find_eye(caller: Visitor, study_id: Number, number: Number, index: Number) -> _Eye:
    with caller.node.ledger.reading() as session:
        study = study_or_404(session, study_id)
        assessment = Assessment.from_json(revision_or_404(study, number).assessment)
        if index >= len(assessment.eyes):
            raise HTTPException(404, "This revision has no such eye.")
        eye, held = assessment.eyes[index], by_source(row for row in study.instances if not row.removed_at)
        prior_keys = _prior_keys(earlier_visits(session, study, caller.node.settings.dicom.issuer), eye.prior)
    caller.audit_once("viewed", study_id)
    return _Eye(eye, assessment.version, [held[p.source] for p in eye.photographs if p.source in held], prior_keys)


def _prior_keys(earlier: list[StudyRow], prior: Prior | None) -> tuple[str, ...]:
    """Looked for among this patient's visits only, because cameras reuse UIDs."""
    rows = (row for visit in earlier for row in visit.instances)
    held = by_source(row for row in rows if row.state == "examined" and not row.removed_at)
    return tuple(held[source].key for source in (prior.sources if prior else ()) if source in held)


Eye = Annotated[_Eye, Depends(_find_eye)]
_EYE = "/revisions/{number}/eyes/{index}"


@router.get(_EYE + "/anatomy/{instance_id}/{layer}.png")
def anatomy(request: Request, eye: Eye, instance_id: Number, layer: Literal["vessels", "disc"]) -> Response:
    with _pictures(request) as pictures:
        png = pictures.anatomy(
            eye.key(instance_id), eye.version, ("vessels",) if layer == "vessels" else ("disc", "cup")
        )
    return Response(png, media_type="image/png")


@router.get(_EYE + "/prior/{instance_id}.jpg")
def prior(request: Request, eye: Eye, instance_id: Number) -> Response:
    if not eye.prior_keys:
        raise HTTPException(404, "The prior photographs were withdrawn, or are no longer held here.")
    may_align = eye.assessment.comparison not in ("different_eye", "other_eye")
    with _pictures(request) as pictures:
        return _placed(pictures.prior(eye.key(instance_id), eye.prior_keys, eye.version, may_align))


@router.get(_EYE + "/mosaic/{visit}.jpg")
def mosaic(request: Request, eye: Eye, visit: Literal["current", "prior"]) -> Response:
    joined = _joined(request, eye)
    picture = joined.current if visit == "current" else joined.prior
    if picture is None:
        raise HTTPException(404, "No prior photograph joins this mosaic.")
    return _placed(picture)


@router.get(_EYE + "/mosaic/grids")
def mosaic_grids(request: Request, eye: Eye) -> dict[str, Grid]:
    """By the photographs' UIDs. The script places lesions with them."""
    grids = _joined(request, eye).grids
    return {row.uid: grids[row.key] for row in eye.instances if row.key in grids}


def _joined(request: Request, eye: _Eye) -> Joined:
    gradable = {photograph.source for photograph in eye.assessment.photographs if photograph.gradable}
    keys = tuple(row.key for row in eye.instances if row.source in gradable)
    if not keys:
        raise HTTPException(404, "No gradable photograph of this eye is held to make a mosaic of.")
    with _pictures(request) as pictures:
        return pictures.joined(keys, eye.prior_keys if eye.assessment.progression else (), eye.version)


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


def _key(caller: Caller, study_id: int, instance_id: int) -> str:
    with caller.node.ledger.reading() as session:
        instance = instance_or_404(study_or_404(session, study_id), instance_id)
    if instance.removed_at:
        raise HTTPException(404, _GONE)
    caller.audit_once("viewed", study_id)
    return instance.key
