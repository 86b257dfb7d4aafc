"""The camera's round field, and the working square that every stage measures in."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import Floats, Image, Mask, Points

WORKING_SIZE = 1280
"""The field's diameter in working pixels: about 10 µm each at 45 degrees."""

_SURVEY_SIZE = 384
_RIM_TOLERANCE = 1.5  # survey pixels
_RIM_TRIES = 200
_FRACTION_BITS = 4


@dataclass(frozen=True)
class Frame:
    """Where the field lies in a photograph: a circle, with parts cut off on many cameras.

    The working square is `WORKING_SIZE` pixels a side and just holds the circle.
    """

    width: int
    height: int
    centre: tuple[float, float]
    diameter: float
    lit: tuple[tuple[float, float], ...]
    """The convex outline of the lit area."""

    @property
    def scale(self) -> float:
        """Working pixels per photograph pixel."""
        return WORKING_SIZE / self.diameter

    def to_working(self, points: ArrayLike) -> Points:
        working: Points = (np.asarray(points, float) - self.centre) * self.scale + (WORKING_SIZE - 1) / 2
        return working

    def to_photograph(self, points: ArrayLike) -> Points:
        original: Points = (np.asarray(points, float) - (WORKING_SIZE - 1) / 2) / self.scale + self.centre
        return original

    def field_mask(self, size: int = WORKING_SIZE, margin: float = 0.0) -> Mask:
        """The field in a working square of `size`, less a rim of `margin` diameters."""
        corners = (self.to_working(self.lit) + 0.5) * size / WORKING_SIZE - 0.5
        polygon = np.round(corners * 2**_FRACTION_BITS).astype(np.int32)
        lit = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), polygon, [1], shift=_FRACTION_BITS)
        if thickness := round(2 * margin * size):
            cv2.polylines(lit, [polygon], True, [0], thickness, shift=_FRACTION_BITS)
        axis = (np.arange(size, dtype=np.float32) + 0.5) / size - 0.5
        field: Mask = (axis[:, None] ** 2 <= (0.5 - margin) ** 2 - axis**2) & lit.view(bool)
        return field

    def crop(self, image: Image, size: int = WORKING_SIZE) -> Image:
        """Resample a picture of the photograph's shape into the working square."""
        scale = size / self.diameter
        if 1 / min(self.width, self.height) <= scale < 1:
            # Averaging first keeps a microaneurysm from falling between samples.
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            zoom, centre = 1.0, (np.array(self.centre) + 0.5) * scale - 0.5
            shift = (size - 1) / 2 - centre
        else:
            zoom, shift = scale, (size - 1) / 2 - np.array(self.centre) * scale
        matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
        return cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_CUBIC)

    def uncrop(self, square: Floats) -> Floats:
        """Resample a working square of any size back onto the photograph's pixels."""
        size = len(square)
        scale = size / self.diameter
        shift = (size - 1) / 2 - np.array(self.centre) * scale
        matrix = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(square, matrix, (self.width, self.height), flags=flags)


