"""The graders' probabilities, and the thresholds that turn them into a grade."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal

import numpy as np

Grade = Literal[0, 1, 2, 3, 4]


@dataclass(frozen=True)
class Risks:
    """Calibrated probabilities. The first four are of an ICDR grade of at least 1, 2, 3 and 4."""

    any_dr: float
    referable_dr: float
    severe_dr: float
    proliferative_dr: float
    amd: float
    glaucoma: float
    other_abnormality: float


@dataclass(frozen=True)
class Thresholds:
    """Each is reached at its value or above. Those named as in `Risks` are chosen by training/graders.py."""

    any_dr: float = 0.45
    referable_dr: float = 0.38
    severe_dr: float = 0.35
    proliferative_dr: float = 0.45
    amd: float = 0.19
    glaucoma: float = 0.63
    other_abnormality: float = 0.22
    vertical_cdr: float = 0.7
    cdr_asymmetry: float = 0.2
    glaucoma_with_cup: float = 0.1
    """The glaucoma risk that both cup rules need, since a cup is overstated in one healthy eye in ten."""
    formation_per_year: float = 2
    routine_recall_months: int = 12
    early_recall_months: int = 6

    def bears_out_cup(self, risks: Risks) -> bool:
        return risks.glaucoma >= self.glaucoma_with_cup


DEFAULT_THRESHOLDS = Thresholds()


def grade_of(risks: Risks, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> Grade:
    """The highest grade whose threshold is reached."""
    steps: dict[Grade, bool] = {
        1: risks.any_dr >= thresholds.any_dr,
        2: risks.referable_dr >= thresholds.referable_dr,
        3: risks.severe_dr >= thresholds.severe_dr,
        4: risks.proliferative_dr >= thresholds.proliferative_dr,
    }
    return max((grade for grade, reached in steps.items() if reached), default=0)


def worst(risks: Sequence[Risks]) -> Risks:
    """Disease in any field is disease in the eye."""
    return Risks(*np.max([astuple(each) for each in risks], axis=0).tolist())
