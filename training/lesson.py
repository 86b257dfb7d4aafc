"""What each network's recipe provides to the training loop."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from analysis.arrays import Array, Floats
from training.course import Course
from training.muon import Muon
from training.sets import Use


class Lesson(nn.Module):
    """How to teach a network, on one part of the data."""

    name: ClassVar[str]
    uses: ClassVar[tuple[Use, ...]]
    steps: ClassVar[int]
    input_shape: ClassVar[tuple[int, int, int]]

    def __init__(self, network: nn.Module, course: Course) -> None:
        super().__init__()
        self.network = network

    @staticmethod
    def new_network() -> nn.Module:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, progress: float) -> Sequence[Array]:
        """One small batch. It may be drawn in another process. `progress` runs from 0 to 1."""
        raise NotImplementedError

    def loss(self, batch: Sequence[Tensor], progress: float) -> Tensor:
        raise NotImplementedError

    def optimisers(self) -> dict[str, torch.optim.Optimizer]:
        weights = dict(self.network.named_parameters())
        kernels = {name: value for name, value in weights.items() if value.ndim == 4 and "head" not in name}
        others = [value for name, value in weights.items() if name not in kernels]
        return {"muon": Muon(kernels.values(), 0.01, 0.03), "adam": torch.optim.AdamW(others, 0.003, weight_decay=0)}

    @torch.no_grad()
    def ask(self, view: Floats) -> Tensor | tuple[Tensor, Tensor]:
        """The network's answer for one view, to label photographs before the training begins."""
        return self.network(as_batch(view[None], next(self.network.parameters()).device))


def turned(*batches: Tensor) -> list[Tensor]:
    """All flipped and transposed alike at random, so that a batch used again is not the same."""
    across, down, transposed = (torch.rand(3) < 0.5).tolist()
    flipped = (batch.flip([2] * down + [3] * across) for batch in batches)
    return [as_batch(batch.mT if transposed else batch, batch.device) for batch in flipped]


def stacked(examples: Iterable[Sequence[ArrayLike]]) -> list[Array]:
    return [np.array(column, np.float32) for column in zip(*examples, strict=True)]


def as_batch(values: ArrayLike, device: torch.device) -> Tensor:
    batch = torch.as_tensor(values).to(device, non_blocking=True).float()
    return batch.contiguous(memory_format=torch.channels_last) if batch.ndim == 4 else batch


def odds_of(groups: Sequence[tuple[float, Sequence[float]]]) -> Floats:
    """The chance of drawing each member, from each group's share and its members' weights within it."""
    odds = np.concatenate([share * np.array(weights) / sum(weights) for share, weights in groups if len(weights)])
    return np.asarray(odds / odds.sum())
