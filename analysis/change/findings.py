"""What changed in one eye between two visits."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from analysis.findings import LesionKind, Photo

ChangeKind = Literal["new", "resolved", "persistent"]

_YEAR = timedelta(days=365.25)
SHORTEST_INTERVAL = timedelta(days=181)
"""The shortest six calendar months. Over less, one false lesion would make a yearly rate that marks a risk."""


@dataclass(frozen=True)
class Place:
    """A point in one photograph's own pixels."""

    photo: Photo
    x: float
    y: float


@dataclass(frozen=True)
class Change:
    """One red lesion, placed in a prior photograph if resolved and otherwise in a current one."""

    kind: ChangeKind
    lesion_kind: LesionKind
    score: float
    photo: Photo
    x: float
    y: float
    outline: tuple[tuple[float, float], ...]
    counterpart: Place
    """The same spot of retina at the other visit."""
    sightings: tuple[Place, ...] = ()
    """That spot in the best photographs of both visits, by which a lesion is known again at the next."""


@dataclass(frozen=True)
class Turnover:
    """Red lesions per year."""

    formation: float
    disappearance: float

    @classmethod
    def of(cls, new: int, resolved: int, interval: timedelta) -> Turnover | None:
        """None for visits under six months apart."""
        if interval < SHORTEST_INTERVAL:
            return None
        years = interval / _YEAR
        return cls(new / years, resolved / years)

    @property
    def total(self) -> float:
        return self.formation + self.disappearance


@dataclass(frozen=True)
class Shift:
    """One measurement at both visits."""

    prior: float
    current: float
    repeatability: float
    """Photographs of one day differ by no more than this, 19 times in 20."""

    @property
    def difference(self) -> float:
        return self.current - self.prior

    @property
    def is_real(self) -> bool:
        return abs(self.difference) > self.repeatability


@dataclass(frozen=True)
class Comparison:
    changes: tuple[Change, ...]
    candidates: tuple[Change, ...]
    """New and resolved lesions with the doubtful ones too, for FROC curves."""
    not_assessable: tuple[Place, ...]
    """Red lesions of either visit whose place the other visit does not show well enough."""
    compared_share: float
    """0 to 1: of the retina photographed at the current visit, the part that both show well."""
    unplaced: tuple[Photo, ...]
    """Photographs of either visit that were left out: ungradable, or joined to none of the other visit."""
    exudate_area: Shift | None = None
    """In disc areas, over the retina that both visits show well. None without a disc, or if not looked for."""
    vertical_cdr: Shift | None = None

    def count(self, kind: ChangeKind) -> int:
        return sum(change.kind == kind for change in self.changes)

    def turnover(self, interval: timedelta) -> Turnover | None:
        return Turnover.of(self.count("new"), self.count("resolved"), interval)
