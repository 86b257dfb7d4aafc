"""Measures of change: on cases whose changes are known, and on repeats that have none."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from analysis import Change, Comparison, Floats, Method, NoMatch, Photo, compare, examine
from evaluation import froc
from evaluation.dataset import Sample, read_table, spread
from evaluation.drawing import FALSE, MISSED, ringed
from evaluation.intervals import Estimate, bootstrap, proportion
from evaluation.registration import eyes_of
from evaluation.results import Curve, Exhibit, Result, Track, untracked

_RISKY_COUNT = 2  # new lesions a year
_MOST_SHOTS = 5  # of one eye
_EXHIBITS = 4


@dataclass(frozen=True)
class _Outcome:
    is_unchanged: bool
    is_refused: bool
    reported: froc.Marks
    candidates: froc.Marks


@dataclass(frozen=True)
class KnownCase:
    """Two visits of one photograph each, and what truly changed."""

    name: str
    prior: Photo
    current: Photo
    kind: str | None = "none"
    truth: Sequence[tuple[float, float]] = ()
    radius: float = 0

    def marks(self, changes: Sequence[Change]) -> froc.Marks:
        """Hits count in edited cases and false alarms in unchanged ones, so that none counts twice."""
        if self.kind == "none":
            return froc.Marks(np.zeros(0), np.array([each.score for each in changes if each.kind != "persistent"]))
        alike = [change for change in changes if change.kind == self.kind]
        marks = froc.judge([(c.x, c.y) for c in alike], [c.score for c in alike], self.truth, self.radius)
        return froc.Marks(marks.found, np.zeros(0))


def read_cases(
    folder: Path, method: Method, limit: int | None = None, track: Track = untracked
) -> Iterator[list[KnownCase]]:
    """Each pair's cases, from cases.csv and truth.csv. Cases named alike up to their last hyphen share a pair."""
    truth = defaultdict(list)
    for row in read_table(folder / "truth.csv", "case", "x", "y"):
        truth[row["case"]].append((float(row["x"]), float(row["y"])))
    pairs = defaultdict(list)
    for row in read_table(folder / "cases.csv", "case", "change", "prior", "current", "radius"):
        pairs[row["case"].rsplit("-", 1)[0]].append(Sample(folder, row | {"id": row["case"]}))

    for samples in track(spread(list(pairs.values()), limit), f"{folder.name}, {method}"):
        examined: dict[bytes, Photo] = {}
        cases = []
        for case in samples:
            kind = case.choice("change", "none", "new", "resolved")
            prior, current = (_examine_once(case, visit, method, examined) for visit in ("prior", "current"))
            cases.append(KnownCase(case.id, prior, current, kind, truth[case.id], case.number("radius") or 0))
        yield cases


def measure_cases(folder: Path, method: Method, limit: int | None = None, track: Track = untracked) -> list[Result]:
    """For a folder that `read_cases` reads. Intervals resample whole pairs."""
    outcomes: list[list[_Outcome]] = []
    worst: list[tuple[int, Exhibit]] = []
    for cases in read_cases(folder, method, limit, track):
        outcomes.append([])
        for case in cases:
            comparison = try_compare([case.prior], [case.current])
            reported, candidates = map(
                case.marks, (comparison.changes, comparison.candidates) if comparison else ((), ())
            )
            outcomes[-1].append(_Outcome(case.kind == "none", comparison is None, reported, candidates))
            if errors := len(reported.false) + int(np.isinf(reported.found).sum()):
                shown = case.prior if case.kind == "resolved" else case.current
                picture = ringed(shown, (_places(_turned_over(comparison), shown), FALSE), (case.truth, MISSED))
                worst = sorted([*worst, (errors, Exhibit(case.name, picture))], key=lambda entry: -entry[0])[:_EXHIBITS]
    return _summarise(outcomes, tuple(exhibit for _, exhibit in worst)) if outcomes else []


