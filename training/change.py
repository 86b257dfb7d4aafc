"""Train the change network on pairs of patches: real repeats, with real lesions set in or painted out."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.arrays import Array, Floats, Image
from analysis.change.classifiers import BOTH, FIRST_ONLY, NEITHER, NETWORK_PATCH, SWAPPED, network_input
from training.cameras import Patch, log_uniform, recolour, record
from training.change_patches import STOCK_PATCH, cut_stock
from training.course import Course
from training.edits import PLAINLY_DEEP, depth, paint_if_plain, paint_out, posed, set_lesion
from training.lesson import Lesson
from training.loop import teach
from training.networks import Residual, convolution

_BATCH = 64
_CORE = 32
_CENTRE = np.full(2, (STOCK_PATCH - 1) / 2)
_SET_SHARES = {"eophtha_ma": 0.4, "ridb": 0.22, "mfiddr": 0.13, "deepdrid": 0.25}
_SOFTNESS = {"eophtha_ma": 0.4, "ridb": 0.8, "mfiddr": 0.4, "deepdrid": 1.1}  # blur that suits a graft to each camera
_UNCHANGED = [NEITHER, BOTH]  # a blob that nobody outlined may still be a lesion

Example = tuple[list[Image], list[int]]
"""Two patches, and the answers that are right."""


class ChangeNetwork(nn.Module):
    """Convolutions judge the centre of both patches. The wider patch tells how sharp and how alike they are."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(6, 24, 4, 2),
            Residual(24),
            convolution(24, 40, 3, 2),
            Residual(40),
            convolution(40, 56, 3, 2),
            nn.Flatten(),
        )
        self.centre = nn.Linear(56 * (_CORE // 8) ** 2, 96)
        self.context = nn.Sequential(nn.BatchNorm1d(14), nn.Linear(14, 32), nn.ReLU(), nn.Linear(32, 96))
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(96, 64), nn.ReLU(), nn.Linear(64, 4))

    def forward(self, patches: Tensor) -> Tensor:
        core = slice((NETWORK_PATCH - _CORE) // 2, (NETWORK_PATCH + _CORE) // 2)
        centre = patches[:, :, core, core]
        colour = centre.mean((2, 3), keepdim=True)
        level = torch.cat([side.mean(1, keepdim=True).expand(-1, 3, -1, -1) for side in colour.split(3, 1)], 1)
        gain = 24 / (colour + level + 8)
        contrast = 3 * torch.tanh((centre - colour) * gain / 3)
        green = 3 * torch.tanh((patches[:, 1::3] - colour[:, 1::3]) * gain[:, 1::3] / 3)
        context = [torch.log(colour[:, 1::3, 0, 0] + 4)]
        for _ in range(4):
            coarse = functional.avg_pool2d(green, 2)
            band, green = green - functional.interpolate(coarse, scale_factor=2.0), coarse
            power = (band * band).mean((2, 3)) + 1e-4
            shared = (band[:, :1] * band[:, 1:]).mean((2, 3))
            context += [power.log(), shared / (power[:, :1] * power[:, 1:]).sqrt()]
        logits: Tensor = self.head(self.centre(self.body(contrast)) + self.context(torch.cat(context, 1)))
        return logits


class ChangeLesson(Lesson):
    name, uses, steps = "change", ("grafts", "repeats"), 3000
    input_shape = 6, NETWORK_PATCH, NETWORK_PATCH
    new_network = ChangeNetwork

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__(network, course)
        self.stock = stock = course.cached("stock", lambda: cut_stock(course, np.random.default_rng(course.seed)))
        self.sets = [name for name in course.sets if f"bare/{name}" in stock]
        recipes = {self._alarm: 0.28, self._graft: 0.36, self._dust: 0.07, self._bare: 0.04}
        recipes |= {self._real_lesion: 0.13} if "lesion" in stock else {}
        self.recipes = recipes | {self._single_lesion: 0.12}

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        recipes, pairs, right = list(self.recipes), [], np.zeros((_BATCH, 4), bool)
        for row, choice in enumerate(rng.choice(len(recipes), _BATCH, p=_shares(list(self.recipes.values())))):
            pair, answers = recipes[choice](rng)
            pair = _photograph_again(pair, rng, may_veil=[answers != [FIRST_ONLY], True])
            if rng.random() < 0.5:
                pair, answers = pair[::-1], [SWAPPED[answer] for answer in answers]
            pairs.append(pair)
            right[row, answers] = True
        return network_input(*np.swapaxes(pairs, 0, 1)), right

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        patches, right = batch
        chances = self.network(patches).float().log_softmax(1)
        # A little smoothing keeps one view from outvoting the others.
        return -chances.masked_fill(right == 0, -torch.inf).logsumexp(1).mean() - 0.005 * chances.mean()

    def _draw(self, kind: str, rng: np.random.Generator) -> tuple[list[Image], str]:
        name = self.sets[rng.choice(len(self.sets), p=_shares([_SET_SHARES.get(name, 0.2) for name in self.sets]))]
        pairs = self.stock[f"{kind}/{name}"]
        return list(pairs[rng.integers(len(pairs))].copy()), name

    def _alarm(self, rng: np.random.Generator) -> Example:
        pair, _ = self._draw("alarm" if rng.random() < 0.75 else "blob", rng)
        if rng.random() < 0.2:
            paint_if_plain(pair[1], _CENTRE, rng)
        return pair, _UNCHANGED

    def _bare(self, rng: np.random.Generator) -> Example:
        return self._plain_pair(rng)[0], [NEITHER]

    def _plain_pair(self, rng: np.random.Generator) -> tuple[list[Image], str]:
        pair, name = self._draw("bare", rng)
        for patch in pair:
            if rng.random() < 0.25:
                paint_if_plain(patch, _CENTRE + rng.normal(0, 1, 2), rng)
        return pair, name

    def _ratio(self, name: str, rng: np.random.Generator) -> Floats:
        """A real lesion as the named set's camera would show it, and deep enough to be sure of."""
        ratio = posed(self.stock["grafts"][rng.integers(len(self.stock["grafts"]))], rng, log_uniform(rng, 0.85, 1.3))
        ratio = cv2.GaussianBlur(ratio, (0, 0), _SOFTNESS.get(name, 0.6) * rng.uniform(0.7, 1.4))
        return ratio * np.float32(max(log_uniform(rng, 0.7, 1.3), PLAINLY_DEEP / depth(ratio)))

    def _graft(self, rng: np.random.Generator) -> Example:
        pair, name = self._plain_pair(rng)
        ratio = self._ratio(name, rng)
        if rng.random() < 0.25:  # a neighbour that comes or goes says nothing of the centre
            angle = rng.uniform(0, 2 * np.pi)
            beside = _CENTRE + rng.uniform(11, 24) * np.array([np.cos(angle), np.sin(angle)])
            neighbour = self._ratio(name, rng)
            for side in rng.permutation(2)[: rng.integers(1, 3)]:
                set_lesion(pair[side], beside, neighbour)
            if rng.random() < 0.3:
                return pair, [NEITHER]
        set_lesion(pair[0], _CENTRE, ratio)
        if rng.random() < 0.6:
            return pair, [FIRST_ONLY]
        again = cv2.GaussianBlur(ratio, (0, 0), rng.uniform(0.3, 1.5)) * np.float32(log_uniform(rng, 0.5, 1.3))
        set_lesion(pair[1], _CENTRE + rng.normal(0, 0.8, 2), again)
        return pair, [BOTH]

    def _dust(self, rng: np.random.Generator) -> Example:
        """Dust dims every colour alike, where blood spares red."""
        pair, _ = self._plain_pair(rng)
        speck = cv2.circle(np.zeros((41, 41), np.float32), (20, 20), int(rng.integers(1, 8)), [1], cv2.FILLED)
        speck = cv2.GaussianBlur(speck, (0, 0), rng.uniform(0.8, 3))
        shade = speck[..., None] / speck.max() * log_uniform(rng, 0.04, 0.25) * rng.uniform(0.9, 1.1, 3)
        set_lesion(pair[0], _CENTRE, -shade.astype(np.float32))
        return pair, [NEITHER]

    def _real_lesion(self, rng: np.random.Generator) -> Example:
        index = rng.integers(len(self.stock["lesion"]))
        return _perhaps_healed(
            list(rng.permutation(self.stock["lesion"][index])), self.stock["lesion_radius"][index], rng
        )

    def _single_lesion(self, rng: np.random.Generator) -> Example:
        """One photograph twice over, each copy with light and grain of its own."""
        index = rng.integers(len(self.stock["single"]))
        pair = [_veil(self.stock["single"][index, 0], rng, 0.3) for _ in range(2)]
        return _perhaps_healed(pair, self.stock["single_radius"][index], rng)


def _shares(weights: list[float]) -> Floats:
    return np.divide(weights, sum(weights))


def _perhaps_healed(pair: list[Image], radius: float, rng: np.random.Generator) -> Example:
    hole = radius + rng.uniform(2, 5)
    if rng.random() < 0.45 or paint_out(pair[0].copy(), _CENTRE, hole, rng) < PLAINLY_DEEP:
        return pair, [BOTH]
    paint_out(pair[1], _CENTRE + rng.normal(0, 0.7, 2), hole, rng)
    return pair, [FIRST_ONLY]


def _veil(patch: Image, rng: np.random.Generator, strength: float) -> Image:
    """Defocus, haze, shadow and grain, each up to `strength` of the worst in a photograph that is still read."""
    blur, haze, shadow, grain = strength * rng.random(4)
    soft = cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 0.3 + 3 * blur)
    soft = (soft + np.float32(0.6 * haze) * (np.array(cv2.mean(soft)[:3], np.float32) - soft)) * np.float32(
        1 - 0.6 * shadow
    )
    noise = cv2.GaussianBlur(rng.standard_normal(patch.shape, np.float32), (3, 3), 0.7) * np.float32(1 + 4 * grain)
    return np.asarray(cv2.convertScaleAbs(np.maximum(soft + noise, 0)))


def _photograph_again(pair: list[Image], rng: np.random.Generator, may_veil: list[bool]) -> list[Image]:
    """The pair through other cameras, turned alike, and a little out of register."""
    seeds, turns, mirror = rng.integers(2**32, size=2), int(rng.integers(4)), rng.choice((1, -1))
    is_recoloured, is_one_camera = rng.random(2) < (0.6, 0.7)
    veiled = rng.integers(2) if rng.random() < 0.2 else None
    corner = (STOCK_PATCH - NETWORK_PATCH) // 2 + rng.integers(-1, 2, 2)
    result = []
    for side, pixels in enumerate(pair):
        camera = np.random.default_rng(seeds[0 if is_one_camera else side])
        if side == veiled and may_veil[side]:
            pixels = _veil(pixels, rng, 1.0 if all(may_veil) else 0.5)
        if is_recoloured:
            mean = np.full(pixels.shape, cv2.mean(pixels)[:3], np.float32)
            patch = Patch(pixels.astype(np.float32), mean, np.empty(0), np.empty(0))
            recolour(patch, camera)
            pixels = patch.pixels
        if rng.random() < 0.3:
            pixels = record(pixels.astype(np.float32), rng, coarsest=0.5)
        top, left = corner + (rng.integers(-1, 2, 2) if rng.random() < 0.2 else 0)
        window = np.clip(pixels[top : top + NETWORK_PATCH, left : left + NETWORK_PATCH], 0, 255).round()
        result.append(np.rot90(window, turns)[::mirror].astype(np.float32))
    return result


if __name__ == "__main__":
    teach(ChangeLesson, __doc__)
