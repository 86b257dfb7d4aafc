"""The change network's stock of aligned patches, cut once from real photographs."""

from collections import defaultdict

import numpy as np

from analysis.arrays import Floats, Image
from analysis.change.blobness import blob_map, blob_peaks, changed_blobs
from analysis.change.classifiers import NETWORK_PATCH
from analysis.change.patches import cut_patch, patch_zoom
from analysis.registration.mosaic import Mosaic
from analysis.registration.warp import values_at
from training.course import Course
from training.edits import red_grafts
from training.photographs import Square
from training.repeats import Repeat, outlined_lesions, outlined_squares, read_repeats

STOCK_PATCH = NETWORK_PATCH + 8
"""With a margin to shift within."""

_ALARMS, _BLOBS, _BARE = 25, 15, 25  # from each photograph of a pair
_MOST_LESIONS = 40  # from one photograph


def cut_stock(course: Course, rng: np.random.Generator) -> dict[str, Floats]:
    """Stacks of N×2×H×W×3 pairs by name, and the grafts.

    `alarm/SET` holds blobs that one photograph of a day lacks, `blob/SET` any blobs, and `bare/SET` random
    places. `lesion` holds outlined lesions seen twice and `single` those seen once, each with `…_radius`.
    """
    stock: dict[str, list[Floats]] = defaultdict(list)
    squares = outlined_squares(course)
    stock["grafts"] = [graft.ratio for graft in red_grafts(squares, rng)]
    for square in squares:
        _add_singles(stock, square, rng)
    del squares
    for name in course.shares("repeats"):
        for repeat in read_repeats(course, name):
            for lesion in repeat.lesions:
                for pair in _pairs(repeat, lesion[None, :2], lesion[2]):
                    stock["lesion"].append(pair)
                    stock["lesion_radius"].append(lesion[2] / patch_zoom(lesion[2]))
            for way in repeat, repeat.reversed():
                _add_unchanged(stock, name, way, rng)
    return {name: np.stack(items) for name, items in stock.items() if items}


def _add_singles(stock: dict[str, list[Floats]], square: Square, rng: np.random.Generator) -> None:
    for lesion in rng.permutation(outlined_lesions(square))[:_MOST_LESIONS]:
        stock["single"].append(cut_patch(square.pixels, lesion[:2], np.eye(2), STOCK_PATCH, lesion[2])[None])
        stock["single_radius"].append(lesion[2] / patch_zoom(lesion[2]))


def _add_unchanged(stock: dict[str, list[Floats]], name: str, repeat: Repeat, rng: np.random.Generator) -> None:
    first, second = repeat.first, repeat.second
    maps = {photo: blob_map(photo) for photo in (first, second)}
    for spot in changed_blobs(Mosaic([first, second]), maps, first, [second], _ALARMS):
        stock[f"alarm/{name}"] += _pairs(repeat, spot.point[None], spot.radius)
    stock[f"blob/{name}"] += _pairs(repeat, rng.permutation(blob_peaks(first, maps[first])[:100]))[:_BLOBS]
    stock[f"bare/{name}"] += _pairs(repeat, rng.uniform(0, len(first.pixels), (150, 2)))[:_BARE]


def _pairs(repeat: Repeat, points: Floats, radius: float = 0) -> list[Image]:
    """Both photographs' patches at those of the points that both cover."""
    first, second, landed = repeat.first, repeat.second, repeat.link(points)
    covered = (values_at(first.landmarks.detail, points) > 0) & (values_at(second.landmarks.detail, landed) > 0)
    return [
        np.stack(
            [
                cut_patch(first.pixels, here, np.eye(2), STOCK_PATCH, radius),
                cut_patch(second.pixels, there, repeat.link.linear, STOCK_PATCH, radius),
            ]
        )
        for here, there in zip(points[covered][:_BARE], landed[covered], strict=False)
    ]
