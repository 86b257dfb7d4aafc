"""Measures of registration, mosaics and the identity guard."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np

from analysis import Floats, Method, Montage, Mosaic, Relief, Transform, examine, find_link, survey
from evaluation.dataset import Sample, read_samples, read_table, spread
from evaluation.examining import patient_of
from evaluation.intervals import proportion
from evaluation.measure import mean
from evaluation.results import Exhibit, Result, Track, untracked

_TOLERANCES = np.arange(1, 26)  # full-size pixels
_MOST_STRANGERS = 1500  # pairs from one set
_MOST_SURVEYED = 80  # photographs


def eyes_of(samples: Iterable[Sample]) -> list[list[Sample]]:
    """The photographs of each eye, by the `patient` and `eye` columns."""
    eyes = defaultdict(list)
    for sample in samples:
        eyes[patient_of(sample), sample.row.get("eye")].append(sample)
    return list(eyes.values())


def control_points(folder: Path) -> dict[str, Floats]:
    """For each pair, N×4: x and y in the fixed photograph and then in the moving one."""
    columns = "x_fixed", "y_fixed", "x_moving", "y_moving"
    points = defaultdict(list)
    for row in read_table(folder / "points.csv", "pair", *columns):
        points[row["pair"]].append([float(row[column]) for column in columns])
    return {pair: np.array(rows) for pair, rows in points.items()}


def area_under(error: float) -> float:
    """One pair's part in FIRE's measure: the share of the tolerances that it meets."""
    return float(np.mean(error < _TOLERANCES))


def measure_pairs(folder: Path, limit: int | None = None, track: Track = untracked) -> list[Result]:
    """Registration against control points, for a set with pairs.csv and points.csv."""
    samples, points = {sample.id: sample for sample in read_samples(folder)}, control_points(folder)
    surveyed = lru_cache(_MOST_SURVEYED)(lambda name: survey(samples[name].image()))
    errors = []
    for pair in track(spread(read_table(folder / "pairs.csv", "pair", "fixed", "moving"), limit), folder.name):
        if pair["pair"] not in points or not {pair["fixed"], pair["moving"]} <= samples.keys():
            raise ValueError(f"{folder}: pair {pair['pair']} lacks its control points or one of its photographs")
        (fixed, fixed_landmarks), (moving, moving_landmarks) = surveyed(pair["fixed"]), surveyed(pair["moving"])
        link, (truth, given) = find_link(moving_landmarks, fixed_landmarks), np.hsplit(points[pair["pair"]], 2)
        error = np.linalg.norm(Transform(fixed, moving, link)(given) - truth, axis=1).mean() if link else np.inf
        errors.append(error / (samples[pair["fixed"]].number("scale") or 1))
    if not errors:
        return []
    return [
        Result("Registration AUC", mean(list(map(area_under, errors)))),
        Result("Pairs refused", proportion(np.isinf(errors).tolist())),
    ]


def measure_mosaics(samples: Sequence[Sample], method: Method, track: Track = untracked) -> list[Result]:
    """The share of fields that join their eye's mosaic, for a set with several fields of each eye."""
    placed: list[bool] = []
    worst: list[Exhibit] = []
    for eye in track([eye for eye in eyes_of(samples) if len(eye) > 1], f"mosaics, {method}"):
        photos = [examine(sample.image(), method) for sample in eye]
        mosaic = Mosaic(photos)
        groups = [mosaic.placement(photo).group for photo in photos]
        largest = max(groups, key=groups.count)
        joined = [photo for photo, group in zip(photos, groups, strict=True) if group == largest]
        placed += [len(joined) > 1 and photo in joined for photo in photos]
        if len(worst) < 4 and (not worst or len(joined) < len(photos)):
            caption = f"{eye[0].id}: {len(joined)} of {len(photos)} fields"
            worst.append(Exhibit(caption, Montage(mosaic, joined).draw(joined)))
    return [Result("Fields placed in their mosaic", proportion(placed), worst=tuple(worst))] if placed else []


def measure_strangers(samples: Sequence[Sample], track: Track = untracked) -> list[Result]:
    """How often different eyes pass for one, for a set that names each photograph's patient."""
    chosen = [(eye, sample) for eye, shots in enumerate(eyes_of(samples)) for sample in shots][:_MOST_SURVEYED]
    surveyed = [(eye, sample.row.get("patient"), survey(sample.image())[1]) for eye, sample in chosen]
    pairs = [(one, other) for one, other in combinations(surveyed, 2) if one[0] != other[0]]
    fellows = [(one, other) for one, other in pairs if one[1] == other[1]][:_MOST_STRANGERS]
    strangers = spread([(one, other) for one, other in pairs if one[1] != other[1]], _MOST_STRANGERS - len(fellows))
    relief_of = lru_cache(_MOST_SURVEYED)(Relief.of)
    taken = [
        find_link(one[2], other[2], relief_of=relief_of) is not None
        for one, other in track(fellows + strangers, "different eyes")
    ]
    outcomes = {"Different eyes taken as one": taken, "Fellow eyes taken as one": taken[: len(fellows)]}
    return [Result(name, proportion(each)) for name, each in outcomes.items() if each]
