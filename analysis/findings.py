"""What one photograph shows. Coordinates and lengths are in that photograph's own pixels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import pi, sqrt
from typing import Literal, get_args

import cv2
import numpy as np

from analysis.arrays import Image, Mask
from analysis.dirt import Dirt
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.landmarks import Landmarks
from analysis.risks import CHOSEN_THRESHOLDS, Grade, Risks, RiskThresholds, grade_of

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
_TRACE = 8  # of 255; less within an outline is a hole, as in a ring of exudate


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

    @property
    def radius(self) -> float:
        return sqrt(self.area / pi)

    @property
    def is_macular_exudate(self) -> bool:
        return is_macular_exudate(self.kind, self.fovea_distance)


def is_macular_exudate(kind: LesionKind, fovea_distance: float | None) -> bool:
    return kind == "hard_exudate" and fovea_distance is not None and fovea_distance <= 1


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
    """Working squares of probability, 0 to 255. A kind that was not looked for is absent."""
    risks: Risks | None = None
    """None only for a picture that is not a fundus photograph, or is too small or dark to look at."""
    evidence: Mapping[str, float] = field(default_factory=dict, repr=False)
    """What the graders weigh beside the candidates. Empty for a method that has no graders."""
    dirt: tuple[Dirt, ...] = ()
    """The camera's own marks, which were taken out of the candidates."""

    @property
    def gradable(self) -> bool:
        return self.quality.gradable

    @property
    def scores(self) -> dict[str, float]:
        risks = vars(self.risks) if self.risks else {}
        return {"quality": self.quality.score} | {name: risk for name, risk in risks.items() if risk is not None}

    @property
    def dr_grade(self) -> Grade | None:
        """At the default thresholds."""
        return grade_with(self.risks, self.lesions) if self.gradable and self.risks else None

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
        mask = self.frame.uncrop(self.working_mask(kind)) >= 128
        for lesion in self.lesions:  # a small photograph's grid can step over a small lesion
            if lesion.kind == kind:
                mask[round(lesion.y), round(lesion.x)] = True
        return mask

    def working_mask(self, kind: MaskKind) -> Image:
        """A working square that is true from 128. Of a kind of lesion it holds those that are listed."""
        square = np.zeros((WORKING_SIZE, WORKING_SIZE), np.uint8)
        if kind not in LESION_KINDS:
            return self.working_masks.get(kind, square)
        own = [lesion for lesion in self.lesions if lesion.kind == kind]
        self._fill(square, [lesion for lesion in own if lesion.area])
        if own and kind == "hard_exudate" and kind in self.working_masks:
            square *= self.working_masks[kind] >= _TRACE
        self._fill(square, [lesion for lesion in own if not lesion.area])  # a reader's, which no network saw
        return square

    def _fill(self, square: Image, lesions: Collection[Lesion]) -> None:
        for lesion in lesions:
            cv2.fillPoly(square, [self.frame.to_working(lesion.outline).round().astype(np.int32)], [255])


def grade_with(risks: Risks, lesions: Collection[object], thresholds: RiskThresholds = CHOSEN_THRESHOLDS) -> Grade:
    """Mild retinopathy is microaneurysms and nothing else, so without one there is none."""
    grade = grade_of(risks, thresholds)
    return 0 if grade == 1 and not lesions else grade
