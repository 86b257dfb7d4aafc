"""Train the vessel network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from analysis.imaging.field import WORKING_SIZE
from training.cameras import any_pose, cut, log_uniform, through_a_camera
from training.loop import Lesson, as_batch, parse_arguments, train
from training.networks import UNet, overlap_loss
from training.photographs import load_square, read_part

SHARES = {"drive": 3, "hrf": 4, "chase_db1": 3, "stare": 1, "fives": 1.5}
_PATCH = 128
_BATCH = 12


class VesselLesson(Lesson):
    input_shape = 4, _PATCH, _PATCH

    def __init__(self, data: Path, sets: Sequence[str]) -> None:
        super().__init__()
        self.network = UNet((16, 32, 48, 64), 1, prior=-2)
        self.sets = [
            [load_square(sample, ["mask_vessel"]) for sample in read_part(data / name, "fit")] for name in sets
        ]
        self.shares = np.array([SHARES[name] for name in sets], float)

    def loss(self, rng: np.random.Generator, progress: float) -> Tensor:
        patches = []
        for index in rng.choice(len(self.sets), _BATCH, p=self.shares / self.shares.sum()):
            square = self.sets[index][rng.integers(len(self.sets[index]))]
            reach, bearing = 0.47 * rng.random() ** 0.6, rng.uniform(0, 2 * np.pi)
            centre = WORKING_SIZE * (0.5 + reach * np.array([np.cos(bearing), np.sin(bearing)]))
            patches.append(cut(square, any_pose(rng, centre, _PATCH, log_uniform(rng, 0.8, 1.4)), _PATCH, 1))
        logits = self.network(as_batch([through_a_camera(patch, rng, coarsest=0.6) for patch in patches]))
        truth = as_batch([patch.labels.transpose(2, 0, 1) * patch.field for patch in patches])
        return overlap_loss(logits, truth, torch.ones(_BATCH, 1))


def main() -> None:
    arguments = parse_arguments("vessels", __doc__, list(SHARES), steps=4000)
    train(VesselLesson(arguments.data, arguments.sets), arguments)


if __name__ == "__main__":
    main()
