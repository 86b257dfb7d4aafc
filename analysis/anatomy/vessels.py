"""Vessels by the vessel network."""

import cv2
import numpy as np

from analysis.arrays import Image
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.relief import RIM, field_relief
from analysis.inference import run_maps

VESSEL_SIZE = 1024


def find_vessels(pixels: Image, frame: Frame) -> Image:
    """Vessel probability over the working square, 0 to 255."""
    field = frame.field_mask(VESSEL_SIZE, RIM)
    (probability,) = run_maps("vessels", field_relief(pixels, field), field)
    return cv2.resize((probability * 255 + 0.5).astype(np.uint8), (WORKING_SIZE, WORKING_SIZE))
