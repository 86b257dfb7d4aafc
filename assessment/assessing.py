"""From examined photographs and earlier visits to the study's assessment."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from analysis import LESION_KINDS, Mosaic, Photo, read_fields, release_buffers, same_eye
from assessment.comparing import compare_with_prior
from assessment.grading import grade_eye
from assessment.outcome import triaged
from assessment.record import (
    Alert,
    Assessment,
    EyeAssessment,
    NotCompared,
    PhotographSummary,
)
from assessment.study import SIDES, Eye, Source
from assessment.thresholds import DEFAULT_THRESHOLDS, Thresholds
from assessment.tracking import find_lesions, positioned
from assessment.visit import EarlierVisit, Visit

log = logging.getLogger(__name__)

_LARGE_STUDY = 12  # photographs, beyond which memory comes before speed
_IDENTITY_ALERTS: dict[NotCompared, Alert] = {"different_eye": "prior_mismatch", "other_eye": "eyes_swapped"}


def assess(
    visit: Visit,
    earlier: Sequence[EarlierVisit] | NotCompared,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    if_none: NotCompared = "no_prior_held",
    *,
    spare_core: bool = False,
) -> Assessment:
    """`earlier` lists the patient's visits from the latest back, or says why none could be looked for.

    `if_none` is the reason given for an eye that has no prior among them. With a `spare_core` both
    eyes are assessed at once, which ends sooner but costs more.
    """
    if len(visit.photos) > _LARGE_STUDY:
        spare_core = False
        release_buffers()
    photographs = _describe_photographs(visit)
    alerts = list(visit.alerts)
    if any(photograph.eye_contradicted for photograph in photographs):
        alerts.append("eye_contradicted")
    priors = () if alerts or isinstance(earlier, str) else earlier
    if_none = "identity_doubt" if alerts else earlier if isinstance(earlier, str) else if_none
    unassessed = []
    for side in *SIDES, None:
        own = _allow_peripheral_fields([photograph for photograph in photographs if photograph.eye == side])
        if own or side:
            unassessed.append(EyeAssessment(side, own, if_none))
    with ThreadPoolExecutor(2 if spare_core else 1) as pool:
        eyes = list(pool.map(lambda eye: _assess_eye(visit, eye, priors, thresholds), unassessed))
    alerts += [alert for reason, alert in _IDENTITY_ALERTS.items() if any(eye.comparison == reason for eye in eyes)]
    if any(eye.is_mixed for eye in eyes):
        alerts.append("mixed_eyes")
    unfinished = if_none in ("query_failed", "retrieve_failed", "prior_pending")
    return triaged(
        Assessment(
            visit.study, visit.version, tuple(eyes), tuple(visit.set_aside), tuple(alerts), unfinished, thresholds
        )
    )


def _describe_photographs(visit: Visit) -> list[PhotographSummary]:
    photos = visit.photos
    sure = {source: source.eye or (photo.eye if photo.eye_is_clear else None) for source, photo in photos.items()}

    def eye_of(source: Source, photo: Photo) -> Eye | None:
        """A peripheral field says little by itself, but its vessels join it to a field that does."""
        if sure[source] or not photo.gradable:
            return sure[source]
        matches = (eye for other, eye in sure.items() if eye and same_eye(photos[other], photo, visit.links))
        return next(matches, photo.eye)

    return [
        PhotographSummary(
            source=source,
            eye=eye_of(source, photo),
            eye_contradicted=photo.eye_is_clear and source.eye not in (None, photo.eye),
            field_centre=source.field_centre or photo.field_centre,
            gradable=photo.gradable,
            quality=round(photo.quality.score, 3),
            defects=photo.quality.defects,
            disc=photo.disc if photo.gradable else None,
            fovea=photo.fovea if photo.gradable else None,
            macula_seen=photo.macula_seen,
            frame=replace(photo.frame, lit=()),
            severe_risk=round(photo.scores.get("severe_dr", 0), 3),
            dirt=photo.dirt,
        )
        for source, photo in photos.items()
    ]


def _allow_peripheral_fields(photographs: Sequence[PhotographSummary]) -> tuple[PhotographSummary, ...]:
    """Beside a good view of the macula, an off-centre field is a protocol's and no photographer's fault."""
    if not any(item.macula_seen and "off_centre" not in item.defects for item in photographs):
        return tuple(photographs)
    return tuple(
        replace(item, defects=tuple(d for d in item.defects if d != "off_centre")) if item.gradable else item
        for item in photographs
    )


def _assess_eye(
    visit: Visit, eye: EyeAssessment, earlier: Sequence[EarlierVisit], thresholds: Thresholds
) -> EyeAssessment:
    photos = {item.source: visit.photos[item.source] for item in eye.photographs if item.gradable}
    if not photos or not all(photo.risks for photo in photos.values()):
        return replace(eye, comparison="ungradable")
    mosaic, taken_at = Mosaic(photos.values(), visit.links), visit.study.taken_at
    risks, agreed = read_fields(list(photos.values()), mosaic, thresholds)
    photos = dict(zip(photos, agreed, strict=True))
    is_mixed = eye.eye is not None and mosaic.has_strangers(photos.values())
    eye = replace(eye, findings=find_lesions(photos, taken_at, mosaic), taken_at=taken_at, is_mixed=is_mixed)
    try:
        eye = compare_with_prior(visit, eye, photos, earlier)
    except Exception:  # a damaged prior must not cost today's findings; the report says that this failed
        log.exception("A comparison failed")
        eye = replace(eye, comparison="failed")
    eye = replace(eye, findings=tuple(positioned(finding, eye) for finding in eye.findings))
    looked_for = {kind for photo in photos.values() for kind in photo.working_masks} | {f.kind for f in eye.findings}
    grade = grade_eye(agreed, risks, eye.findings, thresholds)
    searched_for = tuple(kind for kind in LESION_KINDS if kind in looked_for)
    return replace(eye, searched_for=searched_for, grade=grade, machine_grade=grade)
