"""Measures of grades and screening decisions. Each photograph is judged as an eye of its own."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from analysis.evaluation.dataset import Sample
from analysis.evaluation.intervals import bootstrap, proportion
from analysis.evaluation.lesions import is_healthy
from analysis.evaluation.measure import Case, Measure, failed
from analysis.evaluation.roc import Rated, auc_measure
from analysis.grading.eye import EyeGrade, grade_eye
from analysis.grading.triage import Triage, eye_reasons, triage

_DIAGNOSES_OF_THEIR_OWN = "diabetic|proliferative|age-related|glaucoma"
_NOT_RETINAL = "normal fundus|cataract|opacity|lens dust|image quality|vitreous degeneration|tessellated"

Graded = tuple[int, int]
"""True and given."""


def has_other_disease(sample: Sample) -> bool:
    """Whether the keywords name a retinal disease that is not retinopathy, AMD or glaucoma."""
    keywords = filter(None, sample.row.get("keywords", "").split(";"))
    return any(not re.search(f"{_DIAGNOSES_OF_THEIR_OWN}|{_NOT_RETINAL}", keyword) for keyword in keywords)


def _true_grade(case: Case) -> int | None:
    grade = case.sample.choice("dr_grade", *"01234")
    return None if grade is None else int(grade)


def _is_referable(case: Case) -> bool | None:
    grade = _true_grade(case)
    return None if grade is None else grade >= 2


def _has(columns: Sequence[str], case: Case) -> bool | None:
    label = next(filter(None, (case.sample.choice(column, "0", "1") for column in columns)), None)
    return None if label is None else label == "1"


def _rate(risk: str, truth: Callable[[Case], bool | None], case: Case) -> Rated | None:
    """A picture refused before it is scored ranks as diseased, as it would be passed on."""
    label = truth(case)
    return None if label is None else (label, case.photo.scores.get(risk, 1))


def _eye(case: Case) -> EyeGrade | None:
    return grade_eye([case.photo], case.photo.lesions)


def _outcome(case: Case) -> Triage:
    return triage(eye_reasons(_eye(case)))


def _decided_rightly(referable: bool, case: Case) -> bool | None:
    grade = case.photo.dr_grade
    return (grade is None or grade >= 2) == referable if _is_referable(case) == referable else None


def _grades(case: Case) -> Graded | None:
    truth, given = _true_grade(case), case.photo.dr_grade
    return None if truth is None or given is None else (truth, given)


def quadratic_kappa(graded: Sequence[Graded]) -> float:
    truth, given = np.array(graded, float).T
    by_chance = truth.var() + given.var() + (truth.mean() - given.mean()) ** 2
    return float(1 - np.mean((truth - given) ** 2) / by_chance) if truth.var() else np.nan


def _oedema_agrees(case: Case) -> bool | None:
    """No answer counts as wrong."""
    truth, eye = case.sample.choice("dme_risk", *"012"), _eye(case)
    return None if truth is None else eye is not None and eye.oedema_risk == int(truth)


def _share(name: str, among: Callable[[Case], bool], *outcomes: Triage, wanted: bool = True) -> Measure[bool]:
    return Measure(
        name,
        lambda case: _outcome(case) in outcomes if among(case) else None,
        proportion,
        lambda outcome: float(outcome != wanted),
    )


def _is_severe(case: Case) -> bool:
    return (_true_grade(case) or 0) >= 3


def _is_other(case: Case) -> bool:
    return case.sample.row.get("disease") == "other" and has_other_disease(case.sample)


GRADING_MEASURES: list[Measure[Any]] = [
    auc_measure("Referable retinopathy AUC", partial(_rate, "referable_dr", _is_referable)),
    Measure("Referable retinopathy sensitivity", partial(_decided_rightly, True), proportion, failed),
    Measure("Referable retinopathy specificity", partial(_decided_rightly, False), proportion, failed),
    Measure(
        "Grade, quadratic kappa",
        _grades,
        partial(bootstrap, statistic=quadratic_kappa),
        lambda graded: abs(graded[0] - graded[1]) - 1,
    ),
    _share("Grade 3 or 4, urgent or referred", _is_severe, "urgent", "refer"),
    _share("Grade 3 or 4, routine", _is_severe, "routine", wanted=False),
    _share("Other retinal disease, routine", _is_other, "routine", wanted=False),
    _share("Healthy, urgent or referred", lambda case: is_healthy(case.sample), "urgent", "refer", wanted=False),
    _share("Healthy, sent for review", lambda case: is_healthy(case.sample), "review", wanted=False),
    Measure("Oedema risk correct", _oedema_agrees, proportion, failed),
    auc_measure("Glaucoma AUC", partial(_rate, "glaucoma", partial(_has, ("glaucoma", "has_glaucoma")))),
    auc_measure("AMD AUC", partial(_rate, "amd", partial(_has, ("amd", "has_amd")))),
]
