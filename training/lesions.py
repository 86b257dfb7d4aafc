"""Train the lesion network on outlined lesions and on healthy eyes from every camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from analysis.arrays import Floats, Points
from analysis.evaluation.dataset import Sample, spread
from analysis.imaging.field import WORKING_SIZE
from training.cameras import Patch, add_dust, any_pose, cut, log_uniform, through_a_camera
from training.grafts import lift_grafts, set_graft
from training.healthy import HEALTHY, healthy_samples
from training.loop import Lesson, as_batch, parse_arguments, train
from training.networks import UNet, overlap_loss
from training.photographs import Square, label_centres, load_square, read_part

COLUMNS = "mask_ma", "mask_he", "mask_ex", "mask_se"
OUTLINED = {"idrid_lesions": 6, "eophtha_ma": 2}
"""Patches per batch."""
_MOST_HEALTHY = 120  # photographs from one set
_HEALTHY_PATCHES = 3
_REPLAYED_PATCHES = 2
_REPLAY_LENGTH = 3000
_PATCH = 160
_SPECKS = 0.4  # of dust in a patch, on average
_FINDING_PHASE = 0.2
"""The share of training that Dice leads. Dice finds rare lesions quickly but is sure of everything,
so afterwards cross-entropy leads, weighted by each kind's rarity, and grafts grow rarer."""
_FINDING_WEIGHTS, _DOUBTING_WEIGHTS = (8,), (400, 60, 70, 70)
_KIND_SHARES = np.array([0.3, 0.32, 0.22, 0.16])


@dataclass(frozen=True)
class Source:
    square: Square
    labelled: Floats
    """For each kind, 1 if its lesions are all outlined or known to be absent."""
    lesions: list[Points]
    """For each kind, places to centre a patch on."""
    spots: Points
    """Dark and bright dots that might pass for lesions."""


def load_source(sample: Sample) -> Source:
    outlined = [column in sample.row for column in COLUMNS]
    square = load_square(sample, COLUMNS if any(outlined) else ())
    lesions = []
    for label in () if square.labels is None else cv2.split(square.labels):
        # Large lesions get more patches than their count alone would give them.
        lesions.append(np.vstack([label_centres(label), np.argwhere(label > 127)[::200, ::-1]]))
    labelled = np.array(outlined if any(outlined) else [True] * len(COLUMNS), np.float32)
    return Source(square, labelled, lesions, _spots(square))


def _spots(square: Square, count: int = 300) -> Points:
    green = cv2.GaussianBlur(square.pixels[..., 1], (0, 0), 1.5).astype(np.float32)
    curvature = np.abs(cv2.cornerMinEigenVal(green, 5)) * square.field
    peaks = np.argwhere((curvature == cv2.dilate(curvature, np.ones((25, 25)))) & square.field)
    return peaks[np.argsort(-curvature[tuple(peaks.T)])[:count], ::-1]


