"""What one photograph shows. Coordinates and lengths are in that photograph's own pixels."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

import numpy as np

from analysis.arrays import Image, Mask
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.landmarks import Landmarks
from analysis.risks import Grade, Risks, grade_of

Method = Literal["default", "classic"]
Eye = Literal["L", "R"]
FieldCentre = Literal["macula", "disc", "other"]
LesionKind = Literal["microaneurysm", "haemorrhage", "hard_exudate", "cotton_wool_spot"]
Structure = Literal["vessels", "disc", "cup"]
MaskKind = Structure | LesionKind
Quadrant = Literal["superior_temporal", "superior_nasal", "inferior_temporal", "inferior_nasal"]
Defect = Literal["not_fundus", "swapped_colours", "too_small", "blur", "dark", "glare", "off_centre"]

LESION_KINDS: tuple[LesionKind, ...] = get_args(LesionKind)
RED_LESIONS: tuple[LesionKind, ...] = ("microaneurysm", "haemorrhage")
MASK_KINDS: tuple[MaskKind, ...] = (*get_args(Structure), *LESION_KINDS)

_MACULA_RADIUS = 0.13  # field diameters: about one disc diameter at 45 degrees
_MACULA_SHARE = 0.75


@dataclass(frozen=True)
class Lesion:
    kind: LesionKind
    x: float
    y: float
    score: float
    """0 to 1: how sure the detector is."""
    area: float
    outline: tuple[tuple[float, float], ...]
    quadrant: Quadrant | None = None
    """About the fovea; None where the fovea or the disc is not in view."""
    fovea_distance: float | None = None
    """In disc diameters."""


@dataclass(frozen=True)
class Rim:
    """Widths of the neuroretinal rim, in disc diameters."""

    inferior: float
    superior: float
    nasal: float
    temporal: float


@dataclass(frozen=True)
class Disc:
    x: float
    y: float
    diameter: float
    vertical_cdr: float | None
    """None, like all that follows, when the field's edge cuts the disc."""
    horizontal_cdr: float | None = None
    area_cdr: float | None = None
    rim: Rim | None = None
    """Also None when the eye is not known."""


@dataclass(frozen=True)
class Quality:
    gradable: bool
    score: float
    """0 to 1, higher is better."""
    defects: tuple[Defect, ...]
    """What to put right, worst first. Never empty for an ungradable photograph."""
    visible: Mask = field(repr=False)
    """Where the retina is seen well enough to show a microaneurysm: a working square of any size."""


@dataclass(frozen=True, eq=False)
class Photo:
    """One examined photograph, with all that a later comparison needs."""

    method: Method
    version: str
    """Changes with the models. Findings of different versions must not be compared."""
    frame: Frame
    pixels: Image = field(repr=False)
    """The field in the working square, RGB."""
    quality: Quality
    landmarks: Landmarks = field(repr=False)
    eye: Eye | None = None
    """Judged from the pixels; None where they give no hint."""
    eye_is_clear: bool = False
    """Whether `eye` is sure enough to contradict a header."""
    field_centre: FieldCentre | None = None
    disc: Disc | None = None
    fovea: tuple[float, float] | None = None
    lesions: tuple[Lesion, ...] = ()
    candidates: tuple[Lesion, ...] = field(default=(), repr=False)
    """The lesions and the doubtful ones too."""
    working_masks: Mapping[MaskKind, Image] = field(default_factory=dict, repr=False)
    """Working squares of 0 to 255, true from 128. A kind that was not looked for is absent."""
    risks: Risks | None = None
    """None only for a picture that is not a fundus photograph, or is too small or dark to look at."""

    @property
    def gradable(self) -> bool:
        return self.quality.gradable

    @property
    def scores(self) -> dict[str, float]:
        return {"quality": self.quality.score, **(asdict(self.risks) if self.risks else {})}

    @property
    def dr_grade(self) -> Grade | None:
        """At the default thresholds."""
        return grade_of(self.risks) if self.gradable and self.risks else None

    @property
    def vertical_cdr(self) -> float | None:
        return self.disc.vertical_cdr if self.disc else None

    @property
    def macula_seen(self) -> bool:
        """Whether the retina around the fovea is in the field and seen well."""
        if not self.gradable or self.fovea is None:
            return False
        size = len(self.quality.visible)
        x, y = self.frame.to_working(self.fovea) * size / WORKING_SIZE
        rows, columns = np.ogrid[:size, :size]
        macula = np.hypot(columns - x, rows - y) < _MACULA_RADIUS * size
        return bool(self.quality.visible[macula].sum() >= _MACULA_SHARE * np.pi * (_MACULA_RADIUS * size) ** 2)

    def mask(self, kind: MaskKind) -> Mask:
        """An H×W mask at the photograph's size; empty for a kind that was not looked for."""
        if kind not in MASK_KINDS:
            raise ValueError(f"no mask is called {kind!r}; choose from {', '.join(MASK_KINDS)}")
        square = self.working_masks.get(kind)
        if square is None:
            return np.zeros((self.frame.height, self.frame.width), bool)
        mask = self.frame.uncrop(square) >= 128
        for lesion in self.lesions:  # a small photograph's grid can step over a small lesion
            if lesion.kind == kind:
                mask[round(lesion.y), round(lesion.x)] = True
        return mask
