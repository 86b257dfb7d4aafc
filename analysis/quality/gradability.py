"""From the quality network's opinion to a decision, with what the photographer should put right."""

import cv2
import numpy as np

from analysis.findings import Defect, FieldCentre, Quality
from analysis.imaging.field import Frame
from analysis.imaging.relief import RIM
from analysis.manifest import chosen
from analysis.quality.verdicts import Opinion

READABLE = chosen("thresholds")["readable"]
"""The least `readable` verdict of a gradable photograph."""
_FUNDUS = 0.5
_MURKY_FUNDUS = 0.2  # blur hides what marks a fundus, and the photographer needs to hear of the blur
_VISIBLE = 0.5
_VISIBLE_SIZE = 160
_LEAST_LIT = 0.45  # of the field's circle; less means that the beam missed the pupil
_LEAST_VISIBLE = 0.2  # of the field's circle
_FLAWLESS = 0.8  # of the lit field seen well, from which no fault is worth naming


def refused(defect: Defect) -> Quality:
    return Quality(False, 0.0, (defect,), np.zeros((_VISIBLE_SIZE, _VISIBLE_SIZE), bool))


def judge_quality(opinion: Opinion, frame: Frame, field_centre: FieldCentre) -> Quality:
    verdicts = opinion.verdicts
    if verdicts.fundus < (_FUNDUS if verdicts.readable >= READABLE else _MURKY_FUNDUS):
        return refused("not_fundus")
    field = frame.field_mask(_VISIBLE_SIZE, RIM)
    visible = (cv2.resize(opinion.visibility, field.shape) >= _VISIBLE) & field
    lit_share, visible_share = field.mean() / (np.pi / 4), visible.mean() / (np.pi / 4)
    is_readable = verdicts.readable >= READABLE and visible_share >= _LEAST_VISIBLE

    defects: list[Defect] = []
    if not is_readable or visible_share < _FLAWLESS * lit_share:
        faults: dict[Defect, float] = {"blur": verdicts.blur, "dark": verdicts.dark, "glare": verdicts.glare}
        worst, *others = sorted(faults, key=faults.__getitem__, reverse=True)
        defects += [worst, *(fault for fault in others if faults[fault] > 0.3)]
    if lit_share < _LEAST_LIT:
        defects.insert(0, "off_centre")
    elif is_readable and field_centre == "other":  # still gradable: many protocols take outer fields on purpose
        defects.append("off_centre")
    score = (verdicts.good + verdicts.readable * verdicts.good) / 2
    return Quality(bool(is_readable and lit_share >= _LEAST_LIT), score, tuple(defects), visible)
