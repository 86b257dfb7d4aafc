"""Make cases of known change from photographs of one visit whose microaneurysms are outlined, such as e-ophtha's.

A lesion that both photographs show is painted out of one, so it is new or resolved while every other difference
is real. Plain retina is painted too, so that paint alone is no sign of change. `retinode evaluate` reads the result.
"""

import argparse
import csv
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from analysis.arrays import Floats, Image, Points
from analysis.imaging.field import WORKING_SIZE
from analysis.imaging.landmarks import Landmarks, find_landmarks
from analysis.registration.link import Link, find_link
from analysis.registration.warp import values_at
from evaluation.dataset import Sample, read_samples
from evaluation.lesions import HIT_RADIUS
from training.edits import PLAINLY_DEEP, paint_if_plain, paint_out
from training.photographs import Square, load_square
from training.repeats import outlined_lesions, sittings

_SHAMS = 30  # tries in each photograph
_MARGIN = 3  # working pixels painted around a lesion


def write_cases(samples: Sequence[Sample], out: Path, seed: int = 0) -> int:
    """Returns the number of pairs. The pictures are working squares."""
    out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    cases: list[Sequence[object]] = [("case", "change", "prior", "current", "radius")]
    truth: list[Sequence[object]] = [("case", "x", "y")]

    def saved(pixels: Image, name: str) -> str:
        cv2.imwrite(out / f"{name}.png", pixels[..., ::-1])
        return f"{name}.png"

    pairs = 0
    for pairs, (squares, marks, link) in enumerate(_pairs(samples), 1):
        plain = [_with_shams(square, landmarks, rng) for square, landmarks in zip(squares, marks, strict=True)]
        names = [saved(pixels, f"{pairs}-{side}") for side, pixels in enumerate(plain)]
        cases.append((f"{pairs}-none", "none", *names, HIT_RADIUS * WORKING_SIZE))
        for change, shown, healed, way in ("resolved", 0, 1, link), ("new", 1, 0, link.reversed()):
            edited, lesions = plain[healed].copy(), outlined_lesions(squares[shown])
            lesions = lesions[values_at(marks[healed].detail, way(lesions[:, :2])) > 0]
            if places := list(_heal(edited, plain[shown], lesions, way, rng)):
                files = names.copy()
                files[healed] = saved(edited, case := f"{pairs}-{change}")
                cases.append((case, change, *files, HIT_RADIUS * WORKING_SIZE))
                truth += [(case, *place) for place in places]
    for name, rows in ("truth.csv", truth), ("cases.csv", cases):
        with (out / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return pairs


def _pairs(samples: Sequence[Sample]) -> Iterator[tuple[Sequence[Square], Sequence[Landmarks], Link]]:
    for sitting in sittings(samples):
        squares = [load_square(sample, ["mask_ma"]) for sample in sitting]
        marks = [find_landmarks(square.pixels, square.frame) for square in squares]
        for first, second in combinations(range(len(squares)), 2):
            if link := find_link(marks[first], marks[second]):
                yield (squares[first], squares[second]), (marks[first], marks[second]), link


def _with_shams(square: Square, landmarks: Landmarks, rng: np.random.Generator) -> Image:
    pixels, points = square.pixels.copy(), rng.uniform(0.05, 0.95, (_SHAMS, 2)) * WORKING_SIZE
    for point in points[values_at(landmarks.detail, points) > 0]:
        paint_if_plain(pixels, point, rng)
    return pixels


def _heal(pixels: Image, other: Image, lesions: Floats, link: Link, rng: np.random.Generator) -> Iterator[Points]:
    """Paint out of `pixels` those of the other photograph's lesions that are plain in both, and yield them."""
    for lesion, there in zip(lesions, link(lesions[:, :2]), strict=True):
        here, radius = lesion[:2], lesion[2] + _MARGIN
        if (
            min(paint_out(other.copy(), here, radius, rng), paint_out(pixels.copy(), there, radius, rng))
            >= PLAINLY_DEEP
        ):
            paint_out(pixels, there, radius, rng)
            yield here.round(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a set with the columns visit and mask_ma")
    parser.add_argument("out", type=Path)
    parser.add_argument("--split", default="test", choices=["train", "test"])
    arguments = parser.parse_args()
    print(write_cases(read_samples(arguments.source, arguments.split), arguments.out), "pairs")


if __name__ == "__main__":
    main()
