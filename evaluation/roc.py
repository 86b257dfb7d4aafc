"""How well a score ranks photographs that have something above those that do not."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from evaluation.intervals import bootstrap
from evaluation.measure import Case, Measure
from evaluation.results import Curve

Rated = tuple[bool, float]


def roc_curve(rated: Sequence[Rated]) -> Curve:
    labels, scores = map(np.array, zip(*rated, strict=True))
    thresholds = np.append(np.unique(scores), np.inf)[::-1]
    groups = np.sort(scores[~labels]), np.sort(scores[labels])
    return Curve("roc", *(1 - np.searchsorted(group, thresholds) / (len(group) or np.nan) for group in groups))


def area_under_roc(rated: Sequence[Rated]) -> float:
    curve = roc_curve(rated)
    return float(np.trapezoid(curve.y, curve.x))


def auc_measure(name: str, rate: Callable[[Case], Rated | None]) -> Measure[Case, Rated]:
    summarise = partial(bootstrap, statistic=area_under_roc)
    return Measure(name, rate, summarise, lambda rated: abs(rated[0] - rated[1]) - 0.5, curve=roc_curve)
