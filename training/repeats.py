"""Photographs of one eye taken on one day. Whatever differs between them is not disease."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from analysis import Photo, examine
from analysis.arrays import Floats
from analysis.evaluation.dataset import Sample
from analysis.registration.link import Link, find_link
from training.photographs import Part, Square, load_square, read_part

RED_COLUMNS = "mask_ma", "mask_he"
OUTLINED_SETS = "eophtha_ma", "idrid_lesions"
REPEATED_SETS = {"eophtha_ma": 99, "ridb": 99, "mfiddr": 99, "deepdrid": 70}
"""The most sittings to take from each."""


@dataclass(frozen=True)
class Repeat:
    first: Photo
    second: Photo
    link: Link
    lesions: Floats
    """N×3: x, y and radius in the first's working pixels of the lesions outlined in either."""

    def reversed(self) -> "Repeat":
        lesions = np.column_stack([self.link(self.lesions[:, :2]), self.lesions[:, 2]])
        return Repeat(self.second, self.first, self.link.reversed(), lesions)


def outlined_squares(data: Path, sets: Sequence[str]) -> list[Square]:
    names = [name for name in OUTLINED_SETS if name in sets]
    return [load_square(sample, RED_COLUMNS) for name in names for sample in read_part(data / name, "fit")]


def outlined_lesions(square: Square) -> Floats:
    """N×3: x, y and radius in working pixels."""
    assert square.labels is not None
    _, _, boxes, centres = cv2.connectedComponentsWithStats((square.labels.max(axis=2) > 64).view(np.uint8))
    return np.column_stack([centres, boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) / 2])[1:]


def read_repeats(folder: Path, part: Part, most: int) -> Iterator[Repeat]:
    """Every pair that registers, from the first `most` sittings."""
    sittings: dict[tuple[str | None, ...], list[Sample]] = defaultdict(list)
    for sample in read_part(folder, part):
        sittings[tuple(map(sample.row.get, ("visit", "patient", "eye")))].append(sample)
    for samples in [samples for samples in sittings.values() if len(samples) > 1][:most]:
        photos = [(examine(sample.image(), "classic"), sample) for sample in samples]
        for (first, first_sample), (second, second_sample) in combinations(photos, 2):
            if first.gradable and second.gradable and (link := find_link(first.landmarks, second.landmarks)):
                own, other = _lesions(first_sample), _lesions(second_sample)
                other[:, :2] = link.reversed()(other[:, :2])
                is_extra = (np.linalg.norm(other[:, None, :2] - own[:, :2], axis=2) > 8).all(axis=1)
                yield Repeat(first, second, link, np.vstack([own, other[is_extra]]))


def _lesions(sample: Sample) -> Floats:
    return outlined_lesions(load_square(sample, RED_COLUMNS)) if "mask_ma" in sample.row else np.zeros((0, 3))
