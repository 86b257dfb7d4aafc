"""Which candidates are listed as lesions.

A dot that would be dismissed in a healthy eye is a lesion in an eye full of them, so the least
score falls as the photograph's risk of retinopathy rises.
"""

from collections.abc import Sequence

import numpy as np

from analysis.findings import Lesion, LesionKind

LEAST_SCORES: dict[LesionKind, tuple[float, float]] = {
    "microaneurysm": (0.77, 0.54),
    "haemorrhage": (0.92, 0.62),
    "hard_exudate": (0.95, 0.8),
    "cotton_wool_spot": (0.95, 0.9),
}
"""In an eye that looks healthy, and in one that has retinopathy; chosen by training/thresholds.py."""
HEALTHY_TO_DISEASED = 0.4, 0.9  # risk of any retinopathy


def listed(candidates: Sequence[Lesion], any_dr: float) -> tuple[Lesion, ...]:
    least = {kind: np.interp(any_dr, HEALTHY_TO_DISEASED, scores) for kind, scores in LEAST_SCORES.items()}
    return tuple(candidate for candidate in candidates if candidate.score >= least[candidate.kind])
