"""One eye's grade, from all its fields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, Protocol

from analysis import Grade, LesionKind, Photo, Risks, grade_with, is_macular_exudate
from assessment.thresholds import DEFAULT_THRESHOLDS, Thresholds

OedemaRisk = Literal[0, 1, 2]
"""No hard exudate; exudate farther than a disc diameter from the fovea; exudate within one."""


class Located(Protocol):
    """A lesion of one photograph, or of a whole eye."""

    @property
    def kind(self) -> LesionKind: ...

    @property
    def fovea_distance(self) -> float | None: ...


@dataclass(frozen=True)
class EyeGrade:
    risks: Risks
    dr_grade: Grade
    oedema_risk: OedemaRisk | None
    """None where the macula was not seen."""
    vertical_cdr: float | None
    glaucoma_suspect: bool
    amd_suspect: bool
    other_abnormality: bool
    evidence_agrees: bool
    """Whether the listed lesions fit the grade."""

    @property
    def referable(self) -> bool:
        return self.dr_grade >= 2 or self.oedema_risk == 2

    @property
    def vision_threatening(self) -> bool:
        return self.dr_grade >= 3 or self.oedema_risk == 2


def grade_eye(
    photos: Sequence[Photo], risks: Risks, lesions: Sequence[Located], thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> EyeGrade:
    """From the eye's gradable photographs. `lesions` lists each of its lesions once."""
    ratios = [photo.vertical_cdr for photo in photos if photo.vertical_cdr is not None]
    ratio = round(median(ratios), 2) if ratios else None  # as it will be printed
    # A comparison with the prior can reveal lesions that today's photographs alone left in doubt.
    grade = max(grade_with(risks, lesions, thresholds), least_grade(lesions))
    is_cupped = (ratio or 0) >= thresholds.vertical_cdr and thresholds.bears_out_cup(risks)
    return EyeGrade(
        risks,
        grade,
        oedema_risk(lesions, any(photo.macula_seen for photo in photos)),
        ratio,
        glaucoma_suspect=risks.glaucoma >= thresholds.glaucoma or is_cupped,
        amd_suspect=risks.amd >= thresholds.amd,
        other_abnormality=risks.other_abnormality >= thresholds.other_abnormality,
        evidence_agrees=evidence_agrees(grade, lesions),
    )


def oedema_risk(lesions: Sequence[Located], macula_seen: bool) -> OedemaRisk | None:
    if any(is_macular_exudate(lesion.kind, lesion.fovea_distance) for lesion in lesions):
        return 2
    if not macula_seen:
        return None
    return 1 if any(lesion.kind == "hard_exudate" for lesion in lesions) else 0


def least_grade(lesions: Iterable[Located]) -> Grade:
    """The grade that these lesions define, if all are real."""
    kinds = {lesion.kind for lesion in lesions}
    return 2 if kinds - {"microaneurysm"} else 1 if kinds else 0


def evidence_agrees(grade: Grade, lesions: Sequence[Located]) -> bool:
    return grade >= least_grade(lesions) and (grade == 0 or bool(lesions))
