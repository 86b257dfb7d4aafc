"""Train the quality network: on real labels, and on simulated faults and impostors from every camera."""

from collections.abc import Sequence

import cv2
import numpy as np
from torch import Tensor, nn

from analysis.arrays import Array, Floats
from analysis.imaging.relief import whole_view
from analysis.quality.verdicts import QUALITY_SIZE, Verdicts
from evaluation.dataset import Sample, spread
from evaluation.quality import is_good
from training.cameras import cut, log_uniform, pose, recolour, record, round_field
from training.course import GRADES_EVERY, Course
from training.diagnoses import unreadability
from training.impostors import impostor
from training.lesson import Lesson, odds_of, stacked
from training.loop import teach
from training.networks import UNet, known_entropy
from training.photographs import Square, load_square
from training.spoiling import FAULTS, spoil

_MOST_UNSCORED = 200  # photographs from one set
_BATCH = 14
_IMPOSTOR_SHARE = 0.09
_CELLS = QUALITY_SIZE // 8
_WEIGHTS = Verdicts(fundus=1, readable=1.5, good=1.5, clarity=3, artefact=2, framing=2, blur=0.3, dark=0.3, glare=0.3)
_FEATURELESS_SHARE = 0.03


def _members(course: Course, name: str) -> list[Sample]:
    """Every photograph with a label of quality, and some of the others."""
    samples = course.samples(name, GRADES_EVERY)
    scored = [sample for sample in samples if is_good(sample) is not None]
    return scored + spread([sample for sample in samples if sample not in scored], _MOST_UNSCORED)


def _rarity(sample: Sample) -> float:
    unreadable = unreadability(sample.row)
    return 0.15 if unreadable is None else 1 + unreadable


def _scores(row: dict[str, str], square: Square) -> dict[str, float]:
    scores = {"fundus": 1.0}
    if "clarity" in row:
        scores |= {"good": int(row["quality"]), "clarity": int(row["clarity"]) / 10}
        scores |= {"artefact": int(row["artifact"]) / 10, "framing": int(row["field_definition"]) / 10}
    elif row.get("eyeq"):
        scores["good"] = row["eyeq"] == "good"
    is_dim = np.median(square.pixels[square.field], axis=0).max() < 40
    if (unreadable := unreadability(row)) is not None and ("good" in scores or not is_dim):
        scores["readable"] = 1 - unreadable
    return scores


class QualityLesson(Lesson):
    name, uses, steps = "quality", ("quality",), 3000
    input_shape = 7, QUALITY_SIZE, QUALITY_SIZE

    @staticmethod
    def new_network() -> nn.Module:
        return UNet((8, 16, 32, 48, 64), 1, inputs=7, finest=3, verdicts=len(Verdicts._fields))

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__(network, course)
        groups = [(share, _members(course, name)) for name, share in course.shares("quality").items()]
        samples = [sample for _, group in groups for sample in group]
        self.squares = course.each(lambda sample: load_square(sample, size=QUALITY_SIZE), samples)
        self.scores = list(map(_scores, (sample.row for sample in samples), self.squares, strict=True))
        self.odds = odds_of([(share, [_rarity(sample) for sample in group]) for share, group in groups])

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        chosen = rng.choice(len(self.odds), _BATCH, p=self.odds)
        return stacked(self._example(index, rng) for index in chosen.tolist())

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        views, visibility, scores = batch
        maps, verdicts = self.network(views)
        return (
            known_entropy(maps[:, 0], visibility).mean()
            + (known_entropy(verdicts, scores) * scores.new_tensor(_WEIGHTS)).sum(1).mean()
        )

    def _example(self, index: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        scores = dict(self.scores[index])
        is_scored = "good" in scores
        is_clean = (
            scores.get("readable", 0) > 0.9 and scores.get("clarity", 1) > 0.7 and scores.get("artefact", 0) < 0.2
        )
        zoom = log_uniform(rng, 0.97, 1.06 if is_scored else 1.4)
        centre = rng.normal(0.5, 0.01 + (zoom - 0.97) / 5, 2) * QUALITY_SIZE
        angle = rng.normal(0, 0.15) + np.pi * rng.integers(2)
        patch = cut(self.squares[index], pose(centre, QUALITY_SIZE, zoom, angle, rng.random() < 0.5), QUALITY_SIZE, 1)
        pixels, field = patch.pixels, patch.field & round_field(QUALITY_SIZE, rng)
        visibility = np.full(field.shape, 1 if is_clean else 0 if scores.get("clarity") == 0.1 else np.nan, np.float32)
        if is_scored:  # a change of contrast would falsify its scores
            pixels = pixels * np.exp(rng.normal(0, 0.07, 3) + rng.normal(0, 0.08)).astype(np.float32)
        else:
            recolour(patch, rng)
            pixels = patch.pixels

        if rng.random() < _IMPOSTOR_SHARE:
            pixels, scores = impostor(pixels, rng), {"fundus": 0}
            field = field if rng.random() < 0.6 else round_field(QUALITY_SIZE, rng)
            visibility[:] = 0
        elif rng.random() < _FEATURELESS_SHARE:  # a dense cataract leaves only a glow, which is still a fundus
            pixels = cv2.GaussianBlur(spoil(pixels, rng, rng.random()).pixels, (0, 0), log_uniform(rng, 4, 16))
            scores = {"fundus": 1, "readable": 0, "good": 0, "blur": 1}
            visibility[:] = 0
        elif is_clean and rng.random() < (0.15 if is_scored else 0.55):
            spoilt = spoil(pixels, rng, rng.uniform(0.15, 1))
            pixels, visibility = spoilt.pixels, np.clip((0.6 - spoilt.severity) / 0.25, 0, 1)
            share = visibility[field].mean()
            scores = {"fundus": 1, "readable": np.clip((share - 0.3) / 0.35, 0, 1)}
            if share < 0.8:
                scores |= {"good": 0} | {fault: float(fault == spoilt.fault) for fault in FAULTS}
        visibility[~field] = np.nan
        recorded = cv2.convertScaleAbs(np.maximum(pixels, 0)) if "framing" in scores else record(pixels, rng, 0.9)
        return (
            whole_view(recorded, field),
            cv2.resize(visibility, (_CELLS, _CELLS), interpolation=cv2.INTER_NEAREST_EXACT),
            np.array([scores.get(name, np.nan) for name in Verdicts._fields]),
        )


if __name__ == "__main__":
    teach(QualityLesson, __doc__)
