"""Train the signs network: an ImageNet MobileNetV3 (Howard et al. 2019), on whole retinas and on discs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import timm
import torch
from torch import Tensor, nn

from analysis.anatomy.disc import standardise
from analysis.anatomy.survey import find_anatomy
from analysis.arrays import Array, Floats
from analysis.grading.signs import DISC_SIZE, DISC_SPAN, RETINA_SIZE, Signs, cut_disc, retina_view
from analysis.imaging.field import find_frame
from analysis.imaging.relief import estimate_background
from evaluation.dataset import Sample, spread
from training.cameras import any_pose, cut, log_uniform, pose, recolour, record, round_field
from training.course import GRADES_EVERY, Course
from training.diagnoses import diagnoses
from training.dirt import lay_dirt, lift_dirt
from training.lesson import Lesson, odds_of, stacked, turned
from training.loop import teach
from training.networks import known_entropy
from training.photographs import Square, load_close_up, load_square, square_of
from training.sets import SETS
from training.spoiling import spoil

_PRETRAINED = "mobilenetv3_large_100.ra_in1k"
_FROZEN_STAGES = 3
_RETINAS, _DISCS = 8, 6
_MOST_NORMAL_DISCS = 600  # from one set
_STOCK_SPAN, _STOCK_SIZE = 2.4, 224
_DIRTY_SHARE, _SPOILT_SHARE = 0.3, 0.06
_RAREST_FIRST = (
    "laser_scars",
    "proliferative_dr",
    "severe_dr",
    "amd",
    "glaucoma",
    "referable_dr",
    "any_dr",
    "other_abnormality",
)
_WEIGHTS = Signs(1, 1.5, 1, 1, 0.7, 0.7, 0.5, 0.7, 0.5, 0.7, 0)

type Disc = tuple[Square, float, bool]
"""A close-up, the disc's diameter in it, and whether it is glaucomatous."""


class SignsNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        trunk = timm.create_model(_PRETRAINED, pretrained=True)
        self.frozen = nn.Sequential(trunk.conv_stem, trunk.bn1, trunk.blocks[:_FROZEN_STAGES]).requires_grad_(False)
        self.upper = trunk.blocks[_FROZEN_STAGES:]
        self.head = nn.Conv2d(trunk.num_features, 2 * len(Signs._fields), 1)
        self.eval()  # batches are too small and mixed to set batch normalisation
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, -1)

    def forward(self, image: Tensor) -> Tensor:
        """A sign may be spread over the retina or sit in one place."""
        spread_out, local = self.head(self.upper(self.frozen(image))).float().flatten(2).chunk(2, 1)
        return spread_out.mean(2) + (local.softmax(2) * local).sum(2) / 2


def _discs(course: Course, name: str) -> list[Disc]:
    samples = course.samples(name, GRADES_EVERY)
    healthy, glaucomatous = ([each for each in samples if diagnoses(each).get("glaucoma") == label] for label in (0, 1))
    return list(filter(None, course.each(_disc_of, glaucomatous + spread(healthy, _MOST_NORMAL_DISCS))))


def _disc_of(sample: Sample) -> Disc | None:
    label = bool(diagnoses(sample)["glaucoma"])
    if SETS[sample.folder.name].is_close_ups:
        square = load_close_up(sample, _STOCK_SIZE)
        return square, 2 * np.sqrt(np.count_nonzero(np.asarray(square.labels)[..., 0] > 127) / np.pi), label
    frame = find_frame(image := sample.image())
    disc = find_anatomy(pixels := frame.crop(image), frame).disc
    if disc is None or disc.vertical_cdr is None:
        return None
    return square_of(*cut_disc(pixels, frame, disc, _STOCK_SPAN, _STOCK_SIZE)), _STOCK_SIZE / _STOCK_SPAN, label


