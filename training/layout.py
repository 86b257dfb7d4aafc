"""Train the layout network: disc, fovea and eye.

Only IDRiD marks the fovea. With --start, that network first labels the other cameras' photographs,
and goes on to learn from those model-labelled points that are sure and anatomically sound.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from analysis.anatomy.layout import LAYOUT_SIZE, find_peak
from analysis.arrays import Array, Floats
from analysis.imaging.field import WORKING_SIZE
from analysis.imaging.relief import whole_view
from evaluation.dataset import Sample, spread
from training.cameras import cut, log_uniform, pose, recolour, record, round_field
from training.course import Course
from training.lesson import Lesson, odds_of, stacked
from training.loop import teach
from training.networks import UNet
from training.photographs import Square, load_square
from training.spoiling import spoil

_STORED_SIZE = 256
_MOST_PHOTOGRAPHS = 1100
_BATCH = 16
_CELLS = LAYOUT_SIZE // 4
_SURE = 0.8


def _marked_points(sample: Sample, square: Square) -> Floats:
    """Disc and fovea as shares of the square's side; NaN where unmarked."""
    points = np.full((2, 2), np.nan)
    if "od_x" in sample.row:
        points[:] = [[float(sample.row[f"{name}_{axis}"]) for axis in "xy"] for name in ("od", "fovea")]
    elif "mask_disc" in sample.row and (disc := sample.mask("mask_disc")) is not None:
        points[0] = np.argwhere(disc).mean(axis=0)[::-1]
    return np.asarray((square.frame.to_working(points) + 0.5) / WORKING_SIZE)


class LayoutLesson(Lesson):
    name, uses, steps = "layout", ("layout",), 4000
    input_shape = 7, LAYOUT_SIZE, LAYOUT_SIZE

    @staticmethod
    def new_network() -> nn.Module:
        return UNet((8, 16, 32, 48, 64), 2, inputs=7, finest=2, verdicts=1, prior=-7)

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__(network, course)
        shares = course.shares("layout")
        groups = [(shares[name], spread(course.samples(name), _MOST_PHOTOGRAPHS)) for name in shares]
        samples = [sample for _, group in groups for sample in group]
        self.squares = [load_square(sample, size=_STORED_SIZE) for sample in samples]
        self.odds = odds_of([(share, [1] * len(group)) for share, group in groups])
        self.left = np.array([{"L": 1, "R": 0}.get(sample.row.get("eye", ""), np.nan) for sample in samples])
        self.points = np.array(list(map(_marked_points, samples, self.squares, strict=True)))
        if course.start:
            self._label_the_rest()
        self.odds *= np.where(
            np.isfinite(self.points[:, 0, 0]), 1, np.isfinite(self.left) * (1 if course.start else 0.5)
        )

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        chosen = rng.choice(len(self.odds), _BATCH, p=self.odds / self.odds.sum())
        return stacked(self._example(index, rng) for index in chosen.tolist())

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        views, targets, left = batch
        maps, verdicts = self.network(views)
        log_belief = functional.pad(maps.flatten(2), (0, 1)).log_softmax(2)
        known = left.isfinite()
        eye = functional.binary_cross_entropy_with_logits(
            verdicts[known, 0], left[known] * 0.99 + 0.005, reduction="sum"
        )
        return (eye - 0.5 * (targets * log_belief).sum()) / len(views)

    def _example(self, index: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        points, left = self.points[index], float(self.left[index])
        if np.isnan(left) and np.isfinite(points).all():
            left = float(points[1, 0] > points[0, 0])
        zoom, centre = log_uniform(rng, 0.92, 1.1), rng.normal(0.5, 0.015, 2)
        if np.isfinite(points[0]).all() and rng.random() < 0.4:  # a narrower field, aimed elsewhere
            zoom, centre = log_uniform(rng, 0.9, 1.8), rng.uniform(0.2, 0.8, 2)
        mirror = rng.random() < 0.5
        matrix = pose(
            centre * _STORED_SIZE, LAYOUT_SIZE, zoom * LAYOUT_SIZE / _STORED_SIZE, rng.normal(0, 0.12), mirror
        )
        patch = cut(self.squares[index], matrix, LAYOUT_SIZE, 1)
        field = patch.field & round_field(LAYOUT_SIZE, rng)
        recolour(patch, rng)
        if rng.random() < 0.25:
            patch.pixels = spoil(patch.pixels, rng, rng.uniform(0.2, 0.8)).pixels
        placed = (points * _STORED_SIZE - 0.5 - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
        targets = np.array([_target(point, field) for point in placed])
        if targets[:, -1].sum() > 1:  # neither landmark is in view, so the eye is anyone's guess
            left = np.nan
        return whole_view(record(patch.pixels, rng, 0.8), field), targets, np.array(1 - left if mirror else left)

    def _label_the_rest(self) -> None:
        self.network.eval()
        for index in np.flatnonzero(np.isnan(self.points).any(axis=(1, 2))):
            square = self.squares[index]
            maps, _ = self.ask(whole_view(square.pixels, square.frame.field_mask(LAYOUT_SIZE)))
            (disc, disc_belief), (fovea, fovea_belief) = map(find_peak, maps[0].numpy(force=True))
            across, down = fovea - disc
            agrees = np.isnan(self.left[index]) or (across > 0) == self.left[index]
            if disc_belief > _SURE and np.isnan(self.points[index, 0]).any():
                self.points[index, 0] = disc
            if (
                disc_belief > _SURE
                and fovea_belief > 0.6
                and agrees
                and 0.27 < abs(across) < 0.5
                and -0.08 < down < 0.14
            ):
                self.points[index, 1] = fovea
        self.network.train()
        print("discs and foveas now labelled:", np.isfinite(self.points[..., 0]).sum(0), "of", len(self.points))


def _target(point: Floats, field: Floats) -> Floats:
    """Belief over the map's cells and then "not in view"; all zero for an unmarked point."""
    target = np.zeros(_CELLS**2 + 1)
    if np.isnan(point).any():
        return target
    column, row = point.round().astype(int)
    # A disc whose centre is just past the edge is still half in view.
    if field[max(row - 5, 0) : max(row + 6, 0), max(column - 5, 0) : max(column + 6, 0)].any():
        cell = np.clip((point + 0.5) * _CELLS / LAYOUT_SIZE - 0.5, 0, _CELLS - 1)
        across, down = np.exp(-((np.arange(_CELLS) - cell[:, None]) ** 2) / 2)
        target[:-1] = np.outer(down, across).ravel() / (down.sum() * across.sum())
    else:
        target[-1] = 1
    return target


if __name__ == "__main__":
    teach(LayoutLesson, __doc__)
