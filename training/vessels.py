"""Train the vessel network."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from analysis.arrays import Array
from analysis.imaging.field import WORKING_SIZE
from training.cameras import any_pose, cut, log_uniform, through_a_camera
from training.course import Course
from training.lesson import Lesson, odds_of, stacked
from training.loop import teach
from training.networks import UNet, overlap_loss
from training.photographs import load_square

_PATCH = 128
_BATCH = 12


class VesselLesson(Lesson):
    name, uses, steps = "vessels", ("vessels",), 4000
    input_shape = 4, _PATCH, _PATCH

    @staticmethod
    def new_network() -> nn.Module:
        return UNet((16, 32, 48, 64), 1, prior=-2)

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__(network, course)
        groups = [(share, course.samples(name)) for name, share in course.shares("vessels").items()]
        self.squares = [load_square(sample, ["mask_vessel"]) for _, group in groups for sample in group]
        self.odds = odds_of([(share, [1] * len(group)) for share, group in groups])

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        patches = []
        for index in rng.choice(len(self.squares), _BATCH, p=self.odds):
            square = self.squares[index]
            reach, bearing = 0.47 * rng.random() ** 0.6, rng.uniform(0, 2 * np.pi)
            centre = WORKING_SIZE * (0.5 + reach * np.array([np.cos(bearing), np.sin(bearing)]))
            patches.append(cut(square, any_pose(rng, centre, _PATCH, log_uniform(rng, 0.8, 1.4)), _PATCH, 1))
        return stacked(
            (through_a_camera(patch, rng, coarsest=0.6), patch.labels.transpose(2, 0, 1) * patch.field)
            for patch in patches
        )

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        views, truth = batch
        return overlap_loss(self.network(views), truth, torch.ones_like(truth))


if __name__ == "__main__":
    teach(VesselLesson, __doc__)