class SignsLesson(Lesson):
    name, uses, steps = "signs", ("retinas", "discs"), 5000
    input_shape = 3, RETINA_SIZE, RETINA_SIZE
    new_network = SignsNetwork

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__(network, course)
        shares = course.shares("retinas")
        members = {name: course.samples(name, GRADES_EVERY) for name in shares}
        known = {name: list(map(diagnoses, members[name])) for name in shares}
        squares = {
            name: course.each(lambda each: load_square(each, size=RETINA_SIZE), members[name]) for name in shares
        }
        self.retinas = [retina for name in shares for retina in zip(squares[name], known[name], strict=True)]
        self.retina_odds = odds_of([(shares[name], _evened(known[name])) for name in shares])
        self.dirts = lift_dirt(squares.values(), course)
        discs = {name: _discs(course, name) for name in course.shares("discs")}
        self.discs = [disc for group in discs.values() for disc in group]
        self.disc_shares = [(share, _balanced(discs[name])) for name, share in course.shares("discs").items()]

    def optimisers(self) -> dict[str, torch.optim.Optimizer]:
        return {"adam": torch.optim.AdamW(self.network.parameters(), 3e-4, weight_decay=0.02, fused=True)}

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        chosen = rng.choice(len(self.retinas), _RETINAS, p=self.retina_odds)
        retinas = stacked(self._example(*self.retinas[index], rng) for index in chosen)
        if not self.discs:
            return retinas
        discs = [self.discs[index] for index in rng.choice(len(self.discs), _DISCS, p=odds_of(self.disc_shares))]
        return retinas + stacked((_any_disc(square, size, rng), 0.02 + 0.96 * label) for square, size, label in discs)

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        views, targets, *discs = batch
        loss = (known_entropy(self.network(*turned(views)), targets) * targets.new_tensor(_WEIGHTS)).sum(1).mean()
        if discs:
            loss = loss + 0.7 * known_entropy(self.network(discs[0])[:, -1], discs[1]).mean()
        return loss

    def _example(self, square: Square, known: dict[str, float], rng: np.random.Generator) -> tuple[Floats, Floats]:
        zoom = log_uniform(rng, 0.97, 1.2)
        centre = rng.normal(0.5, 0.01 + (zoom - 0.97) / 8, 2) * RETINA_SIZE
        patch = cut(square, any_pose(rng, centre, RETINA_SIZE, zoom), RETINA_SIZE, 1)
        field = patch.field & round_field(RETINA_SIZE, rng)
        if self.dirts and rng.random() < _DIRTY_SHARE:
            lay_dirt(patch, self.dirts[rng.integers(len(self.dirts))], rng, RETINA_SIZE)
        recolour(patch, rng)
        if rng.random() < _SPOILT_SHARE and known.get("unreadable", 1) < 0.1:
            spoilt = spoil(patch.pixels, rng, rng.uniform(0.3, 1))
            hidden = float(np.mean(spoilt.severity[field] > 0.5))
            # A fault hides disease, and makes none.
            known = {name: value for name, value in known.items() if value == 0 or hidden < 0.2}
            patch.pixels, known["unreadable"] = spoilt.pixels, np.clip((hidden - 0.2) / 0.35, 0, 1)
        pixels = record(patch.pixels, rng, coarsest=0.75, softest=0.8)
        targets = np.array([known.get(name, np.nan) * 0.98 + 0.01 for name in Signs._fields])
        return retina_view(pixels, estimate_background(pixels, field), field), targets


def _evened(known: Sequence[dict[str, float]]) -> list[float]:
    """Weights that draw a set's rare classes more often, so that its camera says less about the diagnosis."""
    classes = [(next(filter(each.get, _RAREST_FIRST), None), each.get("unreadable", 0) > 0.5) for each in known]
    counts = Counter(classes)
    return [max(counts[each], 20) ** -0.35 for each in classes]


def _balanced(discs: Sequence[Disc]) -> list[float]:
    """So that a camera does not give the diagnosis away."""
    glaucomatous = sum(disc[2] for disc in discs)
    return [0.4 / glaucomatous if disc[2] else 0.6 / (len(discs) - glaucomatous) for disc in discs]


def _any_disc(square: Square, diameter: float, rng: np.random.Generator) -> Floats:
    centre = rng.normal(len(square.pixels) / 2, 0.04 * diameter, 2)
    zoom = DISC_SIZE / DISC_SPAN / diameter * log_uniform(rng, 0.9, 1.15)
    patch = cut(square, pose(centre, DISC_SIZE, zoom, rng.normal(0, 0.25), rng.random() < 0.5), DISC_SIZE, 2)
    recolour(patch, rng)
    return standardise(record(patch.pixels, rng, coarsest=0.6), patch.field)


if __name__ == "__main__":
    teach(SignsLesson, __doc__)