def measure_repeats(samples: Sequence[Sample], method: Method, track: Track = untracked) -> list[Result]:
    """For eyes photographed several times on one day. Intervals resample whole eyes."""
    false: list[list[float]] = []
    alarmed: list[list[float]] = []
    refused: list[list[float]] = []
    for eye in track([eye for eye in eyes_of(samples) if len(eye) > 1], f"repeats, {method}"):
        photos = [examine(sample.image(), method) for sample in eye[:_MOST_SHOTS]]
        pairs = [try_compare([one], [other]) for one, other in combinations(photos, 2)]
        refused.append([comparison is None for comparison in pairs])
        false.append([len(_turned_over(comparison)) for comparison in pairs if comparison])
        splits = combinations(photos, 2) if len(photos) >= 4 else ()
        visits = (try_compare(two, [photo for photo in photos if photo not in two]) for two in splits)
        # Resolved lesions are the new ones of the same visits swapped.
        alarmed.append([each.count(kind) >= _RISKY_COUNT for each in visits if each for kind in ("new", "resolved")])
    measures = {
        "False changes per repeated pair": false,
        "Repeated pairs refused": refused,
        "Unchanged eyes shown two or more new lesions, several photographs a visit": alarmed,
    }
    return [Result(name, _pooled_mean(eyes)) for name, eyes in measures.items() if any(eyes)]


def _pooled_mean(eyes: list[list[float]]) -> Estimate:
    return bootstrap([eye for eye in eyes if eye], lambda drawn: float(np.mean(np.concatenate(drawn))))


def _examine_once(case: Sample, column: str, method: Method, examined: dict[bytes, Photo]) -> Photo:
    image = Sample(case.folder, case.row | {"image": case.row[column]}).image()
    if (key := hashlib.sha256(image.tobytes()).digest()) not in examined:
        examined[key] = examine(image, method)
    return examined[key]


def try_compare(priors: Sequence[Photo], currents: Sequence[Photo]) -> Comparison | None:
    try:
        return compare(priors, currents)
    except NoMatch:
        return None


def _turned_over(comparison: Comparison | None) -> list[Change]:
    return [change for change in comparison.changes if change.kind != "persistent"] if comparison else []


def _places(changes: Sequence[Change], photo: Photo) -> list[tuple[float, float]]:
    places = [change if change.photo is photo else change.counterpart for change in changes]
    return [(place.x, place.y) for place in places]


def _summarise(pairs: list[list[_Outcome]], worst: tuple[Exhibit, ...]) -> list[Result]:
    def over_pairs(statistic: Callable[[list[_Outcome]], float]) -> Estimate:
        return bootstrap(pairs, lambda drawn: statistic([case for pair in drawn for case in pair]))

    cases = [case for pair in pairs for case in pair]
    rates, sensitivity = froc.curve([case.candidates for case in cases])
    curve = Curve("froc", rates / _unchanged_share(cases), sensitivity)
    results = [
        Result("Changes found", over_pairs(_found), worst=worst),
        Result("False changes per unchanged pair", over_pairs(_false_rate)),
        Result("Changes found at 1 false per pair", over_pairs(_found_at_one), curve),
        Result("Cases refused", proportion([case.is_refused for case in cases])),
    ]
    return [result for result in results if not np.isnan(result.estimate.value)]


def _mean(values: Floats | list[int]) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def _unchanged_share(cases: list[_Outcome]) -> float:
    return _mean([case.is_unchanged for case in cases]) or np.nan


def _found(cases: list[_Outcome]) -> float:
    return _mean(np.isfinite(np.concatenate([case.reported.found for case in cases])))


def _false_rate(cases: list[_Outcome]) -> float:
    return _mean([len(case.reported.false) for case in cases if case.is_unchanged])


def _found_at_one(cases: list[_Outcome]) -> float:
    if np.isnan(_found(cases) + _unchanged_share(cases)):
        return np.nan
    return froc.sensitivity_at([case.candidates for case in cases], [_unchanged_share(cases) + 1e-9])
