"""Which candidates are listed as lesions.

A dot that would be dismissed in a healthy eye is a lesion in an eye full of them, so the least
score falls as the photograph's risk of retinopathy rises.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from analysis.findings import Lesion, LesionKind

LEAST_SCORES: dict[LesionKind, tuple[float, float]] = {
    "microaneurysm": (0.9, 0.6),
    "haemorrhage": (0.9, 0.6),
    "hard_exudate": (0.95, 0.7),
    "cotton_wool_spot": (0.95, 0.7),
}
"""In an eye that looks healthy, and in one that has retinopathy; chosen by training/thresholds.py."""
_HEALTHY_TO_DISEASED = 0.4, 0.9  # risk of any retinopathy


def listed(
    candidates: Sequence[Lesion], any_dr: float, least_scores: Mapping[LesionKind, tuple[float, float]] = LEAST_SCORES
) -> tuple[Lesion, ...]:
    least = {kind: np.interp(any_dr, _HEALTHY_TO_DISEASED, scores) for kind, scores in least_scores.items()}
    return tuple(candidate for candidate in candidates if candidate.score >= least[candidate.kind])
