"""Train the signs network: the last stages of an ImageNet MobileNetV3, on whole retinas and on discs."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
from torch import Tensor, nn

from analysis.anatomy.disc import standardise
from analysis.anatomy.survey import find_anatomy
from analysis.arrays import Floats
from analysis.evaluation.dataset import Sample, spread
from analysis.grading.signs import DISC_SIZE, DISC_SPAN, RETINA_SIZE, Signs, cut_disc, retina_view
from analysis.imaging.field import find_frame
from training.cameras import any_pose, cut, log_uniform, pose, recolour, record, round_field
from training.diagnoses import diagnoses
from training.loop import Lesson, as_batch, export, parse_arguments, train
from training.networks import known_entropy
from training.photographs import GRADERS_EVERY, Square, load_square, read_part, square_of
from training.refuge import read_refuge

SHARES = {
    "odir": 10, "deepdrid": 4.5, "idrid_grading": 2.5, "ridb": 0.3, "mfiddr": 0.3, "hrf": 0.2, "chase_db1": 0.2,
    "drishti_gs": 0.2, "refuge": 0,
}  # fmt: skip
"""Of the whole retinas."""
_DISC_SHARES = {"odir": 5, "refuge": 3, "drishti_gs": 2, "hrf": 0.5, "ridb": 0.3, "chase_db1": 0.3}
_PRETRAINED = "mobilenetv3_large_100.ra_in1k"
_FROZEN_STAGES = 3
_RETINAS, _DISCS = 12, 8
_MOST_NORMAL_DISCS = 350  # from one set
_STOCK_SPAN, _STOCK_SIZE = 2.4, 224
_RARE = "proliferative_dr", "amd", "other_abnormality"

Disc = tuple[Square, float, bool]
"""A close-up, the disc's diameter in it, and whether it is glaucomatous."""


class SignsNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        trunk = timm.create_model(_PRETRAINED, pretrained=True)
        self.frozen = nn.Sequential(trunk.conv_stem, trunk.bn1, trunk.blocks[:_FROZEN_STAGES]).requires_grad_(False)
        self.upper = trunk.blocks[_FROZEN_STAGES:]
        self.head = nn.Conv2d(trunk.num_features, 2 * len(Signs._fields), 1)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, -1)
        self.eval()  # batches are too small and mixed to set batch normalisation

    def judge(self, features: Tensor) -> Tensor:
        """A sign may be spread over the retina or sit in one place."""
        spread_out, local = self.head(self.upper(features)).flatten(2).chunk(2, 1)
        return spread_out.mean(2) + (local.softmax(2) * local).sum(2) / 2

    def forward(self, image: Tensor) -> Tensor:
        return self.judge(self.frozen(image))


def _discs(folder: Path) -> Iterator[Disc]:
    if folder.name == "refuge":
        for square, glaucomatous in read_refuge(folder):
            assert square.labels is not None
            yield square, 2 * np.sqrt(np.count_nonzero(square.labels[..., 0] > 127) / np.pi), glaucomatous
        return
    samples = read_part(folder, "fit", GRADERS_EVERY)
    for label, most in (1, None), (0, _MOST_NORMAL_DISCS):
        for sample in spread([each for each in samples if diagnoses(each).get("glaucoma") == label], most):
            frame = find_frame(image := sample.image())
            disc = find_anatomy(pixels := frame.crop(image), frame).disc
            if disc and disc.vertical_cdr is not None:
                close_up = cut_disc(pixels, frame, disc, _STOCK_SPAN, _STOCK_SIZE)
                yield square_of(*close_up), _STOCK_SIZE / _STOCK_SPAN, bool(label)


