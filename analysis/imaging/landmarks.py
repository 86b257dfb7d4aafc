"""What registration needs of a photograph, found once when it is examined."""

import hashlib
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Points
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.imaging.normalisation import normalise

DETAIL_SIZE = WORKING_SIZE // 2
DETAIL_ZERO = 128

_RIM = 0.008  # field diameters left out, as the rim stays put while the retina moves
_DETAIL_RANGE = 6.0  # background standard deviations at which vessels start to saturate
_KEYPOINT_SIZE = 400  # pixels across; SIFT doubles it
_MOST_KEYPOINTS = 1500


@dataclass(frozen=True, eq=False)
class Landmarks:
    points: Points
    """Keypoints, in working pixels."""
    poses: Floats
    """N×2: each keypoint's size in working pixels and its direction in radians."""
    descriptors: Image
    """N×128 RootSIFT."""
    detail: Image
    """The evenly lit green channel, `DETAIL_SIZE` across: 1 to 255 about `DETAIL_ZERO`, and 0 outside the field."""
    digest: str
    """Equal for copies of one photograph. Sorting by it makes results independent of the order given."""


def find_landmarks(pixels: Image, frame: Frame) -> Landmarks:
    """`pixels` is the working square in RGB, or its green channel at any size."""
    green = cv2.extractChannel(pixels, 1) if pixels.ndim == 3 else pixels
    green = cv2.resize(green, (DETAIL_SIZE, DETAIL_SIZE), interpolation=cv2.INTER_AREA)
    field = frame.field_mask(DETAIL_SIZE, _RIM)
    relief = np.tanh(normalise(green, field).values / _DETAIL_RANGE)
    detail = (DETAIL_ZERO + 0.5 + 127 * relief).astype(np.uint8)

    small = cv2.resize(detail, (_KEYPOINT_SIZE, _KEYPOINT_SIZE), interpolation=cv2.INTER_AREA)
    # Bends in vessels look like edges to SIFT, and are most of what a retina offers.
    sift = cv2.SIFT.create(_MOST_KEYPOINTS, contrastThreshold=0.015, edgeThreshold=20, sigma=1.6)
    keypoints, found = sift.detectAndCompute(small, frame.field_mask(_KEYPOINT_SIZE, 2 * _RIM).view(np.uint8))
    table = np.array([(*key.pt, key.size, key.angle) for key in keypoints], np.float32).reshape(-1, 4)
    histograms = np.reshape(found if keypoints else [], (-1, 128))
    roots = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))
    zoom = WORKING_SIZE / _KEYPOINT_SIZE
    return Landmarks(
        points=(table[:, :2] + 0.25) * zoom - 0.5,  # SIFT's doubling shifts its points by a quarter pixel
        poses=table[:, 2:] * np.array([zoom, np.pi / 180], np.float32),
        descriptors=np.minimum(roots * 512, 255).astype(np.uint8),
        detail=detail * field,
        digest=hashlib.sha256(detail.tobytes()).hexdigest(),
    )
