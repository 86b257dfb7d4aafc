"""Choose the default change threshold and measure repeatability on the training split, and print them.

Copy the results into `CLASSIFIERS` (analysis/change/classifiers.py) and analysis/change/measurements.py.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from analysis import examine
from analysis.arrays import Image
from analysis.change.findings import Comparison
from analysis.change.measurements import EXUDATE_REPEATABILITY
from analysis.evaluation import froc
from analysis.evaluation.change import KnownCase, read_cases, try_compare
from analysis.evaluation.dataset import Sample, read_samples, read_table, spread
from analysis.evaluation.registration import eyes_of
from training.photographs import read_part

FALSE_PER_PAIR = {"benchmark": 0.5, "ridb": 0.125, "fire": 1.0, "deepdrid": 1.0, "altered": 0.0}
"""What each kind of unchanged pair may cost. The network learnt from the first two, so they get half their target."""

_THRESHOLDS = np.arange(10, 91, 5) / 100
_FIRE_SHOTS = 3  # of one eye
_DISEASED_EYES = 24
_ALTERED = {"idrid_lesions": 3, "eophtha_ma": 3, "hrf": 2}
_ALTERATIONS: dict[str, Callable[[Image], Image]] = {
    "light": lambda rgb: (255 * (rgb / 255) ** 1.3 * np.linspace(0.6, 1, len(rgb))[:, None, None]).astype(np.uint8),
    "size": lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "compression": lambda rgb: _compressed(rgb, 50),
}


def _compressed(rgb: Image, quality: int) -> Image:
    encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def _repeats(shots: list[Sample]) -> Iterator[KnownCase]:
    for (name, one), (other_name, other) in combinations([(each.id, examine(each.image())) for each in shots], 2):
        yield KnownCase(f"{name}-{other_name}", one, other)


def _fire_eyes(folder: Path) -> list[list[Sample]]:
    """The photographs of each eye in category S, which has no anatomical change."""
    names: dict[str, set[str]] = defaultdict(set)
    for pair in read_table(folder / "pairs.csv"):
        if pair["category"] == "S":
            names[pair["eye_group"]] |= {pair["fixed"], pair["moving"]}
    return [[sample for sample in read_samples(folder) if sample.id in eye][:_FIRE_SHOTS] for eye in names.values()]


def _altered(sample: Sample) -> Iterator[KnownCase]:
    original = examine(rgb := sample.image())
    for name, alter in _ALTERATIONS.items():
        yield KnownCase(f"{sample.id}-{name}", original, examine(alter(rgb)))


def tuning_cases(data: Path, benchmark: Path) -> Iterator[tuple[str, KnownCase]]:
    """Each with its key in `FALSE_PER_PAIR`."""
    yield from (("benchmark", case) for cases in read_cases(benchmark, "default") for case in cases)
    yield from (("ridb", case) for eye in eyes_of(read_samples(data / "ridb", "train")) for case in _repeats(eye))
    yield from (("fire", case) for eye in _fire_eyes(data / "fire") for case in _repeats(eye))
    diseased = eyes_of(s for s in read_part(data / "deepdrid", "validation") if (s.number("dr_grade") or 0) >= 2)
    yield from (("deepdrid", case) for eye in spread(diseased, _DISEASED_EYES) for case in _repeats(eye))
    for name, most in _ALTERED.items():
        for sample in spread(read_samples(data / name, "train"), most):
            yield from (("altered", case) for case in _altered(sample))


def print_repeatability(repeats: list[Comparison]) -> None:
    """The limits that 19 in 20 unchanged pairs keep within. Only eyes with exudate say anything of its share."""
    ratios = [abs(shift.difference) for each in repeats if (shift := each.vertical_cdr)]
    print(f"CDR_REPEATABILITY = {np.quantile(ratios, 0.95):.2f}, from {len(ratios)} pairs")
    floor, _ = EXUDATE_REPEATABILITY
    areas = [(abs(s.difference), max(s.prior, s.current)) for each in repeats if (s := each.exudate_area)]
    if shares := [(difference - floor) / larger for difference, larger in areas if larger > floor]:
        print(f"EXUDATE_REPEATABILITY = {floor}, {np.quantile(shares, 0.95):.2f}, from {len(shares)} pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("benchmark", type=Path, help="change cases made from the training split")
    arguments = parser.parse_args()
    found, repeats, unchanged = [], [], defaultdict[str, list[froc.Marks]](list)
    for group, case in tuning_cases(arguments.data, arguments.benchmark):
        comparison = try_compare([case.prior], [case.current])
        marks = case.marks(comparison.candidates if comparison else ())
        found += marks.found.tolist()
        if comparison and case.kind == "none":
            unchanged[group].append(marks)
            repeats += [comparison] * (group != "altered")

    print(f"{len(found)} changes; unchanged pairs:", {group: len(pairs) for group, pairs in unchanged.items()})
    allowed = []
    for threshold in _THRESHOLDS:
        rates = {group: np.mean([(p.false >= threshold).sum() for p in pairs]) for group, pairs in unchanged.items()}
        false = ", ".join(f"{group} {rate:.2f}" for group, rate in rates.items())
        print(f"{threshold:.2f}: found {np.mean(found >= threshold):.2f}; false per pair: {false}")
        if all(rate <= FALSE_PER_PAIR[group] for group, rate in rates.items()):
            allowed.append(threshold)
    print(f"threshold = {allowed[0]:.2f}" if allowed else "No threshold keeps false changes within their allowance.")
    print_repeatability(repeats)


if __name__ == "__main__":
    main()
