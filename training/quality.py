"""Train the quality network: on DeepDRiD's scores, and on simulated faults and impostors from every camera."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from analysis.arrays import Floats
from analysis.evaluation.dataset import spread
from analysis.imaging.relief import whole_view
from analysis.quality.verdicts import QUALITY_SIZE, Verdicts
from training.cameras import cut, log_uniform, pose, recolour, record, round_field
from training.impostors import impostor
from training.loop import Lesson, as_batch, parse_arguments, train
from training.networks import UNet, known_entropy
from training.photographs import Square, load_square, read_part
from training.spoiling import FAULTS, spoil

SHARES = {
    "deepdrid": 13, "odir": 2, "idrid_grading": 1.5, "eophtha_ma": 1, "drishti_gs": 0.5, "chase_db1": 0.4,
    "ridb": 0.4, "hrf": 0.3, "drive": 0.3, "stare": 0.3, "fives": 0.3, "mfiddr": 0.4,
}  # fmt: skip
_MOST_UNSCORED = 300  # photographs from a set with no quality labels
_BATCH = 14
_IMPOSTOR_SHARE = 0.09
_CELLS = QUALITY_SIZE // 8
_WEIGHTS = Verdicts(fundus=1, readable=1.5, good=1.5, clarity=3, artefact=2, framing=2, blur=0.3, dark=0.3, glare=0.3)
_READABLE_BY_CLARITY = {1: 0, 4: 0.15, 6: 0.8, 8: 1, 10: 1}


def _scores(row: dict[str, str], square: Square) -> dict[str, float]:
    """What a row's labels say. A set without any was read by its makers, but for a few murky photographs."""
    if "clarity" not in row:
        is_murky = re.search("cataract|opacity|low image quality", row.get("keywords", ""))
        is_dim = np.median(square.pixels[square.field], axis=0).max() < 40
        return {"fundus": 1} if is_murky or is_dim else {"fundus": 1, "readable": 0.97}
    clarity, artefact, good = int(row["clarity"]), int(row["artifact"]), int(row["quality"])
    readable = _READABLE_BY_CLARITY[clarity] * (0.3 if artefact == 10 else 1)
    return {
        "fundus": 1,
        "readable": max(readable, 0.95 * good * (clarity > 4)),
        "good": good,
        "clarity": clarity / 10,
        "artefact": artefact / 10,
        "framing": int(row["field_definition"]) / 10,
    }


class QualityLesson(Lesson):
    input_shape = 7, QUALITY_SIZE, QUALITY_SIZE

    def __init__(self, data: Path, sets: Sequence[str]) -> None:
        super().__init__()
        self.network = UNet((8, 16, 32, 48, 64), 1, inputs=7, finest=3, verdicts=len(Verdicts._fields))
        members = {name: read_part(data / name, "fit") for name in sets}
        members |= {name: spread(members[name], _MOST_UNSCORED) for name in sets if name != "deepdrid"}
        samples = [sample for name in sets for sample in members[name]]
        self.squares = [load_square(sample, size=QUALITY_SIZE) for sample in samples]
        self.scores = list(map(_scores, (sample.row for sample in samples), self.squares))
        self.odds = np.array([SHARES[name] / len(members[name]) for name in sets for _ in members[name]])

    def loss(self, rng: np.random.Generator, progress: float) -> Tensor:
        chosen = rng.choice(len(self.odds), _BATCH, p=self.odds / self.odds.sum())
        examples = [self._example(index, rng) for index in chosen]
        views, visibility, scores = (as_batch(column) for column in zip(*examples, strict=True))
        maps, verdicts = self.network(views)
        return (
            known_entropy(maps[:, 0], visibility).mean()
            + (known_entropy(verdicts, scores) @ torch.tensor(_WEIGHTS)).mean()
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
        elif is_clean and rng.random() < (0.15 if is_scored else 0.55):
            spoilt = spoil(pixels, rng, rng.uniform(0.15, 1))
            pixels, visibility = spoilt.pixels, np.clip((0.6 - spoilt.severity) / 0.25, 0, 1)
            share = visibility[field].mean()
            scores = {"fundus": 1, "readable": np.clip((share - 0.3) / 0.35, 0, 1)}
            if share < 0.8:
                scores |= {"good": 0} | {fault: float(fault == spoilt.fault) for fault in FAULTS}
        visibility[~field] = np.nan
        recorded = cv2.convertScaleAbs(np.maximum(pixels, 0)) if "clarity" in scores else record(pixels, rng, 0.9)
        return (
            whole_view(recorded, field),
            cv2.resize(visibility, (_CELLS, _CELLS), interpolation=cv2.INTER_NEAREST_EXACT),
            np.array([scores.get(name, np.nan) for name in Verdicts._fields]),
        )


def main() -> None:
    arguments = parse_arguments("quality", __doc__, list(SHARES), steps=2500)
    train(QualityLesson(arguments.data, arguments.sets), arguments)


if __name__ == "__main__":
    main()