class SignsLesson(Lesson):
    network: SignsNetwork
    input_shape = 3, RETINA_SIZE, RETINA_SIZE

    def __init__(self, data: Path, sets: Sequence[str]) -> None:
        super().__init__()
        self.network = SignsNetwork()
        with tempfile.TemporaryDirectory() as folder:  # the frozen part runs several times faster this way
            export(self.network.frozen, self.input_shape, path := Path(folder) / "frozen.onnx")
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = torch.get_num_threads()
            self.frozen = onnxruntime.InferenceSession(path, options)

        members = {name: read_part(data / name, "fit", GRADERS_EVERY) for name in sets if SHARES[name]}
        samples = [sample for group in members.values() for sample in group]
        self.retinas = [(load_square(sample, size=RETINA_SIZE), _targets(sample)) for sample in samples]
        self.retina_odds = _odds([(SHARES[name], [_boost(each) for each in members[name]]) for name in members])
        discs = {name: list(_discs(data / name)) for name in sets if name in _DISC_SHARES}
        self.discs = [disc for group in discs.values() for disc in group]
        self.disc_odds = _odds([(_DISC_SHARES[name], _balanced(discs[name])) for name in discs])

    def optimisers(self) -> dict[str, torch.optim.Optimizer]:
        return {
            "upper": torch.optim.AdamW(self.network.upper.parameters(), 4e-4, weight_decay=0.02, fused=True),
            "head": torch.optim.AdamW(self.network.head.parameters(), 1e-3, weight_decay=0.02),
        }

    def loss(self, rng: np.random.Generator, progress: float) -> Tensor:
        retinas = [self.retinas[index] for index in rng.choice(len(self.retinas), _RETINAS, p=self.retina_odds)]
        logits = self._judge([_any_retina(square, rng) for square, _ in retinas])
        discs = [self.discs[index] for index in rng.choice(len(self.discs), _DISCS, p=self.disc_odds)]
        cupping = self._judge([_any_disc(square, diameter, rng) for square, diameter, _ in discs])[:, -1]
        of_retinas = known_entropy(logits, as_batch([targets for _, targets in retinas])).sum(1).mean()
        return of_retinas + 0.7 * known_entropy(cupping, torch.tensor([0.02 + 0.96 * disc[2] for disc in discs])).mean()

    def _judge(self, views: Sequence[Floats]) -> Tensor:
        return self.network.judge(as_batch([self.frozen.run(None, {"image": view[None]})[0][0] for view in views]))


def _targets(sample: Sample) -> Floats:
    known = diagnoses(sample)
    return np.array([known.get(name, np.nan) * 0.98 + 0.01 for name in Signs._fields])


def _boost(sample: Sample) -> float:
    return 2 if any(diagnoses(sample).get(name) for name in _RARE) else 1


def _balanced(discs: Sequence[Disc]) -> list[float]:
    """So that a camera does not give the diagnosis away."""
    glaucomatous = sum(disc[2] for disc in discs)
    return [0.4 / glaucomatous if disc[2] else 0.6 / (len(discs) - glaucomatous) for disc in discs]


def _odds(groups: Sequence[tuple[float, Sequence[float]]]) -> Floats:
    odds: Floats = np.concatenate([share * np.array(weights) / sum(weights) for share, weights in groups])
    odds /= odds.sum()
    return odds


def _any_retina(square: Square, rng: np.random.Generator) -> Floats:
    zoom = log_uniform(rng, 0.97, 1.2)
    centre = rng.normal(0.5, 0.01 + (zoom - 0.97) / 8, 2) * RETINA_SIZE
    patch = cut(square, any_pose(rng, centre, RETINA_SIZE, zoom), RETINA_SIZE, 1)
    recolour(patch, rng)
    field = patch.field & round_field(RETINA_SIZE, rng)
    return retina_view(np.clip(patch.pixels, 0, 255).astype(np.uint8), patch.background, field)


def _any_disc(square: Square, diameter: float, rng: np.random.Generator) -> Floats:
    centre = rng.normal(len(square.pixels) / 2, 0.04 * diameter, 2)
    zoom = DISC_SIZE / DISC_SPAN / diameter * log_uniform(rng, 0.9, 1.15)
    patch = cut(square, pose(centre, DISC_SIZE, zoom, rng.normal(0, 0.25), rng.random() < 0.5), DISC_SIZE, 2)
    recolour(patch, rng)
    return standardise(record(patch.pixels, rng, coarsest=0.6), patch.field)


def main() -> None:
    arguments = parse_arguments("signs", __doc__, list(SHARES), steps=2400)
    train(SignsLesson(arguments.data, arguments.sets), arguments)


if __name__ == "__main__":
    main()
