"""The one family of compact networks behind the default method."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = convolution(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class Context(nn.Module):
    """Adds what the surroundings show. It starts silent, so it can join a network that is already trained."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        silent = nn.BatchNorm2d(width)
        nn.init.zeros_(silent.weight)
        self.body = nn.Sequential(
            convolution(width, inner, stride=2),
            Residual(inner),
            Residual(inner),
            nn.Conv2d(inner, width, 1, bias=False),
            silent,
            nn.Upsample(scale_factor=2),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class UNet(nn.Module):
    """Logit maps from a U-Net that does all its work at half size or less, which is what makes it quick.

    With `finest` above 0 the decoder stops that many levels early, for coarse maps.
    With `verdicts` it also returns that many logits for the picture as a whole.
    With `context` a branch of that width looks twice as far as the deepest level does.
    """

    def __init__(
        self,
        widths: Sequence[int],
        maps: int,
        *,
        inputs: int = 4,
        finest: int = 0,
        verdicts: int = 0,
        context: int = 0,
        prior: float = 0,
    ) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(convolution(before, width, 4 if level == 0 else 3, 2), Residual(width))
            for level, (before, width) in enumerate(pairwise([inputs, *widths]))
        )
        self.bottom = nn.Sequential(Residual(widths[-1]), Residual(widths[-1]))
        self.context = Context(widths[-1], context) if context else nn.Identity()
        rising = list(pairwise(widths[finest:][::-1]))
        self.narrow = nn.ModuleList(convolution(wide, width, 1) for wide, width in rising)
        self.up = nn.ModuleList(Residual(width) for _, width in rising)
        self.head = nn.Conv2d(widths[finest], 4 * maps, 1)
        nn.init.constant_(self.head.bias, prior)
        self.verdict = nn.Linear(2 * widths[-1], verdicts) if verdicts else None

    def forward(self, features: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        skips = []
        for level in self.down:
            features = level(features)
            skips.append(features)
        deepest = features = self.bottom(self.context(skips.pop()))
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(functional.interpolate(narrow(features), scale_factor=2) + skips.pop())
        maps = functional.pixel_shuffle(self.head(features).float(), 2)
        if self.verdict is None:
            return maps
        return maps, self.verdict(torch.cat([deepest.mean((2, 3)), deepest.amax((2, 3)) / 4], 1))


def overlap_loss(logits: Tensor, truth: Tensor, known: Tensor, entropy_weights: Sequence[float] = (1,)) -> Tensor:
    """Cross-entropy plus each map's Dice loss over the batch. `known` weighs each pixel of each map."""
    weights = logits.new_tensor(entropy_weights)[:, None, None]
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight=known * weights)
    guess, axes = logits.sigmoid() * known, (0, 2, 3)
    dice = (2 * (guess * truth).sum(axes) + 20) / (guess.sum(axes) + (truth * known).sum(axes) + 20)
    return entropy + 1 - dice.mean()


def known_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, and zero where the target is unknown (NaN)."""
    loss = functional.binary_cross_entropy_with_logits(logits.float(), targets.nan_to_num(), reduction="none")
    return loss * targets.isfinite()
