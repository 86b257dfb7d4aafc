"""Training photographs as working squares, and their split into fitting and validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Mask
from analysis.evaluation.dataset import Sample, read_samples
from analysis.imaging.field import WORKING_SIZE, Frame, find_frame
from analysis.imaging.relief import RIM, estimate_background

Part = Literal["fit", "validation"]
_VALIDATION_EVERY = 8
GRADERS_EVERY = 4
"""The graders are fitted on the signs network's validation part, which is therefore larger."""


def read_part(folder: Path, part: Part, every: int = _VALIDATION_EVERY) -> list[Sample]:
    """One side of a set's training split. One patient in `every` is kept for validation."""
    samples = read_samples(folder, "train")
    groups = [sample.row.get("visit") or sample.row.get("patient") or sample.id for sample in samples]
    if len(set(groups)) == 1:  # a lone patient gives an eye to each side
        groups = [sample.row["eye"] for sample in samples]
    kept = set(sorted(set(groups))[1::every])
    return [sample for sample, group in zip(samples, groups, strict=True) if (group in kept) == (part == "validation")]


@dataclass(frozen=True)
class Square:
    """A photograph cut to its field, with its labels."""

    frame: Frame
    pixels: Image
    field: Mask
    background: Floats
    labels: Image | None
    """H×W×maps, 0 to 255."""


def load_square(sample: Sample, columns: Sequence[str] = (), size: int = WORKING_SIZE) -> Square:
    image = sample.image()
    frame = find_frame(image)
    pixels, field = frame.crop(image, size), frame.field_mask(size, RIM)
    labels = np.zeros((size, size, len(columns)), np.uint8) if columns else None
    for index, column in enumerate(columns):
        if labels is not None and column in sample.row and (mask := sample.mask(column)) is not None:
            labels[..., index] = frame.crop(mask.view(np.uint8) * 255, size)
    return Square(frame, pixels, field, estimate_background(pixels, field), labels)


def square_of(pixels: Image, field: Mask, labels: Image | None = None) -> Square:
    """A picture that is already square."""
    return Square(find_frame(pixels), pixels, field, estimate_background(pixels, field), labels)


def label_centres(label: Image) -> Floats:
    """The centre of each region in one label map."""
    return cv2.connectedComponentsWithStats((label > 64).view(np.uint8))[3][1:]