class LesionLesson(Lesson):
    input_shape = 4, _PATCH, _PATCH

    def __init__(self, data: Path, sets: Sequence[str]) -> None:
        super().__init__()
        self.network = UNet((32, 48, 64, 96), len(COLUMNS), prior=-5)
        self.sources: list[Source] = []
        self.members: dict[str, range] = {}
        for name in sets:
            samples = read_part(data / name, "fit") if name in OUTLINED else healthy_samples(data, name)
            first = len(self.sources)
            self.sources += map(load_source, samples if name in OUTLINED else spread(samples, _MOST_HEALTHY))
            self.members[name] = range(first, len(self.sources))
        rng = np.random.default_rng(0)
        donors = [source.square for source in self.sources if source.lesions]
        self.grafts = [[g for donor in donors for g in lift_grafts(donor, kind, rng)] for kind in range(len(COLUMNS))]
        # Hard negatives: the source and place of each recent false alarm.
        self.register_buffer("replay", torch.zeros(_REPLAY_LENGTH, 3))
        self.register_buffer("replayed", torch.zeros((), dtype=torch.long))

    def loss(self, rng: np.random.Generator, progress: float) -> Tensor:
        graft_share, weights = (0.35, _FINDING_WEIGHTS) if progress < _FINDING_PHASE else (0.15, _DOUBTING_WEIGHTS)
        places = self._places(rng)
        jitter = rng.uniform(-0.35, 0.35, (len(places), 2)) * _PATCH
        poses = [
            any_pose(rng, centre + shift, _PATCH, log_uniform(rng, 0.8, 1.3))
            for (_, centre), shift in zip(places, jitter, strict=True)
        ]
        sources = [self.sources[index] for index, _ in places]
        patches = [self._patch(source, matrix, graft_share, rng) for source, matrix in zip(sources, poses, strict=True)]
        logits = self.network(as_batch([through_a_camera(patch, rng) for patch in patches]))
        truth = as_batch([patch.labels.transpose(2, 0, 1) * patch.field for patch in patches])
        labelled = as_batch([source.labelled for source in sources])
        if progress > 0.05:
            self._remember_false_alarms(logits.detach(), truth, [index for index, _ in places], poses)
        return overlap_loss(logits, truth, labelled, weights)

    def _places(self, rng: np.random.Generator) -> list[tuple[int, Floats]]:
        places = []
        for name in filter(self.members.__contains__, OUTLINED):
            places += [self._near_lesion(self.members[name], rng) for _ in range(OUTLINED[name])]
        healthy = [name for name in self.members if name in HEALTHY] or list(self.members)
        places += [self._anywhere(self.members[name], rng) for name in rng.choice(healthy, _HEALTHY_PATCHES)]
        if remembered := min(int(self.replayed), _REPLAY_LENGTH):
            rows = self.replay[rng.integers(remembered, size=_REPLAYED_PATCHES)].numpy()
            places += [(int(row[0]), row[1:]) for row in rows]
        return places

    def _near_lesion(self, members: range, rng: np.random.Generator) -> tuple[int, Floats]:
        if rng.random() < 0.15:
            return self._anywhere(members, rng)
        counts = np.sqrt([[len(places) for places in self.sources[index].lesions] for index in members])
        odds = counts / np.maximum(counts.sum(axis=0), 1) * _KIND_SHARES
        member, kind = np.unravel_index(rng.choice(odds.size, p=odds.ravel() / odds.sum()), odds.shape)
        return members[member], rng.choice(self.sources[members[member]].lesions[kind])

    def _anywhere(self, members: range, rng: np.random.Generator) -> tuple[int, Floats]:
        index = members[rng.integers(len(members))]
        anywhere = rng.uniform(0.12, 0.88, 2) * WORKING_SIZE
        return index, rng.choice(self.sources[index].spots) if rng.random() < 0.6 else anywhere

    def _patch(self, source: Source, matrix: Floats, graft_share: float, rng: np.random.Generator) -> Patch:
        patch = cut(source.square, matrix, _PATCH, len(COLUMNS))
        if not source.lesions and rng.random() < graft_share:
            blur = max(0.3, 0.55 * source.square.frame.scale)
            for kind in rng.choice(len(COLUMNS), rng.integers(1, 4), p=(0.45, 0.3, 0.17, 0.08)):
                if self.grafts[kind]:
                    set_graft(patch, self.grafts[kind][rng.integers(len(self.grafts[kind]))], rng, blur)
        for _ in range(rng.poisson(_SPECKS)):
            add_dust(patch, rng)
        return patch

    def _remember_false_alarms(self, logits: Tensor, truth: Tensor, indices: list[int], poses: list[Floats]) -> None:
        for guess, label, index, matrix in zip(logits.numpy(), truth.numpy(), indices, poses, strict=True):
            clear = cv2.dilate(label.max(axis=0), np.ones((15, 15))) < 0.1
            false = guess[self.sources[index].labelled > 0].max(axis=0) * clear
            _, peak, _, (x, y) = cv2.minMaxLoc(false)
            if peak > -0.5:
                self.replay[self.replayed % _REPLAY_LENGTH] = torch.tensor([index, *matrix @ (x, y, 1)])
                self.replayed += 1


def main() -> None:
    arguments = parse_arguments("lesions", __doc__, [*OUTLINED, *HEALTHY], steps=20000)
    train(LesionLesson(arguments.data, arguments.sets), arguments)


if __name__ == "__main__":
    main()
