"""Training photographs as working squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from tempfile import TemporaryFile

import cv2
import numpy as np

from analysis.arrays import Array, Floats, Image, Mask
from analysis.imaging.field import WORKING_SIZE, Frame, find_frame
from analysis.imaging.relief import RIM, estimate_background
from evaluation.dataset import Sample


@dataclass(frozen=True)
class Square:
    """A photograph cut to its field, with its labels."""

    frame: Frame
    pixels: Image
    field: Mask
    background: Floats
    labels: Image | None
    """H×W×maps, 0 to 255."""


def on_disk(array: Array) -> Array:
    """A read-only copy that the system can drop from memory, since the sets together would not fit in it."""
    with TemporaryFile() as file:
        array.tofile(file)
        file.flush()
        mapped = mmap(file.fileno(), 0, access=ACCESS_READ, trackfd=False)
    return np.frombuffer(mapped, array.dtype).reshape(array.shape)


def load_square(sample: Sample, columns: Sequence[str] = (), size: int | None = WORKING_SIZE) -> Square:
    """With no `size`, a small photograph is kept at half the working size."""
    image = sample.image()
    frame = find_frame(image)
    size = size or (WORKING_SIZE if frame.diameter > WORKING_SIZE / 2 else WORKING_SIZE // 2)
    pixels, field = frame.crop(image, size), frame.field_mask(size, RIM)
    labels = np.zeros((size, size, len(columns)), np.uint8)
    for index, column in enumerate(columns):
        if column in sample.row and (mask := sample.mask(column)) is not None:
            labels[..., index] = frame.crop(mask.view(np.uint8) * 255, size)
    background = estimate_background(pixels, field)
    return Square(frame, on_disk(pixels), on_disk(field), on_disk(background), on_disk(labels) if columns else None)


def disc_columns(sample: Sample) -> list[str]:
    return ["mask_od" if "mask_od" in sample.row else "mask_disc", "mask_cup"]


def load_close_up(sample: Sample, size: int) -> Square:
    """A picture of the disc alone, labelled with disc and cup."""
    drawn = np.dstack([np.asarray(sample.mask(column), np.uint8) * 255 for column in disc_columns(sample)])
    pixels, labels = (cv2.resize(each, (size, size), interpolation=cv2.INTER_AREA) for each in (sample.image(), drawn))
    return square_of(pixels, np.ones((size, size), bool), labels)


def square_of(pixels: Image, field: Mask, labels: Image | None = None) -> Square:
    """A picture that is already square."""
    return Square(find_frame(pixels), pixels, field, estimate_background(pixels, field), labels)


def label_centres(label: Image) -> Floats:
    """The centre of each region in one label map."""
    return cv2.connectedComponentsWithStats((label > 64).view(np.uint8))[3][1:]
