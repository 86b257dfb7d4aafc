"""How findings are marked. Graders know new as red, old as green and gone as yellow; the shapes differ too."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from analysis import RED_LESIONS, Image, Points
from assessment import Finding

Shape = Literal["square", "circle", "diamond", "triangle", "hexagon", "outline", "cross"]
Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Mark:
    label: str
    shape: Shape
    colour: Colour
    edge: Colour = (20, 0, 0)
    """Without it, red and yellow would vanish on a fundus."""


MARKS = {
    "new": Mark("New", "square", (235, 0, 0), edge=(255, 255, 255)),
    "persistent": Mark("Persistent", "circle", (60, 240, 90)),
    "resolved": Mark("Resolved", "diamond", (255, 235, 0)),
    "not_assessable": Mark("Change not assessable", "triangle", (120, 225, 255)),
    "microaneurysm": Mark("Microaneurysm", "circle", (120, 225, 255)),
    "haemorrhage": Mark("Haemorrhage", "triangle", (150, 160, 255)),
    "hard_exudate": Mark("Hard exudate", "outline", (240, 90, 255)),
    "cotton_wool_spot": Mark("Cotton-wool spot", "hexagon", (255, 255, 255)),
    "disc": Mark("Disc and cup", "circle", (40, 130, 255)),
    "fovea": Mark("Fovea", "cross", (255, 255, 255)),
}

_POLYGONS: dict[Shape, tuple[int, float, float]] = {  # corners, the first one's angle, and their reach
    "square": (4, 45, 1.4),
    "circle": (28, 0, 1),
    "diamond": (4, 0, 1.35),
    "triangle": (3, -90, 1.5),
    "hexagon": (6, 0, 1.1),
}
_FRACTION_BITS = 3


def mark_of(finding: Finding) -> str:
    return finding.status if finding.status and finding.kind in RED_LESIONS else finding.kind


def strokes(shape: Shape, centre: Points, radius: float) -> list[Points]:
    """The closed lines that make a shape."""
    if shape == "cross":
        return [centre + radius * np.array([arm, np.negative(arm)]) for arm in ((1, 0), (0, 1))]
    corners, start, reach = _POLYGONS.get(shape, _POLYGONS["circle"])
    angles = np.radians(start) + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    reaches = 0.9 + 0.2 * np.sin(3 * angles) if shape == "outline" else reach  # a blob, for the legend
    return [centre + (radius * reaches * np.array([np.cos(angles), np.sin(angles)])).T]


def draw(picture: Image, lines: list[Points], mark: Mark, width: int) -> None:
    fixed = [np.round(line * 2**_FRACTION_BITS).astype(np.int32) for line in lines]
    for shade, thickness in (mark.edge, width + 2), (mark.colour, width):
        cv2.polylines(picture, fixed, True, shade, thickness, cv2.LINE_AA, _FRACTION_BITS)


def symbol(name: str, size: int) -> Image:
    """One mark on black, for a legend."""
    picture, mark = np.zeros((size, size, 3), np.uint8), MARKS[name]
    draw(picture, strokes(mark.shape, np.full(2, (size - 1) / 2), 0.28 * size), mark, max(2, size // 14))
    return picture
