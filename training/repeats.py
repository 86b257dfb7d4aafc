"""Photographs of one eye taken on one day. Whatever differs between them is not disease."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from analysis import Photo, examine
from analysis.arrays import Floats
from analysis.registration.link import Link, find_link
from evaluation.dataset import Sample
from training.course import Course
from training.photographs import Square, load_square

RED_COLUMNS = "mask_ma", "mask_he"


@dataclass(frozen=True)
class Repeat:
    first: Photo
    second: Photo
    link: Link
    lesions: Floats
    """N×3: x, y and radius in the first's working pixels of the lesions outlined in either."""

    def reversed(self) -> Repeat:
        lesions = np.column_stack([self.link(self.lesions[:, :2]), self.lesions[:, 2]])
        return Repeat(self.second, self.first, self.link.reversed(), lesions)


def outlined_squares(course: Course) -> list[Square]:
    return [load_square(sample, RED_COLUMNS) for name in course.shares("grafts") for sample in course.samples(name)]


def outlined_lesions(square: Square) -> Floats:
    """N×3: x, y and radius in working pixels."""
    assert square.labels is not None
    _, _, boxes, centres = cv2.connectedComponentsWithStats((square.labels.max(axis=2) > 64).view(np.uint8))
    return np.column_stack([centres, boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) / 2])[1:]


def sittings(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Groups of two or more photographs that may be of one eye on one day."""
    groups: dict[tuple[str | None, ...], list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[tuple(map(sample.row.get, ("visit", "patient", "eye")))].append(sample)
    return [group for group in groups.values() if len(group) > 1]


def read_repeats(course: Course, name: str) -> Iterator[Repeat]:
    """Every pair that registers."""
    for samples in sittings(replace(course, most=None).samples(name))[
        : course.most or int(course.shares("repeats")[name])
    ]:
        photos = [(examine(sample.image()), sample) for sample in samples[: course.most and course.most + 1]]
        for (first, first_sample), (second, second_sample) in combinations(photos, 2):
            if first.gradable and second.gradable and (link := find_link(first.landmarks, second.landmarks)):
                own, other = _lesions(first_sample), _lesions(second_sample)
                other[:, :2] = link.reversed()(other[:, :2])
                is_extra = (np.linalg.norm(other[:, None, :2] - own[:, :2], axis=2) > 8).all(axis=1)
                yield Repeat(first, second, link, np.vstack([own, other[is_extra]]))


def _lesions(sample: Sample) -> Floats:
    return outlined_lesions(load_square(sample, RED_COLUMNS)) if "mask_ma" in sample.row else np.zeros((0, 3))
