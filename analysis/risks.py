"""The graders' probabilities, and the thresholds that turn them into a grade."""

from dataclasses import dataclass
from typing import Literal

from analysis.manifest import chosen

Grade = Literal[0, 1, 2, 3, 4]
_CHOSEN = chosen("graders")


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
    macular_exudate: float | None = None
    """Within a disc diameter of the fovea. None from a method that has only its lesions to go by."""


@dataclass(frozen=True)
class RiskThresholds:
    """One for each of `Risks`, reached at its value or above."""

    any_dr: float = _CHOSEN["any_dr"]
    referable_dr: float = _CHOSEN["referable_dr"]
    severe_dr: float = _CHOSEN["severe_dr"]
    proliferative_dr: float = _CHOSEN["proliferative_dr"]
    amd: float = _CHOSEN["amd"]
    glaucoma: float = _CHOSEN["glaucoma"]
    other_abnormality: float = _CHOSEN["other_abnormality"]
    macular_exudate: float = _CHOSEN["macular_exudate"]


CHOSEN_THRESHOLDS = RiskThresholds()


def grade_of(risks: Risks, thresholds: RiskThresholds = CHOSEN_THRESHOLDS) -> Grade:
    """The highest grade whose threshold is reached."""
    steps: dict[Grade, bool] = {
        1: risks.any_dr >= thresholds.any_dr,
        2: risks.referable_dr >= thresholds.referable_dr,
        3: risks.severe_dr >= thresholds.severe_dr,
        4: risks.proliferative_dr >= thresholds.proliferative_dr,
    }
    return max((grade for grade, reached in steps.items() if reached), default=0)
