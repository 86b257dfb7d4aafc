"""Train the disc and cup network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from analysis.anatomy.disc import CLOSE_UP_SIZE, standardise
from analysis.arrays import Array, Floats
from evaluation.dataset import Sample
from training.cameras import cut, log_uniform, pose, recolour, record
from training.course import Course
from training.lesson import Lesson, odds_of, stacked
from training.loop import teach
from training.networks import UNet, overlap_loss
from training.photographs import Square, disc_columns, load_close_up, load_square
from training.sets import SETS

_STORED_SIZE, _STORED_CLOSE_UP = 512, 224
_BATCH = 12


@dataclass(frozen=True)
class Source:
    square: Square
    centre: Floats
    diameter: float
    has_cup: bool


def _source(sample: Sample) -> Source:
    is_close_up = SETS[sample.folder.name].is_close_ups
    square = (
        load_close_up(sample, _STORED_CLOSE_UP)
        if is_close_up
        else load_square(sample, disc_columns(sample), _STORED_SIZE)
    )
    assert square.labels is not None
    disc = np.argwhere(square.labels[..., 0] > 127)[:, ::-1]
    return Source(square, disc.mean(axis=0), 2 * np.sqrt(len(disc) / np.pi), bool(square.labels[..., 1].any()))


class DiscLesson(Lesson):
    name, uses, steps = "disc", ("disc",), 2200
    input_shape = 3, CLOSE_UP_SIZE, CLOSE_UP_SIZE

    @staticmethod
    def new_network() -> nn.Module:
        return UNet((8, 16, 32, 48, 64), 2, inputs=3, prior=-2)

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__(network, course)
        groups = [(share, course.samples(name)) for name, share in course.shares("disc").items()]
        self.sources = [_source(sample) for _, group in groups for sample in group]
        self.odds = odds_of([(share, [1] * len(group)) for share, group in groups])

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        inputs, truths, labelled = [], [], []
        for index in rng.choice(len(self.sources), _BATCH, p=self.odds):
            source = self.sources[index]
            zoom = log_uniform(rng, 48, 112) / source.diameter
            centre = source.centre + rng.normal(0, 0.08 * source.diameter, 2)
            matrix = pose(centre, CLOSE_UP_SIZE, zoom, rng.normal(0, 0.5), rng.random() < 0.5)
            matrix[:, 0] *= log_uniform(rng, 0.92, 1.08)
            patch = cut(source.square, matrix, CLOSE_UP_SIZE, 2)
            if rng.random() < 0.2:  # the field's edge passes near or through the disc
                patch.field[:, : rng.integers(20, 85)] = False
            recolour(patch, rng)
            inputs.append(standardise(record(patch.pixels, rng, coarsest=0.7), patch.field))
            truths.append(patch.labels.transpose(2, 0, 1) * patch.field)
            labelled.append(np.array([1, source.has_cup])[:, None, None] * patch.field)
        return stacked(zip(inputs, truths, labelled, strict=True))

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        views, truth, known = batch
        return overlap_loss(self.network(views), truth, known)


if __name__ == "__main__":
    teach(DiscLesson, __doc__)
