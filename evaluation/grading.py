"""Measures of grades and screening decisions."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from assessment import (
    DEFAULT_THRESHOLDS,
    TABLE,
    EyeGrade,
    Reason,
    Triage,
    eye_reasons,
    grade_eye,
    outcome_of,
    ungraded_reasons,
)
from evaluation.dataset import Sample
from evaluation.intervals import Estimate, bootstrap, proportion
from evaluation.lesions import is_healthy
from evaluation.measure import Case, Measure, failed
from evaluation.roc import Rated, auc_measure

_DIAGNOSES_OF_THEIR_OWN = "diabetic|proliferative|age-related|glaucoma"
_NOT_RETINAL = "normal fundus|cataract|opacity|lens dust|image quality|vitreous degeneration|tessellated"
_CLASS_RISKS = {"dr": "any_dr", "amd": "amd", "glaucoma": "glaucoma"}

Graded = tuple[int, int]
"""True and given."""
Triaged = tuple[str, tuple[Reason, ...]]
"""A name for the eye, and one photograph's reasons."""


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


def _reasons(case: Case) -> tuple[Reason, ...]:
    eye = _eye(case)
    return eye_reasons(eye) if eye else ungraded_reasons(case.photo.scores.get("severe_dr", 0))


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


def _share_of_eyes(name: str, among: Callable[[Case], bool], *rows: Triage, wanted: bool) -> Measure[Triaged]:
    """An eye takes the gravest outcome of its photographs. A field that misses the macula is no fault by itself."""

    def observe(case: Case) -> Triaged | None:
        row = case.sample.row
        eye = f"{row['patient']} {row.get('eye')}" if row.get("patient") else case.sample.id
        return (eye, _reasons(case)) if among(case) else None

    def summarise(triaged: Sequence[Triaged]) -> Estimate:
        eyes: dict[str, list[set[Reason]]] = defaultdict(list)
        for eye, reasons in triaged:
            eyes[eye].append(set(reasons))
        return proportion([_outcome(photographs) in rows for photographs in eyes.values()])

    return Measure(name, observe, summarise, lambda triaged: float((outcome_of(triaged[1]) in rows) != wanted))


def _outcome(photographs: Sequence[set[Reason]]) -> Triage:
    unseen = set(TABLE["retake"])
    reasons = set().union(*([each for each in photographs if "ungradable" not in each] or photographs))
    return outcome_of(reasons if all(each & unseen for each in photographs) else reasons - unseen)


def _class_of(case: Case) -> str:
    """The likeliest disease that reaches its threshold."""
    scores = case.photo.scores
    reached = {
        disease: scores[risk]
        for disease, risk in _CLASS_RISKS.items()
        if scores.get(risk, 0) >= getattr(DEFAULT_THRESHOLDS, risk)
    }
    return max(reached, key=reached.__getitem__, default="normal")


def _confused(truth: str, given: str, case: Case) -> bool | None:
    return _class_of(case) == given if case.sample.row.get("disease") == truth and case.photo.gradable else None


def _is_severe(case: Case) -> bool:
    return (_true_grade(case) or 0) >= 3


def _is_healthy(case: Case) -> bool:
    return is_healthy(case.sample)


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
    _share_of_eyes("Grade 3 or 4 eyes urgent or referred", _is_severe, "urgent", "refer", wanted=True),
    _share_of_eyes("Grade 3 or 4 eyes routine", _is_severe, "routine", wanted=False),
    _share_of_eyes("Eyes with another retinal disease routine", _is_other, "routine", wanted=False),
    _share_of_eyes("Healthy eyes urgent or referred", _is_healthy, "urgent", "refer", wanted=False),
    _share_of_eyes("Healthy eyes sent for review", _is_healthy, "review", wanted=False),
    Measure("Oedema risk correct", _oedema_agrees, proportion, failed),
    auc_measure("Glaucoma AUC", partial(_rate, "glaucoma", partial(_has, ("glaucoma", "has_glaucoma")))),
    auc_measure("AMD AUC", partial(_rate, "amd", partial(_has, ("amd", "has_amd")))),
    *(
        Measure(f"Class {truth} called {given}", partial(_confused, truth, given), proportion, lambda _: 0)
        for truth, given in product(("normal", *_CLASS_RISKS), repeat=2)
    ),
]
