"""Measures of the quality judgement."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from analysis.evaluation.dataset import Sample
from analysis.evaluation.intervals import bootstrap, proportion
from analysis.evaluation.measure import Case, Measure, failed
from analysis.evaluation.results import Curve

_UNREADABLE_CLARITY = 4  # of DeepDRiD's 10: nothing finer than the main branches shows

Rated = tuple[bool, float]


def is_good(sample: Sample) -> bool | None:
    label = sample.choice("quality", "0", "1")
    return None if label is None else label == "1"


def is_unreadable(sample: Sample) -> bool:
    return is_good(sample) is False and (sample.number("clarity") or 10) <= _UNREADABLE_CLARITY


def _rate(case: Case) -> Rated | None:
    good = is_good(case.sample)
    return None if good is None else (good, case.photo.scores["quality"])


def roc_curve(rated: Sequence[Rated]) -> Curve:
    labels, scores = map(np.array, zip(*rated, strict=True))
    thresholds = np.append(np.unique(scores), np.inf)[::-1]
    groups = np.sort(scores[~labels]), np.sort(scores[labels])
    return Curve("roc", *(1 - np.searchsorted(group, thresholds) / (len(group) or np.nan) for group in groups))


def area_under_roc(rated: Sequence[Rated]) -> float:
    curve = roc_curve(rated)
    return float(np.trapezoid(curve.y, curve.x))


QUALITY_MEASURES: list[Measure[Any]] = [
    Measure("Graded", lambda case: case.photo.gradable, proportion, failed),
    Measure(
        "Quality AUC",
        _rate,
        partial(bootstrap, statistic=area_under_roc),
        lambda rated: abs(rated[0] - rated[1]) - 0.5,
        curve=roc_curve,
    ),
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
