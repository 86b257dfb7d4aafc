"""Train the lesion network on outlined lesions and on lesion-free eyes from every camera.

With --start, that network first looks for its own false alarms, and labels the diseased eyes that have only a grade.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from torch import Tensor, nn

from analysis.arrays import Array, Floats
from analysis.imaging.field import WORKING_SIZE
from analysis.imaging.relief import RIM, relief
from evaluation.dataset import spread
from training.cameras import Patch, add_dust, any_pose, cut, log_uniform, through_a_camera, warp
from training.course import GRADES_EVERY, Course
from training.dirt import lay_dirt, lift_dirt
from training.grafts import lift_grafts, set_graft
from training.lesion_sources import COLUMNS, Source, lesion_free, outlined, self_taught
from training.lesson import Lesson, odds_of, stacked, turned
from training.loop import teach
from training.networks import UNet, overlap_loss
from training.photographs import Square

_MOST_NEGATIVES, _MOST_SELF_TAUGHT = 120, 50  # photographs from one set
_DISEASED_PATCHES, _NEGATIVE_PATCHES = 5, 3
_PATCH = 256
_SPECKS = 0.6  # of simulated dust in a patch, on average
_DIRTY_SHARE = 0.3
_FINDING_PHASE = 0.2
"""The share of a first training that Dice leads. Dice finds rare lesions quickly but is sure of everything,
so afterwards cross-entropy leads, weighted by each kind's rarity, and grafts grow rarer."""
_FINDING_WEIGHTS, _DOUBTING_WEIGHTS = (8,), (450, 80, 70, 70)
_KIND_SHARES = np.array([0.3, 0.36, 0.19, 0.15])

type Place = tuple[int, Floats]
"""A source's number, and a point in it."""


