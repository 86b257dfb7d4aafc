"""Which candidates are listed as lesions.

A dot that would be dismissed in a healthy eye is a lesion in an eye full of them, so the least
score falls as the photograph's risk of retinopathy rises.
"""

from collections.abc import Sequence

import numpy as np

from analysis.findings import LESION_KINDS, Lesion
from analysis.manifest import chosen

_CHOSEN = chosen("thresholds")
LEAST_SCORES = {kind: (_CHOSEN[f"{kind}_strict"], _CHOSEN[kind]) for kind in LESION_KINDS}
"""In an eye that looks healthy, and in one that has retinopathy."""
HEALTHY_TO_DISEASED = 0.4, 0.9  # risk of any retinopathy


def listed(candidates: Sequence[Lesion], any_dr: float) -> tuple[Lesion, ...]:
    least = {kind: np.interp(any_dr, HEALTHY_TO_DISEASED, scores) for kind, scores in LEAST_SCORES.items()}
    return tuple(candidate for candidate in candidates if candidate.score >= least[candidate.kind])
