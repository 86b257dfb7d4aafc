"""Train the classic method's microaneurysm and change classifiers, comparing the kinds that the papers compared."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from analysis.arrays import Floats
from analysis.change.blobness import blob_map, changed_blobs
from analysis.change.patches import cut_patch
from analysis.classic import descriptors, double_ring
from analysis.classic.ring_vessels import find_ring_vessels
from analysis.registration.mosaic import Mosaic
from analysis.registration.warp import values_at
from evaluation.dataset import spread
from training.classic_export import ship_best, support_vector_machine
from training.course import Course, course_parser, plan_course
from training.edits import PLAINLY_DEEP, paint_if_plain, paint_out, posed, red_grafts, set_lesion
from training.grafts import Graft
from training.photographs import load_square
from training.repeats import RED_COLUMNS, Repeat, outlined_squares, read_repeats

_GRAFTS, _BLOBS = 16, 60  # in each photograph of a pair
_MOST_PAIRS_OF_PATCHES = 6000  # a support vector machine's cost grows with their square

Example = tuple[Floats, bool, int]
"""Features, label, and the group that cross-validation keeps together."""


def microaneurysm_examples(course: Course, _: np.random.Generator) -> Iterator[Example]:
    samples = [each for name, most in course.shares("dots").items() for each in spread(course.samples(name), int(most))]
    groups: dict[str, int] = {}
    for sample in samples:
        square = load_square(sample, RED_COLUMNS)
        assert square.labels is not None
        group = groups.setdefault(sample.row.get("visit") or sample.row.get("patient") or sample.id, len(groups))
        corrected = double_ring.correct(square.pixels, square.field)
        vessels = find_ring_vessels(corrected[..., 1], square.field)
        for candidate in double_ring.find_candidates(corrected, square.field, vessels):
            rows, columns = (np.argwhere(candidate.region) + candidate.origin[::-1]).T
            microaneurysm, haemorrhage = square.labels[rows, columns].max(axis=0) > 64
            if microaneurysm or not haemorrhage:
                yield candidate.features, microaneurysm, group


def change_examples(course: Course, rng: np.random.Generator) -> Iterator[Example]:
    grafts = red_grafts(outlined_squares(course), rng)
    groups: dict[str, int] = {}
    for name in course.shares("repeats"):
        for repeat in read_repeats(course, name):
            group = groups.setdefault(repeat.first.landmarks.digest, len(groups))
            groups[repeat.second.landmarks.digest] = group
            for way in repeat, repeat.reversed():
                yield from ((features, label, group) for features, label in _edited_pair(way, grafts, rng))


def _edited_pair(repeat: Repeat, grafts: Sequence[Graft], rng: np.random.Generator) -> Iterator[tuple[Floats, bool]]:
    """Put lesions in the first photograph alone, and describe the blobs that the measure then proposes."""
    first, second = (replace(photo, pixels=photo.pixels.copy()) for photo in (repeat.first, repeat.second))
    bare = rng.uniform(0, len(first.pixels), (400, 2))
    bare = bare[values_at(first.quality.visible, bare) & values_at(second.quality.visible, repeat.link(bare))]
    changed = list(bare[:_GRAFTS])
    for point in changed:
        set_lesion(first.pixels, point, posed(grafts[int(rng.integers(len(grafts)))].ratio, rng, 1.1))
    for point in repeat.link(bare[_GRAFTS // 2 : 2 * _GRAFTS]):
        paint_if_plain(second.pixels, point, rng)
    for lesion, there in zip(repeat.lesions, repeat.link(repeat.lesions[:, :2]), strict=True):
        chosen = values_at(second.quality.visible, there[None]).all() and rng.random() < 0.6
        if chosen and paint_out(second.pixels, there, lesion[2] + 3, rng) >= PLAINLY_DEEP / 2:
            changed.append(lesion[:2])

    maps = {photo: blob_map(photo) for photo in (first, second)}
    spots = changed_blobs(Mosaic([first, second]), maps, first, [second], _BLOBS)
    if not spots:
        return
    points = np.array([spot.point for spot in spots])
    here, there = (
        np.stack([cut_patch(planes, point, linear, descriptors.PATCH) for point in places])
        for planes, places, linear in [
            (descriptors.planes(first), points, np.eye(2)),
            (descriptors.planes(second), repeat.link(points), repeat.link.linear),
        ]
    )
    is_change = (np.linalg.norm(points[:, None] - np.reshape(changed, (-1, 2)), axis=2) < 5).any(axis=1)
    yield from zip(descriptors.describe(here, there), is_change, strict=True)
    # The classifier is also asked about each pair the other way round.
    yield from ((features, False) for features in descriptors.describe(there, here)[::8])


def microaneurysm_classifiers(seed: int) -> dict[str, Any]:
    return {
        f"network, {units} hidden units": MLPClassifier(
            (units,), alpha=0.01, max_iter=60, batch_size=256, learning_rate_init=0.005, random_state=seed
        )
        for units in (8, 32)
    }


def change_classifiers(seed: int) -> dict[str, Any]:
    return {
        "k nearest neighbours": KNeighborsClassifier(25),
        "random forest": RandomForestClassifier(100, min_samples_leaf=3, random_state=seed),
        "support vector machine": support_vector_machine(C=2**1.5, gamma=2**-9),
    }


_TASKS: dict[str, tuple[Callable[..., Iterator[Example]], Callable[[int], dict[str, Any]], int | None]] = {
    double_ring.MODEL: (microaneurysm_examples, microaneurysm_classifiers, None),
    "change_classic": (change_examples, change_classifiers, _MOST_PAIRS_OF_PATCHES),
}


def _tabulated(course: Course, examples: Callable[..., Iterator[Example]], most: int | None) -> dict[str, Floats]:
    rng = np.random.default_rng(course.seed)
    features, labels, groups = map(np.array, zip(*examples(course, rng), strict=True))
    chosen = rng.permutation(len(labels))[:most]
    return {"features": features[chosen], "labels": labels[chosen], "groups": groups[chosen]}


def main() -> None:
    course, _ = plan_course("classic", course_parser(__doc__), "dots", "grafts", "repeats")
    for name, (examples, classifiers, most) in _TASKS.items():
        table = course.cached(name, partial(_tabulated, course, examples, most))
        ship_best(course.out.with_stem(name), classifiers(course.seed), **table)
    course.record(course.out)


if __name__ == "__main__":
    main()
