"""What changed in one eye between two visits."""

from dataclasses import dataclass
from typing import Literal

from analysis.findings import LesionKind, Photo

ChangeKind = Literal["new", "resolved", "persistent"]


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
    """Photographs of either visit that fit no other and were left out."""
