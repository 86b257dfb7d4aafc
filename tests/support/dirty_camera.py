"""Real healthy retinas of one camera, with simulated red spots."""

from functools import cache

import cv2
import numpy as np

from evaluation.dataset import read_samples
from evaluation.examining import by_patient

SPECK, WOUND = (1010, 330), (560, 700)
"""Places on the sensor."""


@cache
def other_patients(shared_data, count):
    return [patient[0].image() for patient in by_patient(read_samples(shared_data / "ridb"))[:count]]


def spotted(rgb, *places, scale=1):
    shade = np.zeros(rgb.shape[:2], np.float32)
    for x, y in places:
        cv2.circle(shade, (round(x), round(y)), round(6 * scale), 1, cv2.FILLED)
    return (rgb * (1 - cv2.GaussianBlur(shade, (0, 0), 1.5)[..., None] * (0.17, 0.45, 0.35))).astype(np.uint8)
