"""Figures with their confidence intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

_RESAMPLES = 500


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}–{self.high:.3f}), n = {self.n}"


def bootstrap[Case](cases: Sequence[Case], statistic: Callable[[Sequence[Case]], float]) -> Estimate:
    """A statistic with its 95% interval, resampling whole cases."""
    if np.isnan(value := float(statistic(cases))):
        return Estimate(value, value, value, len(cases))
    draws = np.random.default_rng(0).integers(len(cases), size=(_RESAMPLES, len(cases)))
    low, high = np.nanpercentile([statistic([cases[index] for index in draw]) for draw in draws.tolist()], (2.5, 97.5))
    return Estimate(value, float(low), float(high), len(cases))


def proportion(outcomes: Sequence[bool]) -> Estimate:
    """The share of true outcomes with Wilson's 95% interval, which stays honest at 0 and 1."""
    if not outcomes:
        return Estimate(np.nan, np.nan, np.nan, 0)
    test = binomtest(int(sum(outcomes)), len(outcomes))
    low, high = test.proportion_ci(method="wilson")
    return Estimate(float(test.statistic), float(low), float(high), len(outcomes))
