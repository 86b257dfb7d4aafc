"""Which candidates are listed as lesions: those that are the grade's evidence. The rest stay doubtful."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from analysis.findings import LESION_KINDS, RED_LESIONS, Lesion, LesionKind, Method, Photo
from analysis.manifest import chosen
from analysis.risks import CHOSEN_THRESHOLDS, Risks, RiskThresholds, grade_of

LIKELY = 0.35
"""Fainter candidates are too many on a noisy camera to be evidence."""
_LEAST_SCORES: dict[Method, dict[LesionKind, float]] = {
    "default": {kind: chosen("thresholds")[kind] for kind in LESION_KINDS},
    "classic": dict.fromkeys(LESION_KINDS, 0.5),
}
_KINDS_AT_GRADE: dict[int, tuple[LesionKind, ...]] = {0: (), 1: ("microaneurysm",)}


def listed(photos: Sequence[Photo], risks: Risks, thresholds: RiskThresholds = CHOSEN_THRESHOLDS) -> list[Photo]:
    """One eye's photographs, each with the lesions that bear out the eye's risks."""
    kinds = _KINDS_AT_GRADE.get(grade_of(risks, thresholds), LESION_KINDS)
    least = _LEAST_SCORES[photos[0].method]
    allowed = [candidate for photo in photos for candidate in photo.candidates if candidate.kind in kinds]

    def sure(wanted: Callable[[Lesion], bool], or_best: bool) -> set[Lesion]:
        among = list(filter(wanted, allowed))
        best = sorted((each for each in among if or_best and each.score >= LIKELY), key=lambda each: each.score)[-1:]
        return {each for each in among if each.score >= least[each.kind]} or set(best)

    lesions = sure(lambda each: each.kind in RED_LESIONS, or_best=True)
    if lesions:  # bright lesions are diabetic only beside red ones
        lesions |= sure(lambda each: each.kind not in RED_LESIONS and not each.is_macular_exudate, or_best=False)
        if risks.macular_exudate is None or risks.macular_exudate >= thresholds.macular_exudate:
            lesions |= sure(lambda each: each.is_macular_exudate, or_best=risks.macular_exudate is not None)
    return [replace(photo, lesions=tuple(filter(lesions.__contains__, photo.candidates))) for photo in photos]
