"""Train the classic method's disc finder and its superpixel machines, and try the papers' rival segmenters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from onnx import helper, numpy_helper, save
from skimage.filters import threshold_multiotsu
from sklearn.cluster import KMeans

from analysis.anatomy.layout import find_layout
from analysis.arrays import Floats, Image, Mask, Points
from analysis.classic import block_matching, superpixels
from analysis.classic.ring_vessels import find_ring_vessels
from analysis.classic.superpixels import CLOSE_UP, Superpixels, largest_ellipse, pooled, without_vessels
from analysis.imaging.normalisation import normalise
from evaluation.dataset import Sample, spread
from training.classic_export import ship_best, support_vector_machine
from training.course import course_parser, plan_course
from training.photographs import Square, disc_columns, load_close_up, load_square
from training.sets import SETS, Use

_USUAL_DISC = 190  # working pixels, at 45 degrees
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


def ship_reference_blocks(samples: Sequence[Sample], out: Path, rng: np.random.Generator) -> None:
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
    save(model, out.with_stem(block_matching.MODEL))


def close_ups(samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[CloseUp]:
    """Each a little off centre, as the disc finder leaves them."""
    for pixels, labels in map(_outlined, samples):
        centre = np.argwhere(labels[..., 0]).mean(axis=0)[::-1] + rng.normal(0, 12, 2)
        pixels, labels = (superpixels.cut_close_up(each, centre) for each in (pixels, labels))
        yield CloseUp(pixels, labels[..., 0] > 127, labels[..., 1] > 127)


def _outlined(sample: Sample) -> tuple[Image, Image]:
    """A picture at the working scale, with the disc and cup in its labels' first two channels."""
    if SETS[sample.folder.name].is_close_ups:
        disc = np.asarray(sample.mask("mask_disc"))
        square = load_close_up(sample, round(_USUAL_DISC / np.sqrt(disc.mean() * 4 / np.pi)))
    else:
        square = load_square(sample, disc_columns(sample))
    assert square.labels is not None
    return square.pixels, np.pad(square.labels, ((0, 0), (0, 0), (0, 1)))


def ship_superpixel_machines(outlined: Sequence[CloseUp], out: Path, rng: np.random.Generator) -> None:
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
        ship_best(out.with_stem(name), machines, table[:, 2:], table[:, 1], table[:, 0])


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
    course, _ = plan_course("classic_disc", course_parser(__doc__), "located", "close_ups")
    rng = np.random.default_rng(course.seed)

    def taken(use: Use) -> list[Sample]:
        return [each for name, most in course.shares(use).items() for each in spread(course.samples(name), int(most))]

    ship_reference_blocks(taken("located"), course.out, rng)
    pictures = list(close_ups(taken("close_ups"), rng))
    ship_superpixel_machines([each for index, each in enumerate(pictures) if index % _HELD_OUT_EVERY], course.out, rng)
    course.record(course.out)
    compare_segmenters([each for each in pictures[::_HELD_OUT_EVERY] if each.cup.any()])


if __name__ == "__main__":
    main()
