"""The triage table: from reasons to one outcome for the patient."""

from collections.abc import Collection
from typing import Literal

from assessment.grading import EyeGrade
from assessment.thresholds import DEFAULT_THRESHOLDS, Thresholds

Triage = Literal["urgent", "refer", "review", "retake", "early_recall", "routine"]
Reason = Literal[
    "proliferative_dr",
    "severe_dr",
    "moderate_dr",
    "severe_signs",
    "macular_exudate",
    "glaucoma_suspect",
    "cdr_asymmetry",
    "amd_suspect",
    "identity_doubt",
    "other_abnormality",
    "evidence_disagrees",
    "analysis_failed",
    "ungradable",
    "macula_not_seen",
    "confirmed_formation",
]

TABLE: dict[Triage, tuple[Reason, ...]] = {
    "urgent": ("proliferative_dr", "severe_dr"),
    "refer": ("moderate_dr", "severe_signs", "macular_exudate", "glaucoma_suspect", "cdr_asymmetry", "amd_suspect"),
    "review": ("identity_doubt", "other_abnormality", "evidence_disagrees", "analysis_failed"),
    "retake": ("ungradable", "macula_not_seen"),
    "early_recall": ("confirmed_formation",),
    "routine": (),
}
"""The first row that holds any of the reasons decides."""


def outcome_of(reasons: Collection[Reason]) -> Triage:
    return next((outcome for outcome, row in TABLE.items() if set(row) & set(reasons)), "routine")


def ungraded_reasons(severe_risk: float, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> tuple[Reason, ...]:
    """Advanced disease clouds the view itself, and must not wait for a better photograph."""
    return ("severe_signs", "ungradable") if severe_risk >= thresholds.severe_dr else ("ungradable",)


def eye_reasons(grade: EyeGrade) -> tuple[Reason, ...]:
    """What one graded eye gives by itself. The study adds identity, failures, asymmetry and turnover."""
    signs: dict[Reason, bool] = {
        "proliferative_dr": grade.dr_grade == 4,
        "severe_dr": grade.dr_grade == 3,
        "moderate_dr": grade.dr_grade == 2,
        "macular_exudate": grade.oedema_risk == 2,
        "glaucoma_suspect": grade.glaucoma_suspect,
        "amd_suspect": grade.amd_suspect,
        "other_abnormality": grade.other_abnormality,
        "evidence_disagrees": not grade.evidence_agrees,
        "macula_not_seen": grade.oedema_risk is None,
    }
    return tuple(reason for reason, holds in signs.items() if holds)
