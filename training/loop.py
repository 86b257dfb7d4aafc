"""A seeded, resumable training loop that ends in an ONNX file."""

import argparse
import multiprocessing
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from analysis.manifest import MANIFEST, read_manifest
from training.course import Course, course_parser, plan_course
from training.lesson import Lesson, as_batch
from training.weights import export, load_weights

_CHECKPOINT_STEPS = 250
_VALIDATION_STEPS = 1000
_VALIDATION_DRAWS = 24
_WARM_UP_STEPS = 100
_ECHO_MEMORY = 100  # batches
_EXPORTED, _CHECKPOINT = "model.onnx", "checkpoint.pt"


@dataclass(frozen=True)
class _Batches(Dataset):
    """Each step's batch depends on the seed alone, however many workers draw them."""

    lesson: Lesson
    seed: int
    draws: int
    steps: int

    def __getitem__(self, step: int) -> list[Tensor]:
        rng = np.random.default_rng([self.seed, step])
        drawn = [self.lesson.draw(rng, step / self.steps) for _ in range(self.draws)]
        # Half precision halves what passes between processes.
        return [torch.cat([torch.as_tensor(each).half() for each in column]) for column in zip(*drawn, strict=True)]


def teach(kind: type[Lesson], description: str | None) -> None:
    """A network's command: teach it, then export the running average of its weights."""
    parser = course_parser(description)
    parser.add_argument("--steps", type=int, default=kind.steps)
    parser.add_argument("--minutes", type=float, default=np.inf, help="fit the schedule into this long a time")
    parser.add_argument("--draws", type=int, default=1, help="small batches to join for each step")
    parser.add_argument("--echoes", type=int, default=1, help="uses of each batch, where a GPU would wait for them")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--bfloat16", action="store_true", help="nearly twice as quick on a processor that has it")
    course, arguments = plan_course(kind.name, parser, *kind.uses)
    torch.set_num_threads(1 if arguments.device != "cpu" else course.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(course.seed)
    network, started_from = kind.new_network(), None
    if course.start:
        start = course.start / _EXPORTED if course.start.is_dir() else course.start
        started_from = read_manifest(start.with_name(MANIFEST.name))[kind.name]
        load_weights(network, start)
    average, steps = _train(kind, network.to(arguments.device), course, arguments)
    for out in course.run / _EXPORTED, course.out:
        export(average.cpu(), kind.input_shape, out)
        course.record(out, steps=steps, start=started_from)


def _train(
    kind: type[Lesson], network: nn.Module, course: Course, options: argparse.Namespace
) -> tuple[nn.Module, int]:
    checkpoint, device = course.run / _CHECKPOINT, torch.device(options.device)
    recipe = repr((course.sets, course.seed, course.most, str(course.start), options.steps, options.draws))
    saved: dict[str, Any] = (
        torch.load(checkpoint, "cpu") if checkpoint.exists() else {"recipe": recipe, "step": 0, "progress": 0}
    )
    if saved.get("recipe") != recipe:
        sys.exit(
            f"{course.run} holds a run with other sets, seed, start or steps: delete it, or name another with --run"
        )

    lesson = kind(network, course).to(device, memory_format=torch.channels_last)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.995), use_buffers=True)
    exam = kind(average.module, course.for_validation()).eval()
    questions = _Batches(exam, 0, min(_VALIDATION_DRAWS, options.steps), 1)[1]
    optimisers = lesson.optimisers()
    parts = {"lesson": lesson, "average": average, **optimisers}
    for name in parts.keys() & saved:
        parts[name].load_state_dict(saved[name])

    reduced = torch.autocast(device.type, torch.bfloat16, options.bfloat16 or device.type == "cuda")
    workers = 0 if device.type == "cpu" else course.threads
    step, progress, losses = saved["step"], saved["progress"], []
    batches = DataLoader(
        _Batches(lesson, course.seed, options.draws, options.steps),
        batch_size=None,
        sampler=range(step + 1, options.steps + 1 if progress < 1 else 0, options.echoes),
        num_workers=workers,
        pin_memory=bool(workers),
        multiprocessing_context=multiprocessing.get_context("fork") if workers else None,  # to share the photographs
    )
    began = time.monotonic()
    for batch in _echoed((_on(device, each) for each in batches), options.echoes):
        step += 1
        minutes = (time.monotonic() - began) / 60
        progress = min(1, max(step / options.steps, saved["progress"] + minutes / options.minutes))
        for optimiser in optimisers.values():
            pace = min(step / _WARM_UP_STEPS, 1, 0.02 + (1 - progress) / (1 if course.start else 0.6))
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
        with reduced:
            loss = lesson.loss(batch, progress)
        lesson.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(lesson.parameters(), 2)
        for optimiser in optimisers.values():
            optimiser.step()
        average.update_parameters(network)
        losses.append(loss.detach())
        if step % _CHECKPOINT_STEPS == 0 or progress == 1:
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save({"recipe": recipe, "step": step, "progress": progress} | state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            print(f"step {step}: loss {torch.stack(losses).mean():.4f} after {minutes:.1f} minutes", flush=True)
            losses.clear()
        if step % _VALIDATION_STEPS == 0 or progress == 1:
            with reduced, torch.no_grad():
                print(f"step {step}: validation loss {exam.loss(_on(device, questions), 1):.4f}", flush=True)
        if progress == 1:
            break
    return average.module, step


def _echoed[Batch](batches: Iterable[Batch], echoes: int) -> Iterator[Batch]:
    """Each fresh batch, then some recent ones again (Choi et al. 2019)."""
    recent, rng = deque[Batch](maxlen=_ECHO_MEMORY if echoes > 1 else 1), np.random.default_rng(0)
    for batch in batches:
        recent.append(batch)
        yield batch
        yield from (recent[index] for index in rng.integers(len(recent), size=echoes - 1))


def _on(device: torch.device, batch: Sequence[Tensor]) -> list[Tensor]:
    return [as_batch(each, device) for each in batch]