class LesionLesson(Lesson):
    name, uses, steps = "lesions", ("outlines", "negatives", "self_taught"), 10000
    input_shape = 4, _PATCH, _PATCH

    @staticmethod
    def new_network() -> nn.Module:
        return UNet((32, 48, 64, 96), len(COLUMNS), context=96, prior=-5)

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__(network, course)
        self.finding_phase = 0 if course.start else _FINDING_PHASE
        labeller = self._maps if course.start else None
        network.eval()
        diseased = [
            (share, list(filter(None, course.each(lambda each: outlined(each, labeller), course.samples(name)))))
            for name, share in course.shares("outlines").items()
        ]
        donors = [source.square for _, group in diseased for source in group if source.trust is None]
        for name, share in course.shares("self_taught").items() if labeller else ():
            samples = [each for each in course.samples(name, GRADES_EVERY) if _has_only_retinopathy(each.row)]
            diseased.append(
                (share, course.each(lambda each: self_taught(each, self._maps), spread(samples, _MOST_SELF_TAUGHT)))
            )
        negatives = [
            (
                share,
                course.each(
                    lambda each: lesion_free(each, labeller), spread(course.lesion_free(name), _MOST_NEGATIVES)
                ),
            )
            for name, share in course.shares("negatives").items()
        ]
        network.train()

        self.sources = [source for _, group in diseased + negatives for source in group]
        self.lesion_odds = odds_of([(share, _lesion_weights(group).ravel().tolist()) for share, group in diseased])
        # Where there are lesion-free eyes, the diseased ones give no negatives.
        plain = [(0 if negatives else share, group) for share, group in diseased] + negatives
        self.negative_odds = odds_of(
            [(share, [np.sqrt(1 + len(each.false_alarms)) for each in group]) for share, group in plain]
        )
        self.dirts = lift_dirt([[source.square for source in group] for _, group in negatives], course)
        rng = np.random.default_rng(0)
        self.grafts = [[g for donor in donors for g in lift_grafts(donor, kind, rng)] for kind in range(len(COLUMNS))]

    def _maps(self, square: Square) -> Floats:
        field = square.frame.field_mask(margin=RIM)
        pixels = cv2.resize(square.pixels, field.shape, interpolation=cv2.INTER_CUBIC)
        (logits,) = self.ask(relief(pixels, square.background, field))
        maps = logits.sigmoid().permute(1, 2, 0).contiguous().numpy(force=True) * field[..., None]
        return np.asarray(cv2.resize(maps, square.field.shape, interpolation=cv2.INTER_AREA))

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        graft_share = 0.35 if progress < self.finding_phase else 0.25
        return stacked(
            self._example(self.sources[index], _pose_near(place, rng), graft_share, rng)
            for index, place in self._places(rng)
        )

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        views, truth, known = turned(*batch)
        weights = _FINDING_WEIGHTS if progress < self.finding_phase else _DOUBTING_WEIGHTS
        return overlap_loss(self.network(views), truth, known, weights)

    def _places(self, rng: np.random.Generator) -> list[Place]:
        places = []
        for drawn in rng.choice(len(self.lesion_odds), _DISEASED_PATCHES, p=self.lesion_odds).tolist():
            index, kind = divmod(drawn, len(COLUMNS))
            lesions = self.sources[index].lesions[kind]
            places.append(
                (index, rng.choice(lesions)) if len(lesions) and rng.random() > 0.12 else self._anywhere(index, rng)
            )
        negatives = rng.choice(len(self.sources), _NEGATIVE_PATCHES, p=self.negative_odds).tolist()
        return places + [self._anywhere(index, rng) for index in negatives]

    def _anywhere(self, index: int, rng: np.random.Generator) -> Place:
        source, draw = self.sources[index], rng.random()
        if draw < 0.65 and len(source.false_alarms):
            return index, rng.choice(source.false_alarms)
        return index, rng.choice(source.spots) if rng.random() < 0.6 else rng.uniform(0.1, 0.9, 2) * WORKING_SIZE

    def _example(
        self, source: Source, pose: Floats, graft_share: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """A view, its labels, and the weight of each."""
        shrink = len(source.square.pixels) / WORKING_SIZE
        pose = pose * shrink + np.array([[0, 0, shrink / 2 - 0.5]] * 2)
        patch = cut(source.square, pose, _PATCH, len(COLUMNS))
        if not source.lesions and rng.random() < graft_share:
            self._graft(patch, max(0.3, 0.55 * source.square.frame.scale), rng)
        for _ in range(rng.poisson(_SPECKS)):
            add_dust(patch, rng)
        if self.dirts and rng.random() < _DIRTY_SHARE:
            lay_dirt(patch, self.dirts[rng.integers(len(self.dirts))], rng, WORKING_SIZE)
        trust = np.ones(patch.field.shape) if source.trust is None else warp(source.trust, pose, _PATCH) / 255
        view = through_a_camera(patch, rng, coarsest=0.35 if shrink == 1 else 0.9)
        return view, patch.labels.transpose(2, 0, 1) * patch.field, source.labelled[:, None, None] * trust

    def _graft(self, patch: Patch, blur: float, rng: np.random.Generator) -> None:
        for kind in rng.choice(len(COLUMNS), rng.integers(1, 5), p=(0.45, 0.3, 0.17, 0.08)):
            if self.grafts[kind]:
                set_graft(patch, self.grafts[kind][rng.integers(len(self.grafts[kind]))], rng, blur)


def _pose_near(place: Floats, rng: np.random.Generator) -> Floats:
    return any_pose(rng, place + rng.uniform(-0.3, 0.3, 2) * _PATCH, _PATCH, log_uniform(rng, 0.8, 1.3))


def _has_only_retinopathy(row: dict[str, str]) -> bool:
    return row.get("dr_grade") in ("2", "3") and ";" not in row.get("keywords", "")


def _lesion_weights(group: Sequence[Source]) -> Floats:
    """Sources × kinds: each kind gets its share, and an eye with many lesions only somewhat more than one with few."""
    counts = np.sqrt([[len(places) for places in source.lesions] for source in group]).reshape(-1, len(COLUMNS))
    return np.asarray(counts / np.maximum(counts.sum(axis=0), 1) * _KIND_SHARES + 1e-4)


if __name__ == "__main__":
    teach(LesionLesson, __doc__)
