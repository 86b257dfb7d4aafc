"""What an evaluation yields: figures for the table, curves to plot and cases to look at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

from analysis import Floats, Image
from evaluation.intervals import Estimate

Item = TypeVar("Item")


@dataclass(frozen=True)
class Curve:
    kind: Literal["froc", "roc"]
    x: Floats
    """False alarms per image or pair for a FROC; the false positive rate for a ROC."""
    y: Floats
    """Sensitivity."""


@dataclass(frozen=True)
class Exhibit:
    """One of the worst cases, already drawn."""

    caption: str
    picture: Image


@dataclass(frozen=True)
class Result:
    """One measure of one method on one set."""

    measure: str
    estimate: Estimate
    curve: Curve | None = None
    worst: tuple[Exhibit, ...] = field(default=(), repr=False)


class Track(Protocol):
    """Wraps a loop, to show its progress."""

    def __call__(self, items: Sequence[Item], description: str, /) -> Iterable[Item]: ...


def untracked[Item](items: Sequence[Item], description: str, /) -> Iterable[Item]:
    return items
