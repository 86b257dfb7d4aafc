"""A measure, and its running tally over a set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from analysis import Image, Mask, Photo
from evaluation.dataset import Sample
from evaluation.drawing import plain
from evaluation.intervals import Estimate, bootstrap
from evaluation.results import Curve, Exhibit, Result

_EXHIBITS = 6


@dataclass(frozen=True)
class Case:
    sample: Sample
    photo: Photo
    _masks: dict[str, Mask] = field(default_factory=dict)

    @property
    def caption(self) -> str:
        return self.sample.id

    def truth(self, *columns: str) -> Mask | None:
        """The mask in the first of these columns that the set has; None if it has none of them."""
        column = next((column for column in columns if column in self.sample.row), None)
        if column is None:
            return None
        if column not in self._masks:
            shape = self.photo.frame.height, self.photo.frame.width
            mask = self.sample.mask(column)
            if mask is not None and mask.shape != shape:
                raise self.sample.error(f"{column} is not the size of the photograph")
            self._masks[column] = np.zeros(shape, bool) if mask is None else mask
        return self._masks[column]


class Shown(Protocol):
    @property
    def caption(self) -> str: ...


@dataclass(frozen=True)
class Measure[Subject: Shown, Observation]:
    """Of photographs, eyes or patients."""

    name: str
    observe: Callable[[Subject], Observation | None]
    """None for one that has no label for this measure."""
    summarise: Callable[[Sequence[Observation]], Estimate]
    badness: Callable[[Observation], float]
    """Ranks them for the gallery, which shows none at zero or below."""
    draw: Callable[[Any], Image] = lambda case: plain(case.photo)
    curve: Callable[[Sequence[Observation]], Curve] | None = None


class Tally[Subject: Shown, Observation]:
    """Keeps only small observations and a few pictures, so that memory stays flat over a large set."""

    def __init__(self, measure: Measure[Subject, Observation]) -> None:
        self._measure = measure
        self._observations: list[Observation] = []
        self._worst: list[tuple[float, Exhibit]] = []

    def add(self, subject: Subject) -> None:
        if (observation := self._measure.observe(subject)) is None:
            return
        self._observations.append(observation)
        badness = self._measure.badness(observation)
        if badness > (self._worst[-1][0] if len(self._worst) == _EXHIBITS else 0):
            self._worst.append((badness, Exhibit(subject.caption, self._measure.draw(subject))))
            self._worst = sorted(self._worst, key=lambda entry: -entry[0])[:_EXHIBITS]

    def result(self) -> Result | None:
        """None where the labels cannot support the measure."""
        if not self._observations or np.isnan((estimate := self._measure.summarise(self._observations)).value):
            return None
        curve = self._measure.curve(self._observations) if self._measure.curve else None
        return Result(self._measure.name, estimate, curve, tuple(exhibit for _, exhibit in self._worst))


def mean(values: Sequence[float]) -> Estimate:
    return bootstrap(values, lambda drawn: float(np.mean(drawn)))


def failed(outcome: bool) -> float:
    return float(not outcome)
