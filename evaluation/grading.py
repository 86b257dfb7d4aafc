"""Measures of single photographs' grades and risks."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from analysis import CHOSEN_THRESHOLDS
from evaluation.dataset import Sample
from evaluation.intervals import bootstrap, proportion
from evaluation.measure import Case, Measure, failed
from evaluation.roc import Rated, auc_measure, roc_curve

_DIAGNOSES_OF_THEIR_OWN = "diabetic|proliferative|age-related|glaucoma"
_NOT_RETINAL = "normal fundus|cataract|opacity|lens dust|image quality|vitreous degeneration|tessellated"
_CLASS_RISKS = {"dr": "any_dr", "amd": "amd", "glaucoma": "glaucoma"}

Graded = tuple[int, int]
"""True and given."""


def has_other_disease(sample: Sample) -> bool:
    """Whether the keywords name a retinal disease that is not retinopathy, AMD or glaucoma."""
    keywords = filter(None, sample.row.get("keywords", "").split(";"))
    return any(not re.search(f"{_DIAGNOSES_OF_THEIR_OWN}|{_NOT_RETINAL}", keyword) for keyword in keywords)


def true_grade(sample: Sample) -> int | None:
    grade = sample.choice("dr_grade", *"01234")
    return None if grade is None else int(grade)


def _is_referable(case: Case) -> bool | None:
    grade = true_grade(case.sample)
    return None if grade is None else grade >= 2


def _has(columns: Sequence[str], case: Case) -> bool | None:
    label = next(filter(None, (case.sample.choice(column, "0", "1") for column in columns)), None)
    return None if label is None else label == "1"


def _rate(risk: str, truth: Callable[[Case], bool | None], case: Case) -> Rated | None:
    """A picture refused before it is scored ranks as diseased, as it would be passed on."""
    label = truth(case)
    return None if label is None else (label, case.photo.scores.get(risk, 1))


def _rate_glaucoma(case: Case) -> Rated | None:
    return _rate("glaucoma", partial(_has, ("glaucoma", "has_glaucoma")), case)


def _found_at_96(rated: Sequence[Rated]) -> float:
    curve = roc_curve(rated)
    return float(curve.y[curve.x <= 0.04].max()) if np.isfinite(curve.x).all() else np.nan


def is_passed_on(case: Case) -> bool:
    """Graded referable, or not graded."""
    return case.photo.dr_grade not in (0, 1)


def _decided_rightly(referable: bool, case: Case) -> bool | None:
    return is_passed_on(case) == referable if _is_referable(case) == referable else None


def _grades(case: Case) -> Graded | None:
    truth, given = true_grade(case.sample), case.photo.dr_grade
    return None if truth is None or given is None else (truth, given)


def quadratic_kappa(graded: Sequence[Graded]) -> float:
    truth, given = np.array(graded, float).T
    by_chance = truth.var() + given.var() + (truth.mean() - given.mean()) ** 2
    return float(1 - np.mean((truth - given) ** 2) / by_chance) if truth.var() else np.nan


def _class_of(case: Case) -> str:
    """The likeliest disease that reaches its threshold."""
    scores = case.photo.scores
    reached = {
        disease: scores[risk]
        for disease, risk in _CLASS_RISKS.items()
        if scores.get(risk, 0) >= getattr(CHOSEN_THRESHOLDS, risk)
    }
    return max(reached, key=reached.__getitem__, default="normal")


def _confused(truth: str, given: str, case: Case) -> bool | None:
    return _class_of(case) == given if case.sample.row.get("disease") == truth and case.photo.gradable else None


GRADING_MEASURES: list[Measure[Case, Any]] = [
    auc_measure("Referable retinopathy AUC", partial(_rate, "referable_dr", _is_referable)),
    Measure("Referable retinopathy sensitivity", partial(_decided_rightly, True), proportion, failed),
    Measure("Referable retinopathy specificity", partial(_decided_rightly, False), proportion, failed),
    Measure(
        "Grade, quadratic kappa",
        _grades,
        partial(bootstrap, statistic=quadratic_kappa),
        lambda graded: abs(graded[0] - graded[1]) - 1,
    ),
    auc_measure("Glaucoma AUC", _rate_glaucoma),
    Measure(
        "Glaucoma sensitivity at 96% specificity",
        _rate_glaucoma,
        partial(bootstrap, statistic=_found_at_96),
        lambda _: 0,
    ),
    auc_measure("AMD AUC", partial(_rate, "amd", partial(_has, ("amd", "has_amd")))),
    *(
        Measure(f"Class {truth} called {given}", partial(_confused, truth, given), proportion, lambda _: 0)
        for truth, given in product(("normal", *_CLASS_RISKS), repeat=2)
    ),
]
