"""Choose the change threshold, and measure repeatability, on the training split."""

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
from analysis.manifest import chosen
from evaluation import froc
from evaluation.change import KnownCase, read_cases, try_compare
from evaluation.dataset import Sample, read_samples, read_table, spread
from evaluation.registration import eyes_of
from training.cameras import compress
from training.change_cases import write_cases
from training.course import Course, course_parser, plan_course
from training.repeats import sittings

_FALSE_PER_PAIR = {"benchmark": 0.5, "ridb": 0.125, "altered": 0.0}
"""What each kind of unchanged pair may cost, if not 1. The network learnt from the first two: half their target."""

_THRESHOLDS = np.arange(10, 91, 5) / 100
_FIRE_SHOTS = 3  # of one eye
_ALTERATIONS: dict[str, Callable[[Image], Image]] = {
    "light": lambda rgb: (255 * (rgb / 255) ** 1.3 * np.linspace(0.6, 1, len(rgb))[:, None, None]).astype(np.uint8),
    "size": lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "compression": lambda rgb: compress(rgb, 50),
}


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


def tuning_cases(course: Course) -> Iterator[tuple[str, KnownCase]]:
    """Each with its kind: edited outlines, a set's repeats, or a photograph against an altered copy."""
    for name, most in course.shares("steadiness").items():
        taken, folder = course.most or int(most), course.data / name
        if (folder / "pairs.csv").exists():
            yield from ((name, case) for eye in spread(_fire_eyes(folder), taken) for case in _repeats(eye))
            continue
        samples = read_samples(folder, "train")
        if "mask_ma" in samples[0].row:
            yield from (("altered", case) for sample in spread(samples, taken) for case in _altered(sample))
            if "visit" in samples[0].row:
                write_cases(
                    [each for group in sittings(samples)[: course.most] for each in group],
                    course.run / name,
                    course.seed,
                )
                yield from (("benchmark", case) for cases in read_cases(course.run / name, "default") for case in cases)
            continue
        # Of a graded set, the diseased eyes: their lesions are what could seem to come and go.
        eyes = eyes_of(each for each in samples if each.row.get("dr_grade") not in ("0", "1"))
        yield from ((name, case) for eye in spread(eyes, taken) for case in _repeats(eye))


def repeatability(repeats: list[Comparison]) -> Iterator[tuple[str, float]]:
    """The limits that 95% of repeats stay within. Only eyes with exudate say anything of its share."""
    if ratios := [abs(shift.difference) for each in repeats if (shift := each.vertical_cdr)]:
        yield "cdr_repeatability", float(np.quantile(ratios, 0.95))
    floor, _ = EXUDATE_REPEATABILITY
    areas = [(abs(s.difference), max(s.prior, s.current)) for each in repeats if (s := each.exudate_area)]
    if shares := [(difference - floor) / larger for difference, larger in areas if larger > floor]:
        yield "exudate_repeatability", float(np.quantile(shares, 0.95))


def main() -> None:
    course, _ = plan_course("change_threshold", course_parser(__doc__), "steadiness")
    found, repeats, unchanged = [], [], defaultdict[str, list[froc.Marks]](list)
    for group, case in tuning_cases(course):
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
        print(f"{threshold:.2f}: found {np.sum(found >= threshold)}; false per pair: {false}")
        if all(rate <= _FALSE_PER_PAIR.get(group, 1) for group, rate in rates.items()):
            allowed.append(threshold)
    if not allowed:
        raise SystemExit("No threshold keeps false changes within their allowance.")
    course.record(course.out, chosen(course.name) | {"score": allowed[0]} | dict(repeatability(repeats)))


if __name__ == "__main__":
    main()
