"""Choose the scores from which lesions are listed, and the thresholds of quality, on the validation parts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from analysis import examine
from analysis.findings import LESION_KINDS, RED_LESIONS, LesionKind, Photo
from analysis.manifest import chosen
from analysis.quality.gradability import judge_quality
from analysis.quality.smears import without_smears
from analysis.quality.verdicts import ask_quality_network
from evaluation.dataset import Sample, spread
from evaluation.lesions import HIT_RADIUS, MASK_COLUMNS
from evaluation.measure import Case
from evaluation.quality import is_good
from training.course import GRADES_EVERY, Course, course_parser, plan_course

_GOOD_REFUSED = 0.03  # under the aim of 4%, since every refusal costs a healthy patient a retake
_MACULAE_LOST = 0.01
_MOST_GOOD = 150  # photographs from one set
_SCORES = np.arange(0.4, 0.96, 0.01)
_TEXTURES = np.arange(0.05, 0.6, 0.05)


def listing_scores(course: Course) -> Iterator[tuple[str, float]]:
    samples = [sample for name in course.shares("grafts") for sample in course.samples(name, part="validation")]
    cases = [Case(sample, examine(sample.image())) for sample in samples]
    for kind in LESION_KINDS:
        if outlined := [case for case in cases if MASK_COLUMNS[kind] in case.sample.row]:
            yield kind, _best_score(kind, outlined)


def _best_score(kind: LesionKind, outlined: Sequence[Case]) -> float:
    """The score with the best F0.5 in diseased eyes, which favours precision: what is not listed stays a candidate."""
    scores, hits, lesions = [], [], 0
    for case in outlined:
        reach = 2 * round(HIT_RADIUS * case.photo.frame.diameter / 2) + 1
        near = {
            each: cv2.dilate(truth.view(np.uint8), np.ones((reach, reach), np.uint8))
            for each in (RED_LESIONS if kind in RED_LESIONS else [kind])  # graders name a small red lesion either way
            if (truth := case.truth(MASK_COLUMNS[each])) is not None
        }
        lesions += cv2.connectedComponents(near[kind])[0] - 1
        found = [candidate for candidate in case.photo.candidates if candidate.kind == kind]
        scores += [candidate.score for candidate in found]
        hits += [any(mask[round(each.y), round(each.x)] for mask in near.values()) for each in found]
    kept = np.array(scores) >= _SCORES[:, None]
    return float(_SCORES[np.argmax(kept @ np.array(hits, float) / (4 * kept.sum(axis=1) + lesions + 1))])


def quality_thresholds(course: Course) -> Iterator[tuple[str, float]]:
    """The strictest that refuse few good photographs, and cost few of them a macula that the network sees."""
    readable, lost = [], []
    for sample in (each for name in course.shares("quality") for each in _good(course, name)):
        if not (photo := examine(sample.image())).evidence:
            continue
        opinion = ask_quality_network(photo.pixels, photo.frame)
        readable.append(opinion.verdicts.readable)
        if (photo := replace(photo, quality=judge_quality(opinion, photo.frame, "macula"))).macula_seen:
            lost.append([_loses_its_macula(photo, least) for least in _TEXTURES])
    if lost:
        yield "readable", float(np.quantile(readable, _GOOD_REFUSED))
        yield "least_texture", float(_TEXTURES[np.mean(lost, axis=0) <= _MACULAE_LOST].max(initial=0))


def _good(course: Course, name: str) -> list[Sample]:
    samples = replace(course, most=None).samples(name, GRADES_EVERY, "validation")
    return spread([sample for sample in samples if is_good(sample)], course.most or _MOST_GOOD)


def _loses_its_macula(photo: Photo, least: float) -> bool:
    return not replace(photo, quality=without_smears(photo.quality, photo.pixels, photo.frame, least)).macula_seen


def main() -> None:
    course, _ = plan_course("thresholds", course_parser(__doc__), "grafts", "quality")
    thresholds = chosen(course.name) | dict(listing_scores(course)) | dict(quality_thresholds(course))
    print(thresholds)
    course.record(course.out, thresholds)


if __name__ == "__main__":
    main()
