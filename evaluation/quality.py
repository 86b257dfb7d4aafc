"""Measures of the quality judgement."""

from typing import Any

from evaluation.dataset import Sample
from evaluation.intervals import proportion
from evaluation.measure import Case, Measure, failed
from evaluation.roc import Rated, auc_measure

_UNREADABLE_CLARITY = 4  # of DeepDRiD's 10: nothing finer than the main branches shows


def is_good(sample: Sample) -> bool | None:
    if verdict := sample.choice("eyeq", "good", "usable", "reject"):
        return verdict == "good"
    label = sample.choice("quality", "0", "1")
    return None if label is None else label == "1"


def is_unreadable(sample: Sample) -> bool:
    is_murky = is_good(sample) is False and (sample.number("clarity") or 10) <= _UNREADABLE_CLARITY
    return is_murky or sample.choice("eyeq", "good", "usable", "reject") == "reject"


def _rate(case: Case) -> Rated | None:
    good = is_good(case.sample)
    return None if good is None else (good, case.photo.scores["quality"])


QUALITY_MEASURES: list[Measure[Case, Any]] = [
    Measure("Graded", lambda case: case.photo.gradable, proportion, failed),
    auc_measure("Quality AUC", _rate),
    Measure(
        "Good photographs graded",
        lambda case: case.photo.gradable if is_good(case.sample) else None,
        proportion,
        failed,
    ),
    Measure(
        "Clearly unreadable photographs refused",
        lambda case: not case.photo.gradable if is_unreadable(case.sample) else None,
        proportion,
        failed,
    ),
]
