"""The optic disc and its cup, outlined in a close-up."""

import cv2
import numpy as np
from scipy.special import expit

from analysis.arrays import Floats, Image, Mask
from analysis.imaging.field import Frame
from analysis.imaging.relief import RIM
from analysis.inference import run_model

CLOSE_UP_SIZE = 160
CLOSE_UP_SPAN = 480
"""Working pixels: between two and three disc diameters."""


def standardise(close_up: Image, field: Mask) -> Floats:
    """3×H×W with each colour scaled by its own spread, since discs range from dim to burnt out."""
    mean, spread = (np.float32(value) for value in cv2.meanStdDev(close_up, mask=field.view(np.uint8)))
    planes: Floats = (close_up.transpose(2, 0, 1) - mean.reshape(3, 1, 1)) / (spread.reshape(3, 1, 1) + 4) * field
    return planes


def outline_disc(pixels: Image, frame: Frame, centre: Floats) -> tuple[Image, Image]:
    """Working squares of the disc near a working point, and of its cup."""
    half = CLOSE_UP_SPAN // 2
    left, top = centre.round().astype(int)
    window = np.s_[top : top + CLOSE_UP_SPAN, left : left + CLOSE_UP_SPAN]
    field = np.pad(frame.field_mask(margin=RIM), half)[window]
    padded = cv2.copyMakeBorder(pixels, half, half, half, half, cv2.BORDER_CONSTANT)
    close_up = cv2.resize(padded[window], (CLOSE_UP_SIZE, CLOSE_UP_SIZE), interpolation=cv2.INTER_AREA)
    step = CLOSE_UP_SPAN // CLOSE_UP_SIZE
    planes = standardise(close_up, np.ascontiguousarray(field[step // 2 :: step, step // 2 :: step]))
    (logits,) = run_model("disc", np.stack([planes, planes[..., ::-1]]))
    maps = expit(logits[0] + logits[1, ..., ::-1])
    disc, cup = (_largest_region((cv2.resize(map_, field.shape) > 0.5) & field) for map_ in maps)
    cup &= disc

    def in_square(mask: Mask) -> Image:
        square = np.zeros(padded.shape[:2], np.uint8)
        square[window] = mask.view(np.uint8) * 255
        return square[half:-half, half:-half].copy()

    return in_square(disc), in_square(cup)


def _largest_region(mask: Mask) -> Mask:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = np.zeros(mask.shape, np.uint8)
    if outlines:
        cv2.fillPoly(filled, [max(outlines, key=cv2.contourArea)], [1])
    return filled.view(bool)
