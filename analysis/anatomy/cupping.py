"""How far the cup fills the disc."""

import cv2
import numpy as np

from analysis.arrays import Image, Mask
from analysis.findings import Disc, Eye, Rim
from analysis.imaging.field import Frame
from analysis.imaging.relief import RIM

_LEAST_DIAMETER = 0.06  # field diameters
_CUT_SHARE = 0.1  # of the outline on the field's edge, beyond which a ratio would mislead


def measure_disc(disc: Image, cup: Image, frame: Frame, eye: Eye | None) -> Disc | None:
    """From working squares that are nonzero inside. None if the outline is too small for a disc."""
    left, top, width, height = cv2.boundingRect(disc)
    if max(width, height) < _LEAST_DIAMETER * len(disc):
        return None
    window = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    inside: Mask = disc[window] > 0
    x, y = frame.to_photograph(np.argwhere(inside).mean(axis=0)[::-1] + (window[1].start, window[0].start)).tolist()
    surroundings = cv2.dilate(inside.view(np.uint8), np.ones((5, 5), np.uint8)) > inside
    if (~frame.field_mask(margin=RIM)[window][surroundings]).mean() > _CUT_SHARE:
        return Disc(x, y, max(width, height) / frame.scale, None)

    cup_left, cup_top, cup_width, cup_height = cv2.boundingRect(cup)
    if not cup_width:
        cup_left, cup_top = left + width // 2, top + height // 2
    diameter = (width + height) / 2
    above, beside_left = (cup_top - top) / diameter, (cup_left - left) / diameter
    below, beside_right = (height - cup_height) / diameter - above, (width - cup_width) / diameter - beside_left
    nasal, temporal = (beside_left, beside_right) if eye == "L" else (beside_right, beside_left)
    return Disc(
        x,
        y,
        diameter / frame.scale,
        vertical_cdr=cup_height / height,
        horizontal_cdr=cup_width / width,
        area_cdr=cv2.countNonZero(cup) / cv2.countNonZero(disc),
        rim=Rim(below, above, nasal, temporal) if eye else None,
    )
