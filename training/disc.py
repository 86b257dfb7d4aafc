"""Train the disc and cup network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor

from analysis.anatomy.disc import CLOSE_UP_SIZE, standardise
from analysis.arrays import Floats
from training.cameras import cut, log_uniform, pose, recolour, record
from training.loop import Lesson, as_batch, parse_arguments, train
from training.networks import UNet, overlap_loss
from training.photographs import Square, load_square, read_part
from training.refuge import read_refuge

SHARES = {"drishti_gs": 5, "refuge": 5, "idrid_lesions": 2}
_COLUMNS = {"drishti_gs": ["mask_disc", "mask_cup"], "idrid_lesions": ["mask_od", "mask_cup"]}
_BATCH = 12


@dataclass(frozen=True)
class Source:
    square: Square
    centre: Floats
    diameter: float
    has_cup: bool


def _squares(folder: Path) -> list[Square]:
    if folder.name == "refuge":
        return [square for square, _ in read_refuge(folder)]
    return [load_square(sample, _COLUMNS[folder.name], 512) for sample in read_part(folder, "fit")]


def _source(square: Square) -> Source:
    assert square.labels is not None
    disc = np.argwhere(square.labels[..., 0] > 127)[:, ::-1]
    return Source(square, disc.mean(axis=0), 2 * np.sqrt(len(disc) / np.pi), bool(square.labels[..., 1].any()))


class DiscLesson(Lesson):
    input_shape = 3, CLOSE_UP_SIZE, CLOSE_UP_SIZE

    def __init__(self, data: Path, sets: Sequence[str]) -> None:
        super().__init__()
        self.network = UNet((8, 16, 32, 48, 64), 2, inputs=3, prior=-2)
        self.sets = [[_source(square) for square in _squares(data / name)] for name in sets]
        self.shares = np.array([SHARES[name] for name in sets], float)

    def loss(self, rng: np.random.Generator, progress: float) -> Tensor:
        inputs, truths, labelled = [], [], []
        for index in rng.choice(len(self.sets), _BATCH, p=self.shares / self.shares.sum()):
            source = self.sets[index][rng.integers(len(self.sets[index]))]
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
            labelled.append(np.array([1, source.has_cup]))
        return overlap_loss(self.network(as_batch(inputs)), as_batch(truths), as_batch(labelled))


def main() -> None:
    arguments = parse_arguments("disc", __doc__, list(SHARES), steps=2200)
    train(DiscLesson(arguments.data, arguments.sets), arguments)


if __name__ == "__main__":
    main()
