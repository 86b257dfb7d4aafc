"""Pictures that plain measures show are no use, whichever method would examine them."""

import cv2
import numpy as np

from analysis.arrays import Image
from analysis.findings import Defect
from analysis.imaging.field import Frame

LEAST_DIAMETER = 320
"""Photograph pixels across the field. Below this, even a dot haemorrhage is smaller than a pixel."""
_BLACK_LEVEL = 12  # of 255, in the brightest channel
_WHITE_LEVEL = 235  # of 255, in the darkest channel
_SURVEY_SIZE = 512
_CLUTTER_SHARE = {"dark": 0.05, "paper": 0.006}  # of the picture; a camera's caption covers far less


def refusal(rgb: Image, frame: Frame, pixels: Image) -> Defect | None:
    """Why the picture cannot be graded, if that is plain without looking at the retina."""
    if frame.diameter < LEAST_DIAMETER or min(frame.width, frame.height) < LEAST_DIAMETER / 2:
        return "too_small"
    colours = pixels[4::8, 4::8][frame.field_mask(len(pixels) // 8)].astype(np.float32)
    if len(colours) == 0 or _is_page(rgb, frame):
        return "not_fundus"
    red, green, blue = level = np.median(colours, axis=0)
    if level.max() < _BLACK_LEVEL:
        return "dark"
    if np.percentile(np.ptp(colours, axis=1), 90) < 0.04 * level.max() + 2:
        return "not_fundus"  # red-free, infrared, an angiogram or a scan
    if level.min() > _WHITE_LEVEL:
        return "glare"
    if blue > 1.2 * red and blue > green:
        return "swapped_colours"
    return "not_fundus" if green > 1.4 * red else None


def _is_page(rgb: Image, frame: Frame) -> bool:
    """Whether much else surrounds the field, as on a printout or a screen capture."""
    step = max(1, max(rgb.shape) // _SURVEY_SIZE)
    survey = np.ascontiguousarray(rgb[::step, ::step])
    rows, columns = np.ogrid[: frame.height : step, : frame.width : step]
    corners = np.divide(frame.lit, step).astype(np.int32)
    lit = cv2.fillConvexPoly(np.zeros(survey.shape[:2], np.uint8), corners, [1])
    beyond = (np.hypot(columns - frame.centre[0], rows - frame.centre[1]) > 0.53 * frame.diameter) & (lit == 0)
    if not beyond.any():
        return False
    surround = np.median(survey[beyond], axis=0)
    clutter = (np.abs(survey[beyond] - surround).max(axis=1) > 60).sum() / beyond.size
    return bool(clutter > _CLUTTER_SHARE["paper" if surround.min() > 128 else "dark"])
