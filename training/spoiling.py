"""Simulated faults of photography, each with a map of how much it hides."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from analysis.arrays import Floats

Fault = Literal["blur", "dark", "glare"]
FAULTS: tuple[Fault, ...] = get_args(Fault)
_SKETCH_SIZE = 32


@dataclass(frozen=True)
class Spoilt:
    pixels: Floats
    fault: Fault
    severity: Floats
    """H×W, 0 to 1. Small lesions are lost from about 0.5."""


def spoil(pixels: Floats, rng: np.random.Generator, strength: float) -> Spoilt:
    """Spoil all or part of a square picture with one fault, at most by `strength` (0 to 1)."""
    size = len(pixels)
    fault = FAULTS[rng.integers(len(FAULTS))]
    severity = cv2.resize(_extent(rng), (size, size), interpolation=cv2.INTER_CUBIC).clip(0, 1) * np.float32(strength)
    if fault == "blur":
        # At severity 0.5 the blur is as wide as a large microaneurysm.
        blurred = cv2.GaussianBlur(pixels, (0, 0), size * 0.011 * strength**1.6)
        haze = np.float32(rng.uniform(0, 0.5) * strength)
        blurred += haze * (pixels[size // 4 : -size // 4 : 8, size // 4 : -size // 4 : 8].mean(axis=(0, 1)) - blurred)
        share = severity / np.float32(strength)
        spoilt, severity = cv2.blendLinear(blurred, pixels, share, 1 - share), severity * share**2
    elif fault == "dark":
        spoilt = pixels * np.exp(-3.6 * severity)[..., None]
    else:
        light = np.float32(rng.uniform((235, 200, 140), (300, 290, 280)))
        spoilt = light + (pixels - light) * (np.exp(-3.2 * severity) * (1 - 0.5 * severity))[..., None]
    return Spoilt(spoilt, fault, severity)


def _extent(rng: np.random.Generator) -> Floats:
    """Everywhere, a blot, or a crescent from the rim as a small pupil makes."""
    if (draw := rng.random()) < 0.4:
        return np.ones((_SKETCH_SIZE, _SKETCH_SIZE), np.float32)
    offsets = np.indices((_SKETCH_SIZE, _SKETCH_SIZE)) / _SKETCH_SIZE - rng.uniform(0.15, 0.85, (2, 1, 1))
    distance = np.hypot(*(offsets * rng.uniform(0.7, 1.3, (2, 1, 1))))
    inside = rng.uniform(0.08, 0.5) - distance if draw < 0.7 else distance - rng.uniform(0.25, 0.6)
    extent: Floats = (0.5 + 0.5 * np.tanh(inside / rng.uniform(0.03, 0.14))).astype(np.float32)
    return extent
