"""Choosing an eye's prior among the patient's earlier visits, and comparing the two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from analysis import RED_LESIONS, Comparison, Mosaic, NoMatch, compare, read_fields, same_eye
from assessment.record import (
    EyeAssessment,
    Prior,
    Progression,
    TrendPoint,
)
from assessment.study import SIDES, Eye, Source, Study
from assessment.tracking import find_lesions, follow, positioned, with_rates
from assessment.visit import EarlierVisit, Photos, Visit


@dataclass(frozen=True)
class _PriorEye:
    visit: EarlierVisit
    eye: EyeAssessment
    sources: tuple[Source, ...]

    @property
    def study(self) -> Study:
        return self.visit.assessment.study

    def photos(self) -> Photos:
        return {source: self.visit.photo_of(source) for source in self.sources}


def compare_with_prior(
    visit: Visit, eye: EyeAssessment, photos: Photos, earlier: Sequence[EarlierVisit]
) -> EyeAssessment:
    latest = {side: prior for side in (*SIDES, None) if (prior := _latest(earlier, side))}
    prior, reason = latest.get(eye.eye), eye.comparison
    if prior:
        try:
            return _compared(visit, eye, photos, prior)
        except NoMatch as refusal:
            reason = refusal.reason if eye.eye else "eye_unknown"
    # An undetermined eye may be any eye; a known one that matches the other is mislabelled.
    for side, other in latest.items():
        if side == eye.eye or not _vessels_match(visit, other.photos(), photos):
            continue
        if side and eye.eye:
            return replace(eye, comparison="other_eye", prior=Prior(other.study, other.sources))
        try:
            return _compared(visit, eye, photos, other)
        except NoMatch as refusal:
            prior, reason = other, refusal.reason
    if not prior and latest and (eye.eye is None or None in latest):
        reason = "eye_unknown"
    return replace(eye, comparison=reason, prior=Prior(prior.study, prior.sources) if prior else None)


def _latest(earlier: Sequence[EarlierVisit], side: Eye | None) -> _PriorEye | None:
    for visit in earlier:
        for eye in visit.assessment.eyes:
            sources = tuple(item.source for item in eye.photographs if item.gradable and not item.eye_contradicted)
            if eye.eye == side and sources:
                return _PriorEye(visit, eye, sources)
    return None


def _vessels_match(visit: Visit, priors: Photos, currents: Photos) -> bool:
    return any(same_eye(prior, current, visit.links) for prior in priors.values() for current in currents.values())


def _as_one_eye(prior: _PriorEye, visit: Visit) -> Photos:
    """The prior's photographs, listing what they did when they were read together."""
    photos = prior.photos()
    if not (gradable := {source: photo for source, photo in photos.items() if photo.gradable}):
        return photos
    mosaic = Mosaic(gradable.values(), visit.links)
    _, agreed = read_fields(list(gradable.values()), mosaic, prior.visit.assessment.thresholds)
    return {**photos, **dict(zip(gradable, agreed, strict=True))}


def _compared(visit: Visit, eye: EyeAssessment, photos: Photos, prior: _PriorEye) -> EyeAssessment:
    eye, before = replace(eye, prior=Prior(prior.study, prior.sources)), _as_one_eye(prior, visit)
    comparison = compare(list(before.values()), list(photos.values()), visit.links)
    trend = prior.eye.trend
    # Other models count differently, which is no trend, unless a reader stood behind the count.
    if prior.visit.assessment.version != visit.version and not prior.visit.assessment.signature:
        gradable = {source: photo for source, photo in before.items() if photo.gradable}
        red = sum(finding.kind in RED_LESIONS for finding in find_lesions(gradable, None))
        trend = (TrendPoint(prior.study.taken_at, red),)
    dates = prior.study.taken_at, visit.study.taken_at
    followed = follow(comparison, before, photos, prior.eye, eye.findings, dates)
    progression = Progression(
        compared_share=round(comparison.compared_share, 3),
        resolved=tuple(positioned(finding, eye) for finding in followed.resolved),
        prior_not_assessable=followed.prior_not_assessable,
        unplaced=_unplaced(comparison, {**before, **photos}),
        exudate_area=comparison.exudate_area if prior.eye.exudates_stand else None,
        vertical_cdr=comparison.vertical_cdr,
    )
    eye = replace(
        eye, comparison=progression, findings=followed.present, rejected=followed.rejected, earlier_trend=trend
    )
    return with_rates(eye)


def _unplaced(comparison: Comparison, photos: Photos) -> tuple[Source, ...]:
    return tuple(source for source, photo in photos.items() if photo in comparison.unplaced)
