"""Vessels by the vessel network."""

import cv2

from analysis.arrays import Floats, Image, Mask
from analysis.inference import run_maps


def find_vessels(relief: Floats, field: Mask) -> Image:
    """Vessel probability over the working square, 0 to 255."""
    probability: Image = cv2.convertScaleAbs(run_maps("vessels", relief, field)[0], alpha=255)
    return probability
