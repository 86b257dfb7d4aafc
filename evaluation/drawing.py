"""Pictures for the gallery. Green is agreement, cyan is what was missed and magenta is a false alarm."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from analysis import Image, Mask, Photo

Colour = tuple[int, int, int]
AGREED: Colour = 0, 255, 0
MISSED: Colour = 0, 230, 255
FALSE: Colour = 255, 0, 255


def plain(photo: Photo) -> Image:
    return photo.pixels.copy()


def disagreement(photo: Photo, found: Mask, truth: Mask) -> Image:
    """Two masks at the photograph's size, painted on its working square."""
    picture = plain(photo)
    for mask, colour in (found & truth, AGREED), (truth & ~found, MISSED), (found & ~truth, FALSE):
        picture[photo.frame.crop(mask.view(np.uint8) * 255) > 100] = colour
    return picture


def ringed(photo: Photo, *groups: tuple[ArrayLike, Colour]) -> Image:
    """Rings around points given in the photograph's pixels."""
    picture = plain(photo)
    for index, (points, colour) in enumerate(groups):
        for centre in photo.frame.to_working(np.reshape(points, (-1, 2))).round().astype(int):
            cv2.circle(picture, centre.tolist(), 14 + 5 * index, colour, 2, cv2.LINE_AA)
    return picture
