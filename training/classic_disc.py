"""Train the classic method's disc finder and its superpixel machines, and try the papers' rival segmenters.

`refuge` is a folder in DATA as training/disc.py describes it.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from onnx import helper, numpy_helper, save
from skimage.filters import threshold_multiotsu
from sklearn.cluster import KMeans

from analysis.anatomy import block_matching, superpixels
from analysis.anatomy.layout import find_layout
from analysis.anatomy.ring_vessels import find_ring_vessels
from analysis.anatomy.superpixels import CLOSE_UP, Superpixels, largest_ellipse, pooled, without_vessels
from analysis.arrays import Floats, Image, Mask, Points
from analysis.evaluation.dataset import Sample, spread
from analysis.imaging.normalisation import normalise
from training.classic_export import MODELS, ship_best, support_vector_machine
from training.photographs import Square, load_square, read_part

_LOCATED = {"idrid_grading": 40, "drishti_gs": 20, "odir": 70, "deepdrid": 30, "eophtha_ma": 15, "mfiddr": 4}
_OUTLINED = {"drishti_gs": 50, "refuge": 60, "idrid_lesions": 20}
_NEAR, _FAR = 40, 110  # working pixels from the disc's centre
_OTHER_BLOCKS = 25  # from each photograph
_MOST_SUPERPIXELS = 3500  # a machine's size grows with them
_HELD_OUT_EVERY = 5


@dataclass(frozen=True)
class CloseUp:
    pixels: Image
    disc: Mask
    cup: Mask
    """Empty where the set does not outline it."""


def _disc_centre(sample: Sample, square: Square) -> Points | None:
    """As marked, or else model-labelled by the layout network."""
    if "od_x" in sample.row:
        return square.frame.to_working((sample.number("od_x") or 0, sample.number("od_y") or 0))
    return find_layout(square.pixels, square.frame).disc


def ship_reference_blocks(samples: Sequence[Sample], rng: np.random.Generator) -> None:
    features, is_disc = [], []
    for sample in samples:
        square = load_square(sample)
        if (centre := _disc_centre(sample, square)) is None:
            continue
        green = normalise(cv2.medianBlur(square.pixels[..., 1], 3), square.field).values
        centres, blocks = block_matching.describe_blocks(
            square.pixels, square.frame, find_ring_vessels(green, square.field)
        )
        distance = np.linalg.norm(centres - centre, axis=1)
        others = blocks[distance > _FAR]
        oddness = (others**2).sum(axis=1) ** 2  # plain retina needs few references
        others = rng.choice(others, _OTHER_BLOCKS, replace=False, p=oddness / oddness.sum())
        features += [*blocks[distance < _NEAR], *others]
        is_disc += [True] * np.sum(distance < _NEAR) + [False] * len(others)
    tables = [
        numpy_helper.from_array(np.array(features, np.float32), "features"),
        numpy_helper.from_array(np.array(is_disc), "disc"),
    ]
    nodes = [helper.make_node("Constant", [], [table.name], value=table) for table in tables]
    outputs = [helper.make_tensor_value_info(table.name, table.data_type, table.dims) for table in tables]
    graph = helper.make_graph(nodes, block_matching.MODEL, [], outputs)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    save(model, MODELS / f"{block_matching.MODEL}.onnx")


def close_ups(folder: Path, rng: np.random.Generator) -> Iterator[CloseUp]:
    """Each a little off centre, as the disc finder leaves them."""
    for pixels, labels in _outlined(folder):
        centre = np.argwhere(labels[..., 0]).mean(axis=0)[::-1] + rng.normal(0, 12, 2)
        pixels, labels = (superpixels.cut_close_up(each, centre) for each in (pixels, labels))
        yield CloseUp(pixels, labels[..., 0] > 127, labels[..., 1] > 127)


def _outlined(folder: Path) -> Iterator[tuple[Image, Image]]:
    """Pictures at the working scale, with the disc and cup in their labels' first two channels."""
    if folder.name == "refuge":
        for path in spread(sorted((folder / "image").glob("*.png")), _OUTLINED["refuge"]):
            image, mask = (Sample(folder, {"image": f"{kind}/{path.name}"}).image() for kind in ("image", "mask"))
            labels = (mask < (192, 64, 0)).astype(np.uint8) * 255
            zoom = 190 / np.sqrt(np.count_nonzero(labels[..., 0]) * 4 / np.pi)  # a usual disc at 45 degrees
            yield cv2.resize(image, None, fx=zoom, fy=zoom), cv2.resize(labels, None, fx=zoom, fy=zoom)
        return
    for sample in spread(read_part(folder, "fit"), _OUTLINED[folder.name]):
        square = load_square(sample, ["mask_od" if "mask_od" in sample.row else "mask_disc", "mask_cup", "none"])
        assert square.labels is not None
        yield square.pixels, square.labels


