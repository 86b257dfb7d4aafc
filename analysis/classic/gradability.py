"""The classic method's gradability, from colour, light and the vessels."""

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask
from analysis.findings import Defect, Quality
from analysis.imaging.field import Frame

_MAP_SIZE = 160
_LEAST_DIAMETER = 400  # the photograph's own pixels
_LEAST_REDNESS = 1.1  # red over each other channel
_MOST_TINT_SPREAD = 0.3  # of any channel's share of the light
_MOST_ROUGHNESS = 0.033  # mid-scale contrast over brightness; fur and tissue have more
_DARKEST, _BRIGHTEST = 10, 235  # grey levels of green
_VESSEL_REACH = 0.13  # field diameters; further than this from any vessel, the retina is veiled
_LEAST_VESSEL_SHARE, _AMPLE_VESSEL_SHARE = 0.025, 0.1
_LEAST_SHARPNESS = 1.25  # the vessels' edge slope at a fine scale over that at a broad one
_LEAST_VISIBLE_SHARE = 0.5


def measure_quality(frame: Frame, pixels: Image, field: Mask, vessels: Mask) -> Quality:
    small = _shrunk(pixels).astype(np.float32)
    inside = _shrunk(field.view(np.uint8) * 255) == 255
    if not inside.any():
        return Quality(False, 0.0, ("not_fundus",), inside)
    green = small[..., 1]
    from_vessels = cv2.distanceTransform((_shrunk(vessels.view(np.uint8) * 255) == 0).view(np.uint8), cv2.DIST_L2, 3)
    hidden: dict[Defect, Mask] = {
        "dark": green < _DARKEST,
        "glare": green > _BRIGHTEST,
        "blur": from_vessels > _VESSEL_REACH * _MAP_SIZE,
    }
    visible = inside & ~np.any(list(hidden.values()), axis=0)
    visible_share, vessel_share = visible.sum() / inside.sum(), vessels.sum() / field.sum()

    defects: list[Defect] = []
    if frame.diameter < _LEAST_DIAMETER:
        defects.append("too_small")
    if colour := _colour_defect(small, inside):
        defects.append(colour)
    elif visible_share < _LEAST_VISIBLE_SHARE or vessel_share < _LEAST_VESSEL_SHARE:
        # Poor light hides vessels too, so it is named before blur.
        defects.append(next((defect for defect, where in hidden.items() if where[inside].mean() > 0.25), "blur"))
    elif _sharpness(cv2.extractChannel(pixels, 1), vessels) < _LEAST_SHARPNESS:
        defects.append("blur")
    score = float(visible_share * min(1, vessel_share / _AMPLE_VESSEL_SHARE)) * (0.25 if defects else 1)
    return Quality(not defects, score, tuple(defects), visible & (not defects))


def _colour_defect(small: Floats, inside: Mask) -> Defect | None:
    colours = small[inside]
    red, green, blue = np.median(colours, axis=0)
    if max(red, green, blue) < 2 * _DARKEST:
        return "dark"
    tints = np.percentile(colours / (colours.sum(axis=1, keepdims=True) + 10), (10, 90), axis=0)
    smooth = cv2.medianBlur(small[..., 1], 5)
    roughness = np.median((abs(smooth - cv2.GaussianBlur(smooth, (0, 0), 3)) / (smooth + 10))[inside])
    if np.ptp(tints, axis=0).max() > _MOST_TINT_SPREAD or roughness > _MOST_ROUGHNESS:
        return "not_fundus"
    if blue > _LEAST_REDNESS * max(red, green):
        return "swapped_colours"
    return None if red > _LEAST_REDNESS * max(green, blue) else "not_fundus"


def _sharpness(green: Image, vessels: Mask) -> float:
    edges = cv2.morphologyEx(vessels.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    blurred = (cv2.GaussianBlur(green.astype(np.float32), (0, 0), sigma) for sigma in (1.5, 3))
    fine, broad = (
        cv2.mean(cv2.magnitude(cv2.Sobel(layer, -1, 1, 0), cv2.Sobel(layer, -1, 0, 1)), edges)[0] for layer in blurred
    )
    return fine / broad


def _shrunk(square: Image) -> Image:
    return cv2.resize(square, (_MAP_SIZE, _MAP_SIZE), interpolation=cv2.INTER_AREA)
