"""Evaluate every labelled set in a folder, by whatever measures its labels allow."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from analysis import Method, examine
from evaluation.anatomy import ANATOMY_MEASURES
from evaluation.change import measure_cases, measure_repeats
from evaluation.dataset import Sample, read_samples, spread
from evaluation.grading import GRADING_MEASURES
from evaluation.lesions import LESION_MEASURES
from evaluation.measure import Case, Tally
from evaluation.publication import publish
from evaluation.quality import QUALITY_MEASURES
from evaluation.registration import eyes_of, measure_mosaics, measure_pairs, measure_strangers
from evaluation.results import Result, Track, untracked

_THREADS = min(os.cpu_count() or 1, 8)


def evaluate(
    data_dir: Path, out: Path, methods: Sequence[Method], limit: int | None = None, track: Track = untracked
) -> str:
    """Write tables, plots and a gallery under `out`, and return the table as Markdown.

    `data_dir` is one set or a folder of sets. `limit` caps the photographs, pairs or cases taken from each.
    """
    folders = [data_dir] if _is_set(data_dir) else sorted(filter(_is_set, data_dir.glob("*")))
    if not folders:
        raise ValueError(f"{data_dir} holds no index.csv or cases.csv, and neither does any folder in it")
    out.mkdir(parents=True, exist_ok=True)  # fail now, not after an hour's work
    results = {
        (folder.resolve().name, method): evaluate_set(folder, method, limit, track)
        for folder in folders
        for method in methods
    }
    if not any(results.values()):
        raise ValueError(f"{data_dir} lists no photograph in the test split")
    return publish(results, methods, out)


def evaluate_set(folder: Path, method: Method, limit: int | None = None, track: Track = untracked) -> list[Result]:
    if (folder / "cases.csv").is_file():
        return measure_cases(folder, method, limit, track)
    if (folder / "pairs.csv").is_file():
        return measure_pairs(folder, limit, track)
    samples = read_samples(folder, "test")
    results = measure_samples(spread(samples, limit), method, track)
    columns = samples[0].row.keys() if samples else set()
    whole_eyes = [sample for eye in eyes_of(samples) for sample in eye][:limit]
    if "shot" in columns:
        results += measure_repeats(whole_eyes, method, track)
    if "field" in columns:
        results += measure_mosaics(whole_eyes, method, track)
    if "patient" in columns and columns & {"shot", "field"}:
        results += measure_strangers(whole_eyes, track)
    return results


def measure_samples(samples: Sequence[Sample], method: Method, track: Track = untracked) -> list[Result]:
    tallies = [
        Tally(measure) for measure in (*LESION_MEASURES, *ANATOMY_MEASURES, *QUALITY_MEASURES, *GRADING_MEASURES)
    ]
    for case in _examined(samples, method, track):
        for tally in tallies:
            tally.add(case)
    return [result for tally in tallies if (result := tally.result())]


def _is_set(folder: Path) -> bool:
    return (folder / "index.csv").is_file() or (folder / "cases.csv").is_file()


def _examined(samples: Sequence[Sample], method: Method, track: Track) -> Iterator[Case]:
    """A few at a time, so that examined photographs never pile up."""
    batches = [samples[start : start + _THREADS] for start in range(0, len(samples), _THREADS)]
    with ThreadPoolExecutor(_THREADS) as pool:
        for batch in track(batches, f"{samples[0].folder.name}, {method}") if samples else ():
            yield from pool.map(lambda sample: Case(sample, examine(sample.image(), method)), batch)