def find_frame(rgb: Image) -> Frame:
    """Find the field. A picture with no round border is all field."""
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or rgb.size == 0:
        given = f"{rgb.dtype} of shape {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
        raise ValueError(f"a photograph must be an H×W×3 array of uint8, not {given}")
    height, width = rgb.shape[:2]
    step = max(1, min(max(height, width) // (2 * _SURVEY_SIZE), height, width))
    shrink = min(1.0, _SURVEY_SIZE * step / max(height, width))
    sampled = rgb[step // 2 :: step, step // 2 :: step]
    shape = [max(1, round(side * shrink)) for side in sampled.shape[1::-1]]
    lit = _lit_area(cv2.resize(sampled, shape, interpolation=cv2.INTER_AREA))
    zoom = np.array(sampled.shape[1::-1]) * step / shape

    left, top, across, down = cv2.boundingRect(lit.view(np.uint8))
    circle = _fit_rim(lit)
    if circle is None:
        centre, diameter = np.array([left + across / 2, top + down / 2]), float(max(across, down))
    else:
        centre, diameter = circle
    x, y = centre * zoom - 0.5
    edges, _ = cv2.findContours(lit.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.vstack(edges)).reshape(-1, 2)
    outline = np.clip((hull + 0.5) * zoom, 0, (width, height)) - 0.5
    return Frame(
        width, height, (float(x), float(y)), float(diameter * zoom.mean()), tuple(map(tuple, outline.tolist()))
    )


def _lit_area(survey: Image) -> Mask:
    """The convex region that differs from the surround, whether that is black, grey or white."""
    height, width = survey.shape[:2]
    everything = np.ones((height, width), bool)
    reach = max(1, min(height, width) // 24)
    ends = slice(None, reach), slice(-reach, None)
    corners = np.concatenate([survey[rows, columns].reshape(-1, 3) for rows in ends for columns in ends])
    surround = np.median(corners, axis=0)
    contrast = np.abs(cv2.medianBlur(survey, 3) - surround).max(axis=2)
    noise = np.median(np.abs(corners - surround).max(axis=1))
    if noise > 8 or (surround.max() > 60 and np.ptp(surround) > 25):
        return everything  # the corners show retina
    lowest = max(2.5 + 2 * noise, 0.08 * np.percentile(contrast, 80))
    regions = [region for factor in (1, 1.7, 3, 5) if (region := _largest_hull(contrast > factor * lowest)).any()]
    if not regions:
        return everything
    # Too low a threshold follows a halo and too high a one a shadow; the true rim is a sharp step.
    steps = cv2.morphologyEx(np.sqrt(contrast), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    sharpness = [np.sum(steps[rim]) / max(rim.sum(), 1) for rim in map(_inner_rim, regions)]
    return next(region for region, value in zip(regions, sharpness, strict=True) if value >= 0.9 * max(sharpness))


def _largest_hull(mask: Mask) -> Mask:
    """The convex hull of the largest region, or nothing if that is too small to be a field."""
    # Opening cuts off burnt-in captions.
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = np.zeros_like(opened)
    largest = max(outlines, key=cv2.contourArea, default=None)
    if largest is not None and cv2.contourArea(largest) >= 0.04 * mask.size:
        cv2.fillConvexPoly(hull, cv2.convexHull(largest), [1])
    return hull > 0


def _inner_rim(region: Mask) -> Mask:
    """A region's outermost pixels, less those on the picture's own edge."""
    rim: Mask = region & (cv2.erode(region.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    return rim


def _fit_rim(lit: Mask) -> tuple[Floats, float] | None:
    """Centre and diameter of the circle that most of the outline follows, ignoring cuts and tabs."""
    rim = np.argwhere(_inner_rim(lit))[:, ::-1] + 0.5
    extent = max(cv2.boundingRect(lit.view(np.uint8))[2:])
    enough = max(20, 0.45 * extent)  # a sixth of a whole rim
    if len(rim) < enough:
        return None
    # x² + y² = 2ax + 2by + c is linear in the centre (a, b).
    terms, squares = np.column_stack([2 * rim, np.ones(len(rim))]), (rim**2).sum(axis=1)
    triples = np.random.default_rng(0).integers(len(rim), size=(_RIM_TRIES, 3))
    guesses = (np.linalg.pinv(terms[triples]) @ squares[triples][..., None])[..., 0]
    radii = np.sqrt(np.abs(guesses[:, 2] + (guesses[:, :2] ** 2).sum(axis=1)))
    on_rim = np.abs(np.linalg.norm(rim - guesses[:, None, :2], axis=2) - radii[:, None]) < _RIM_TOLERANCE
    votes = on_rim.sum(axis=1) * ((radii > 0.45 * extent) & (radii < 0.72 * extent))
    if votes.max() < enough:
        return None
    best = on_rim[votes.argmax()]
    circle = np.linalg.lstsq(terms[best], squares[best], rcond=None)[0]
    centre, radius = circle[:2], float(np.sqrt(circle[2] + circle[:2] @ circle[:2]))
    # A stretched picture's field is no circle, though one of its sides may fit one.
    uncut = rim[(rim[:, 1] > rim[:, 1].min() + 2) & (rim[:, 1] < rim[:, 1].max() - 2)]
    excess = np.linalg.norm(uncut - centre, axis=1) / radius - 1
    is_round = np.sum(np.abs(excess) < 0.02) > 0.55 * len(uncut) and np.sum(excess > 0.02) < 0.15 * len(uncut)
    return (centre, 2 * radius) if is_round else None
