"""Assessing photographs with no service around them, and with findings that a test dictates."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from unittest.mock import patch

import cv2
import numpy as np
from pydicom.uid import OphthalmicPhotography8BitImageStorage

from analysis.change.findings import Change, Comparison, Place, Shift
from analysis.findings import MASK_KINDS, Disc, Lesion, Photo, Quality, Rim
from analysis.imaging.field import WORKING_SIZE, find_frame
from analysis.imaging.landmarks import find_landmarks
from analysis.lesions.position import position_lesion
from analysis.risks import Risks
from assessment.assessing import assess
from assessment.corrections import apply_reading, sign
from assessment.grading import least_grade
from assessment.reading import Reading, Signature
from assessment.study import Source
from assessment.thresholds import DEFAULT_THRESHOLDS
from assessment.uids import new_uid
from assessment.visit import EarlierVisit, Visit, photo_finder
from tests.support import visits

SIGNATURE = Signature("Test Reader", datetime(2025, 3, 11, 14, 5, tzinfo=UTC), "Test Clinic")
FOVEA = 700.0, 700.0


@cache
def _unexamined(eye, seed):
    rgb = visits.pixels(eye, seed=seed)
    frame = find_frame(rgb)
    pixels = frame.crop(rgb)
    return Photo(
        "default", "test", frame, pixels, Quality(True, 0.9, (), frame.field_mask(160)), find_landmarks(pixels, frame)
    )


def risks(grade=0, **others):
    steps = [float(grade >= step) for step in (1, 2, 3, 4)]
    return replace(
        Risks(*steps, amd=0.0, glaucoma=DEFAULT_THRESHOLDS.glaucoma_with_cup, other_abnormality=0.0), **others
    )


def photo(eye="L", kinds=(), grade=None, cdr=0.44, seed=1, places=None, **changes):
    """A simulated photograph with a lesion of each of `kinds`: in rows from (400, 400), unless `places` says where.

    Its grade is the least that they define, unless `grade` says otherwise.
    """
    blank = _unexamined(eye, seed)
    disc = Disc(220.0 if eye == "L" else 1190.0, 650.0, 180.0, cdr, 0.4, 0.18, Rim(0.3, 0.28, 0.26, 0.2))
    masks = {kind: np.zeros((WORKING_SIZE, WORKING_SIZE), np.uint8) for kind in MASK_KINDS}

    def paint(kind, x, y, radius):
        cv2.circle(masks[kind], blank.frame.to_working((x, y)).round().astype(int).tolist(), radius, 255, cv2.FILLED)

    paint("disc", disc.x, disc.y, 90)
    paint("cup", disc.x, disc.y, round(90 * cdr))
    lesions = []
    for index, kind in enumerate(kinds):
        x, y = places[index] if places else (400.0 + 30 * (index % 20), 400.0 + 30 * (index // 20))
        outline = ((x - 3, y - 3), (x + 3, y - 3), (x + 3, y + 3), (x - 3, y + 3))
        lesions.append(position_lesion(Lesion(kind, x, y, 0.97, 36.0, outline), FOVEA, disc, eye, blank.frame))
        paint(kind, x, y, 3)
    findings = {
        "eye": eye,
        "eye_is_clear": True,
        "field_centre": "macula",
        "disc": disc,
        "fovea": FOVEA,
        "lesions": tuple(lesions),
        "candidates": tuple(lesions),
        "working_masks": masks,
        "risks": risks(least_grade(lesions) if grade is None else grade),
    }
    return replace(blank, **findings | changes)


def ungradable(gradable):
    return replace(gradable, quality=replace(gradable.quality, gradable=False, defects=("blur",)))


def assessed(
    *labelled,
    date="2025-03-10",
    earlier=(),
    sop_class=OphthalmicPhotography8BitImageStorage,
    set_aside=(),
    thresholds=DEFAULT_THRESHOLDS,
    if_none="no_prior_held",
    **header,
):
    """The visit of (header's eye, photo) pairs, ready to serve as a prior too."""
    study = visits.study(date.replace("-", ""), taken_at=datetime.fromisoformat(date), **header)
    series = new_uid()
    photos = {
        Source(new_uid(), str(sop_class), series, study.uid, eye, None, 1, number): examined
        for number, (eye, examined) in enumerate(labelled, 1)
    }
    visit = Visit(study, labelled[0][1].version if labelled else "test", photos, set_aside)
    return EarlierVisit(assess(visit, earlier, thresholds, if_none), photo_finder(photos.__getitem__, earlier))


def followed(prior, now, *others, new=(), persistent=(), resolved=(), unsettled=(), **options):
    """A visit whose left eye, `now`, changed as dictated. Lesions are given by their index in their photograph."""
    before = prior.photo_of(prior.assessment.eyes[1].photographs[0].source)

    def compare(priors, currents, links):
        def change(kind, lesion, here, there):
            counterpart = Place(there, lesion.x + 1, lesion.y)
            return Change(kind, lesion.kind, 0.8, here, lesion.x, lesion.y, lesion.outline, counterpart)

        changes = (
            *(change("new", now.lesions[index], currents[0], priors[0]) for index in new),
            *(change("persistent", now.lesions[index], currents[0], priors[0]) for index in persistent),
            *(change("resolved", before.lesions[index], priors[0], currents[0]) for index in resolved),
        )
        places = tuple(Place(priors[0], before.lesions[index].x, before.lesions[index].y) for index in unsettled)
        return Comparison(changes, (), places, 0.87, (), Shift(0.1, 0.3, 0.05), Shift(0.4, 0.44, 0.1))

    with patch("assessment.comparing.compare", compare):
        return assessed(*others, ("L", now), earlier=[prior], **options)


def signed(visit, signature=SIGNATURE, **reading):
    return replace(visit, assessment=sign(apply_reading(visit.assessment, Reading(**reading)), signature))
