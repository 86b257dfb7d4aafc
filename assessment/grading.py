"""One eye's grade, from all its fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, Protocol

from analysis import Grade, LesionKind, Photo, Risks, grade_of, worst
from assessment.thresholds import DEFAULT_THRESHOLDS, Thresholds

OedemaRisk = Literal[0, 1, 2]
"""No hard exudate; exudate farther than a disc diameter from the fovea; exudate within one."""
_MACULAR = 1  # disc diameters from the fovea
_TOO_MANY_FOR_NONE = 5  # lesions; fewer are within the detector's false alarms
_TOO_MANY_FOR_MILD = 5  # lesions other than microaneurysms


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
    photos: Sequence[Photo], lesions: Sequence[Located], thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> EyeGrade | None:
    """`lesions` lists each of the eye's lesions once. None if no photograph is gradable."""
    graded = [(photo, photo.risks) for photo in photos if photo.gradable and photo.risks]
    if not graded:
        return None
    risks = worst([risks for _, risks in graded])
    ratios = [photo.vertical_cdr for photo, _ in graded if photo.vertical_cdr is not None]
    ratio = round(median(ratios), 2) if ratios else None  # as it will be printed
    grade = grade_of(risks, thresholds)
    is_cupped = (ratio or 0) >= thresholds.vertical_cdr and thresholds.bears_out_cup(risks)
    return EyeGrade(
        risks,
        grade,
        oedema_risk(lesions, any(photo.macula_seen for photo, _ in graded)),
        ratio,
        glaucoma_suspect=risks.glaucoma >= thresholds.glaucoma or is_cupped,
        amd_suspect=risks.amd >= thresholds.amd,
        other_abnormality=risks.other_abnormality >= thresholds.other_abnormality,
        evidence_agrees=evidence_agrees(grade, lesions),
    )


def oedema_risk(lesions: Sequence[Located], macula_seen: bool) -> OedemaRisk | None:
    distances = [lesion.fovea_distance for lesion in lesions if lesion.kind == "hard_exudate"]
    if any(distance is not None and distance <= _MACULAR for distance in distances):
        return 2
    if not macula_seen:
        return None
    return 1 if distances else 0


def evidence_agrees(grade: Grade, lesions: Sequence[Located]) -> bool:
    if grade == 0:
        return len(lesions) < _TOO_MANY_FOR_NONE
    if grade == 1:
        return bool(lesions) and sum(lesion.kind != "microaneurysm" for lesion in lesions) < _TOO_MANY_FOR_MILD
    return bool(lesions)
