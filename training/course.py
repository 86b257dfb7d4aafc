"""What one run of a recipe learns from, where it works, and its record in the manifest."""

import argparse
import hashlib
import subprocess
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import cv2
import msgspec
import numpy as np

from analysis.arrays import Array
from analysis.manifest import MANIFEST, MODELS, SHIPPED, Card, read_manifest
from evaluation.dataset import Sample, read_samples, spread
from training.sets import SETS, Use

type Part = Literal["fit", "validation"]
OUTLINES_EVERY = 8
GRADES_EVERY = 4
"""One patient in so many is kept for validation. The graders are fitted on that part, so theirs is larger."""
_MOST_VALIDATED = 40  # photographs from one set, for the figure that is printed during training


@dataclass(frozen=True)
class Course:
    name: str
    data: Path
    sets: tuple[str, ...]
    seed: int
    run: Path
    out: Path
    most: int | None = None
    """Photographs from one set."""
    part: Part = "fit"
    start: Path | None = None
    threads: int = 1

    def shares(self, use: Use) -> dict[str, float]:
        return {name: SETS[name].shares[use] for name in self.sets if use in SETS[name].shares}

    def samples(self, name: str, every: int = OUTLINES_EVERY, part: Part | None = None) -> list[Sample]:
        """One side of a set's training split."""
        samples = read_samples(self.data / name, "train")
        parent = SETS[name].extends
        kept = set(sorted(set(_patients(read_samples(self.data / parent, "train") if parent else samples)))[1::every])
        wanted = (part or self.part) == "validation"
        return spread(
            [each for each, key in zip(samples, _patients(samples), strict=True) if (key in kept) == wanted], self.most
        )

    def lesion_free(self, name: str, part: Part | None = None) -> list[Sample]:
        samples = replace(self, most=None).samples(name, GRADES_EVERY, part)
        return spread([sample for sample in samples if SETS[name].is_lesion_free(sample.row)], self.most)

    def each[Item, Result](self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, items))

    def cached(self, name: str, make: Callable[[], Mapping[str, Array]]) -> dict[str, Array]:
        """Arrays that are slow to make, kept for a run that resumes with the same photographs."""
        key = hashlib.sha256(repr((self.data, self.sets, self.seed, self.most, self.part)).encode()).hexdigest()
        if not (path := self.run / f"{name}-{key[:8]}.npz").exists():
            np.savez(draft := path.with_suffix(".part.npz"), allow_pickle=False, **make())
            draft.replace(path)
        return dict(np.load(path))

    def for_validation(self) -> Course:
        return replace(self, part="validation", most=min(self.most or _MOST_VALIDATED, _MOST_VALIDATED), start=None)

    def record(
        self,
        model: Path,
        thresholds: Mapping[str, float] | None = None,
        steps: int | None = None,
        start: Card | None = None,
    ) -> None:
        """Note this run in the manifest beside its model."""
        path = model.with_name(MANIFEST.name)
        cards = read_manifest(path) if path.exists() else {}
        rounded = {name: round(float(value), 3) for name, value in (thresholds or {}).items()}
        cards[self.name] = Card(list(self.sets), self.seed, _commit(), steps, start, rounded)
        path.write_bytes(msgspec.json.format(msgspec.json.encode(cards)) + b"\n")


def _patients(samples: list[Sample]) -> list[str]:
    keys = [sample.row.get("patient") or sample.row.get("visit") or sample.id for sample in samples]
    return keys if len(set(keys)) > 1 else [sample.row.get("eye", "") for sample in samples]  # an eye to each side


def _commit() -> str:
    described = subprocess.run(
        ["git", "describe", "--always", "--dirty"], cwd=Path(__file__).parent, capture_output=True, text=True
    )
    return described.stdout.strip() or "unknown"


def course_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", choices=list(SETS), help="the sets to learn from; by default all in DATA")
    cameras = sorted({each.camera for each in SETS.values()})
    parser.add_argument("--leave-out", choices=cameras, help="a camera not to learn from")
    parser.add_argument("--most", type=int, help="photographs to take from one set, for a quick trial")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1, help="processor cores to use")
    parser.add_argument("--start", type=Path, help="a model, or another run's folder, to start a network from")
    parser.add_argument("--run", type=Path, help="the folder for work in progress; reuse it to resume")
    parser.add_argument(
        "--out", type=Path, help="the model to write; by default in $RETINODE_MODELS or analysis/models"
    )
    return parser


def plan_course(name: str, parser: argparse.ArgumentParser, *uses: Use) -> tuple[Course, argparse.Namespace]:
    arguments = parser.parse_args()
    present = {each for each in SETS if (arguments.data / each / "index.csv").exists()}
    if missing := set(arguments.sets or ()) - present:
        parser.error(f"{arguments.data} has no set called {min(missing)}")
    sets = [each for each in SETS if each in (arguments.sets or present) and SETS[each].shares.keys() & uses]
    if not (sets := [each for each in sets if SETS[each].camera != arguments.leave_out]):
        parser.error(f"{name} learns from none of these sets")
    out = arguments.out or MODELS / f"{name}.onnx"
    if (arguments.leave_out or arguments.most) and out.parent.resolve() == SHIPPED.resolve():
        parser.error(
            "a trial must not replace a shipped model: copy analysis/models, and set RETINODE_MODELS to the copy"
        )
    run = arguments.run or Path("runs") / (f"{name}-without-{arguments.leave_out}" if arguments.leave_out else name)
    run.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    course = Course(name, arguments.data, tuple(sets), arguments.seed, run, out, arguments.most)
    return replace(course, start=arguments.start, threads=arguments.threads), arguments
