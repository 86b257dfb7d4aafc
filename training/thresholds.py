"""Choose the default method's thresholds on the training split, and print them.

Copy the result into `LEAST_SCORES` (analysis/lesions/listing.py), `READABLE`
(analysis/quality/gradability.py) and `LEAST_TEXTURE` (analysis/quality/smears.py).
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from analysis import examine
from analysis.findings import LESION_KINDS, LesionKind, Photo
from analysis.imaging.field import find_frame
from analysis.lesions.listing import HEALTHY_TO_DISEASED
from analysis.quality.gradability import judge_quality
from analysis.quality.smears import without_smears
from analysis.quality.verdicts import ask_quality_network
from evaluation.dataset import Sample, read_samples, spread
from evaluation.lesions import HIT_RADIUS, MASK_COLUMNS
from evaluation.measure import Case
from evaluation.quality import is_good, is_unreadable
from training.healthy import HEALTHY, healthy_samples
from training.photographs import read_part

FALSE_PER_PHOTOGRAPH: dict[LesionKind, float] = {
    "microaneurysm": 0.15,
    "haemorrhage": 0.15,
    "hard_exudate": 0.3,
    "cotton_wool_spot": 0.1,
}
"""What each kind may cost on an eye that is healthy and looks it, averaged over cameras."""
GOOD_REFUSED = 0.025  # under the aim of 4%, since the network was fitted to most of these
MACULAE_LOST = 0.01
_SURE_EXUDATE = 0.8
"""One exudate near the fovea refers a patient. On idrid_grading, fainter ones add only false oedema risk."""
_MOST_PER_SET = 30
_SCORES = np.arange(0.4, 1, 0.01)
_MIXED = "deepdrid", "odir", "idrid_grading"  # as photographs come in a clinic
_OUTLINED = "idrid_lesions", "eophtha_ma"


def lenient_score(kind: LesionKind, outlined: Sequence[Case]) -> float:
    """The score with the best F1 over the lesions of diseased eyes."""
    scores, hits, lesions = [], [], 0
    for case in outlined:
        if (truth := case.truth(MASK_COLUMNS[kind])) is not None:
            reach = 2 * round(HIT_RADIUS * case.photo.frame.diameter / 2) + 1
            near = cv2.dilate(truth.view(np.uint8), np.ones((reach, reach), np.uint8))
            lesions += cv2.connectedComponents(near)[0] - 1
            found = [candidate for candidate in case.photo.candidates if candidate.kind == kind]
            scores += [candidate.score for candidate in found]
            hits += [near[round(candidate.y), round(candidate.x)] for candidate in found]
    kept = np.array(scores) >= _SCORES[:, None]
    return float(_SCORES[np.argmax(kept @ np.array(hits, float) / (kept.sum(axis=1) + lesions))])


def strict_score(kind: LesionKind, lenient: float, cameras: Sequence[Sequence[Photo]]) -> float:
    """The least score that keeps healthy eyes within their allowance."""

    def rate(strict: float) -> float:
        def false_lesions(photo: Photo) -> int:
            return sum(candidate.kind == kind and candidate.score >= strict for candidate in photo.candidates)

        return float(np.mean([np.mean(list(map(false_lesions, photos))) for photos in cameras if photos]))

    return float(next((each for each in _SCORES if each >= lenient and rate(each) <= FALSE_PER_PHOTOGRAPH[kind]), 0.99))


def lesion_thresholds(data: Path, sets: Sequence[str]) -> Iterator[tuple[LesionKind, float, float]]:
    samples = [sample for name in _OUTLINED for sample in read_part(data / name, "validation")]
    outlined = [Case(sample, examine(sample.image())) for sample in samples]
    cameras = [[examine(each.image()) for each in spread(_without_drusen(data, name), _MOST_PER_SET)] for name in sets]
    cameras = [[photo for photo in photos if _looks_healthy(photo)] for photos in cameras]
    for kind in LESION_KINDS:
        lenient = max(lenient_score(kind, outlined), _SURE_EXUDATE if kind == "hard_exudate" else 0)
        yield kind, strict_score(kind, lenient, cameras), lenient


def _looks_healthy(photo: Photo) -> bool:
    return photo.gradable and photo.scores["any_dr"] <= HEALTHY_TO_DISEASED[0]


def _without_drusen(data: Path, name: str) -> list[Sample]:
    return [sample for sample in healthy_samples(data, name, "validation") if sample.row.get("drusen") != "1"]


def readable_threshold(data: Path) -> tuple[float, float]:
    """The strictest threshold that refuses few good photographs, and the share of unreadable ones it refuses."""

    def readable(sample: Sample) -> float:
        frame = find_frame(image := sample.image())
        opinion = ask_quality_network(frame.crop(image), frame)
        otherwise = judge_quality(replace(opinion, verdicts=opinion.verdicts._replace(readable=1)), frame, "macula")
        return opinion.verdicts.readable * otherwise.gradable

    samples = read_samples(data / "deepdrid", "train")  # the validation part has too few unreadable ones
    threshold = float(np.quantile([readable(sample) for sample in samples if is_good(sample)], GOOD_REFUSED))
    return threshold, float(np.mean([readable(sample) < threshold for sample in samples if is_unreadable(sample)]))


def texture_threshold(data: Path) -> tuple[float, int]:
    """The strictest threshold that costs few photographs a macula that the network sees, and how many were tried."""
    steps, lost = np.arange(0.05, 0.6, 0.05), []
    for sample in (each for name in _MIXED for each in spread(read_samples(data / name, "train"), 100)):
        photo = examine(sample.image())
        judged = judge_quality(ask_quality_network(photo.pixels, photo.frame), photo.frame, "macula")
        if photo.gradable and replace(photo, quality=judged).macula_seen:
            qualities = (without_smears(judged, photo.pixels, photo.frame, least) for least in steps)
            lost.append([not replace(photo, quality=quality).macula_seen for quality in qualities])
    return float(steps[np.mean(lost, axis=0) <= MACULAE_LOST].max()), len(lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=list(HEALTHY), choices=list(HEALTHY), help="healthy eyes")
    arguments = parser.parse_args()
    for kind, strict, lenient in lesion_thresholds(arguments.data, arguments.sets):
        print(f"{kind}: ({strict:.2f}, {lenient:.2f})")
    print("READABLE = {:.2f}, refusing {:.0%} of unreadable photographs".format(*readable_threshold(arguments.data)))
    print("LEAST_TEXTURE = {:.2f}, from {} photographs".format(*texture_threshold(arguments.data)))


if __name__ == "__main__":
    main()