def ship_superpixel_machines(outlined: Sequence[CloseUp], rng: np.random.Generator) -> None:
    rows: dict[str, list[Floats]] = {superpixels.DISC_MODEL: [], superpixels.CUP_MODEL: []}
    for group, close_up in enumerate(outlined):
        pieces = Superpixels.of(close_up.pixels)
        in_disc, in_cup = (pooled(pieces.labels, np.dstack([close_up.disc, close_up.cup])) > 0.5).T
        groups, features = np.full(len(in_disc), group), pieces.describe(superpixels.usual_disc())
        rows[superpixels.DISC_MODEL].append(np.column_stack([groups, in_disc, features])[features[:, -1] < 1.7])
        if close_up.cup.any():
            rows[superpixels.CUP_MODEL].append(
                np.column_stack([groups, in_cup, pieces.describe(close_up.disc)])[in_disc]
            )
    machines = {
        "linear SVM": support_vector_machine(kernel="linear", C=0.1),
        "RBF SVM": support_vector_machine(C=3, gamma=0.01),
    }
    for name, tables in rows.items():
        table = rng.permutation(np.vstack(tables))[:_MOST_SUPERPIXELS]
        ship_best(name, machines, table[:, 2:], table[:, 1], table[:, 0])


def by_morphology(close_up: Image) -> tuple[Mask, Mask]:
    """Red and green, closed and opened, each over a threshold set by its spread."""
    smooth = cv2.morphologyEx(without_vessels(close_up), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    red, green, _ = np.moveaxis((smooth - smooth.mean(axis=(0, 1))) / (smooth.std(axis=(0, 1)) + 1e-6), 2, 0)
    return largest_ellipse(red > 0.7), largest_ellipse(green > 1.6)


def by_multi_otsu(close_up: Image) -> tuple[Mask, Mask]:
    magenta = 255 - without_vessels(close_up)[..., 1]
    cup, disc = threshold_multiotsu(magenta)
    return largest_ellipse(magenta <= disc), largest_ellipse(magenta <= cup)


def by_clustering(close_up: Image, fuzzy: bool) -> tuple[Mask, Mask]:
    """Three clusters of colour, by k-means or fuzzy c-means: retina, rim and cup, from dark to bright."""
    colours = without_vessels(close_up).reshape(-1, 1, 3).astype(float)
    centres = KMeans(3, random_state=0).fit(colours[::7, 0]).cluster_centers_
    for _ in range(10 * fuzzy):
        closeness = 1 / (((colours[::7] - centres) ** 2).sum(axis=2) + 1e-6)
        weights = (closeness / closeness.sum(axis=1, keepdims=True)) ** 2
        centres = weights.T @ colours[::7, 0] / weights.sum(axis=0)[:, None]
    centres = centres[centres.sum(axis=1).argsort()]
    rank = ((colours - centres) ** 2).sum(axis=2).argmin(axis=1).reshape(CLOSE_UP, CLOSE_UP)
    return largest_ellipse(rank >= 1), largest_ellipse(rank == 2)


SEGMENTERS: dict[str, Callable[[Image], tuple[Mask, Mask]]] = {
    "superpixels": superpixels.segment_close_up,
    "morphology": by_morphology,
    "multi-Otsu on magenta": by_multi_otsu,
    "k-means": partial(by_clustering, fuzzy=False),
    "fuzzy c-means": partial(by_clustering, fuzzy=True),
}


def compare_segmenters(held_out: Sequence[CloseUp]) -> None:
    for title, segment in SEGMENTERS.items():
        figures = []
        for close_up in held_out:
            found, truth = np.array(segment(close_up.pixels)), np.array([close_up.disc, close_up.cup])
            dice = 2 * (found & truth).sum(axis=(1, 2)) / (found.sum(axis=(1, 2)) + truth.sum(axis=(1, 2)))
            ratios = [cup.any(axis=1).sum() / max(disc.any(axis=1).sum(), 1) for disc, cup in (found, truth)]
            figures.append([*dice, abs(ratios[0] - ratios[1])])
        disc, cup, error = np.mean(figures, axis=0)
        print(
            f"{title}: Dice of disc {disc:.3f}, of cup {cup:.3f}; vertical ratio error {error:.3f}; n = {len(figures)}"
        )


def main() -> None:
    every_set = sorted({*_LOCATED, *_OUTLINED})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=every_set, choices=every_set, help="the sets to learn from")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(arguments.seed)
    located, outlined = ([name for name in sets if name in arguments.sets] for sets in (_LOCATED, _OUTLINED))
    ship_reference_blocks(
        [sample for name in located for sample in spread(read_part(arguments.data / name, "fit"), _LOCATED[name])], rng
    )
    pictures = [close_up for name in outlined for close_up in close_ups(arguments.data / name, rng)]
    ship_superpixel_machines([each for index, each in enumerate(pictures) if index % _HELD_OUT_EVERY], rng)
    compare_segmenters([each for each in pictures[::_HELD_OUT_EVERY] if each.cup.any()])


if __name__ == "__main__":
    main()
