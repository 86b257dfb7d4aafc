"""Choose the default method's thresholds on the validation part of the training split, and print them.

Copy the result into `REPORTED_SCORE` (analysis/lesions/network.py) and `READABLE`
(analysis/quality/gradability.py).
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from analysis import examine
from analysis.evaluation.dataset import Sample, spread
from analysis.evaluation.quality import is_good, is_unreadable
from analysis.findings import LESION_KINDS, LesionKind
from analysis.imaging.field import find_frame
from analysis.quality.verdicts import ask_quality_network
from training.healthy import HEALTHY, healthy_samples
from training.photographs import read_part

FALSE_PER_PHOTOGRAPH: dict[LesionKind, float] = {
    "microaneurysm": 0.3,
    "haemorrhage": 0.1,
    "hard_exudate": 0.3,
    "cotton_wool_spot": 0.05,
}
"""What each kind may cost on a healthy eye, averaged over cameras."""
GOOD_REFUSED = 0.02
_MOST_PER_SET = 15
_LEAST_SCORE = 0.5


def lesion_thresholds(data: Path, sets: Sequence[str]) -> Iterator[tuple[LesionKind, float]]:
    cameras = [
        [examine(sample.image()).candidates for sample in spread(_without_drusen(data, name), _MOST_PER_SET)]
        for name in sets
    ]
    thresholds = np.arange(_LEAST_SCORE, 1, 0.01)
    for kind in LESION_KINDS:
        rates = []
        for photos in cameras:
            scores = np.array([found.score for candidates in photos for found in candidates if found.kind == kind])
            rates.append((scores >= thresholds[:, None]).sum(axis=1) / len(photos))
        yield kind, float(min(thresholds[np.mean(rates, axis=0) <= FALSE_PER_PHOTOGRAPH[kind]], default=thresholds[-1]))


def _without_drusen(data: Path, name: str) -> list[Sample]:
    return [sample for sample in healthy_samples(data, name, "validation") if sample.row.get("drusen") != "1"]


def readable_threshold(data: Path) -> tuple[float, float]:
    """The strictest threshold that refuses few good photographs, and the share of unreadable ones it refuses."""

    def readable(sample: Sample) -> float:
        frame = find_frame(image := sample.image())
        return ask_quality_network(frame.crop(image), frame).verdicts.readable

    samples = read_part(data / "deepdrid", "validation")
    threshold = float(np.quantile([readable(sample) for sample in samples if is_good(sample)], GOOD_REFUSED))
    return threshold, float(np.mean([readable(sample) < threshold for sample in samples if is_unreadable(sample)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=list(HEALTHY), choices=list(HEALTHY), help="healthy eyes")
    arguments = parser.parse_args()
    for kind, threshold in lesion_thresholds(arguments.data, arguments.sets):
        print(f"{kind}: {threshold:.2f}")
    print("READABLE = {:.2f}, refusing {:.0%} of unreadable photographs".format(*readable_threshold(arguments.data)))


if __name__ == "__main__":
    main()
