"""A seeded, resumable training loop that ends in an ONNX file."""

import argparse
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from analysis.arrays import Array

MODELS = Path(__file__).parents[1] / "analysis" / "models"
_CHECKPOINT_STEPS = 250
_WARM_UP_STEPS = 100


class Lesson(nn.Module):
    """A network and how to teach it. Buffers registered here are checkpointed with it."""

    network: nn.Module
    input_shape: tuple[int, int, int]

    def loss(self, rng: np.random.Generator, progress: float) -> Tensor:
        """The loss on one fresh batch; `progress` runs from 0 to 1."""
        raise NotImplementedError

    def optimisers(self) -> dict[str, torch.optim.Optimizer]:
        weights = dict(self.network.named_parameters())
        kernels = {name: value for name, value in weights.items() if value.ndim == 4 and "head" not in name}
        others = [value for name, value in weights.items() if name not in kernels]
        return {"muon": Muon(kernels.values(), 0.01, 0.03), "adam": torch.optim.AdamW(others, 0.003, weight_decay=0)}


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al. 2024).

    PyTorch's own takes no convolution kernels and works in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    def step(self) -> None:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel)).lerp_(kernel.grad, 0.08)
            update = kernel.grad.lerp(momentum, 0.92).flatten(1)
            update = update / (update.norm() + 1e-7)
            for _ in range(5):  # Newton-Schulz iterations
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.7750 * gram) @ update
            kernel.data.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(kernel.shape), alpha=group["lr"])


def parse_arguments(name: str, description: str | None, sets: Sequence[str], steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=list(sets), choices=list(sets), help="the sets to learn from")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--bfloat16", action="store_true", help="nearly twice as quick on a CPU that has it")
    parser.add_argument("--run", type=Path, default=Path("runs") / name, help="checkpoint folder; reuse it to resume")
    parser.add_argument("--start", type=Path, help="another run's folder, whose weights this one starts from")
    parser.add_argument("--out", type=Path, default=MODELS / f"{name}.onnx")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(arguments.threads)
    torch.manual_seed(arguments.seed)
    return arguments


def as_batch(arrays: Sequence[Array]) -> Tensor:
    batch = torch.from_numpy(np.stack(arrays).astype(np.float32, copy=False))
    return batch.contiguous(memory_format=torch.channels_last) if batch.ndim == 4 else batch


def train(lesson: Lesson, arguments: argparse.Namespace) -> None:
    """Teach for `arguments.steps` steps, then export the running average of the weights."""
    network = lesson.network.to(memory_format=torch.channels_last)
    if arguments.start:
        lesson.load_state_dict(torch.load(arguments.start / "checkpoint.pt")["lesson"])
    optimisers = lesson.optimisers()
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.995), use_buffers=True)
    parts = {"lesson": lesson, "average": average, **optimisers}

    arguments.run.mkdir(parents=True, exist_ok=True)
    checkpoint, done = arguments.run / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    losses = []
    for step in range(done + 1, arguments.steps + 1):
        progress = step / arguments.steps
        for optimiser in optimisers.values():
            pace = min(step / _WARM_UP_STEPS, 1, 0.02 + (1 - progress) / 0.6)
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
        with torch.autocast("cpu", enabled=arguments.bfloat16):
            loss = lesson.loss(np.random.default_rng([arguments.seed, step]), progress)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        for optimiser in optimisers.values():
            optimiser.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if step % _CHECKPOINT_STEPS == 0 or step == arguments.steps:
            unfinished = checkpoint.with_suffix(".part")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(checkpoint)
            print(f"step {step}: loss {np.mean(losses):.4f}, {time.process_time() / 60:.1f} CPU minutes", flush=True)
            losses.clear()
    export(average.module, lesson.input_shape, arguments.out)


def export(network: nn.Module, input_shape: tuple[int, int, int], path: Path) -> None:
    axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    example = (torch.zeros(1, *input_shape),)
    torch.onnx.export(network.eval(), example, path, input_names=["image"], dynamic_axes=axes, dynamo=False)
