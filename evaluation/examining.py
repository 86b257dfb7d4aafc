"""A set's photographs, examined in order as a service would meet them."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from analysis import Cameras, Image, Method, Photo, examine
from evaluation.dataset import Sample
from evaluation.measure import Case
from evaluation.results import Track, untracked

_THREADS = min(os.cpu_count() or 1, 8)


def patient_of(sample: Sample) -> str:
    return sample.row.get("patient") or sample.id


def by_patient(samples: Iterable[Sample]) -> list[list[Sample]]:
    patients = defaultdict(list)
    for sample in samples:
        patients[patient_of(sample)].append(sample)
    return list(patients.values())


def examined(
    samples: Sequence[Sample],
    method: Method,
    track: Track = untracked,
    picture: Callable[[Sample], Image] = Sample.image,
) -> Iterator[Case]:
    """Each patient's together, less their camera's dirt. A few at a time, so that they never pile up."""

    def look(sample: Sample) -> Photo:
        return examine(picture(sample), method)

    ordered, cameras = list(chain.from_iterable(by_patient(samples))), Cameras()
    with ThreadPoolExecutor(_THREADS) as pool:
        photos = pool.map(look, ordered, buffersize=_THREADS)
        for sample in track(ordered, f"{ordered[0].folder.name}, {method}") if ordered else ():
            yield Case(sample, cameras.cleaned(next(photos), sample.row.get("camera"), patient_of(sample)))
