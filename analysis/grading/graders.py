"""Calibrated risks from a photograph's lesions, its disc, its sharpness and the signs network."""

from dataclasses import replace

import cv2
import numpy as np

from analysis.arrays import Floats, Image
from analysis.findings import LESION_KINDS, RED_LESIONS, Disc, Lesion, Photo
from analysis.grading.signs import Signs
from analysis.imaging.field import Frame
from analysis.inference import run_model
from analysis.lesions.listing import LIKELY, listed
from analysis.risks import Risks

_USUAL_RATIO = 0.45
_AREA_UNIT = 100  # working pixels
_USUAL_SHARPNESS = 0.3


def picture_evidence(pixels: Image, frame: Frame, disc: Disc | None, signs: Signs) -> dict[str, float]:
    """The graders' inputs that do not come from lesions."""
    ratio = disc.vertical_cdr if disc else None
    return {f"sign_{name}": logit for name, logit in signs._asdict().items()} | {
        "disc_seen": float(ratio is not None),
        "vertical_cdr": 0 if ratio is None else ratio - _USUAL_RATIO,
        "sharpness": _sharpness(pixels, frame),
    }


def _sharpness(pixels: Image, frame: Frame) -> float:
    """Fine detail against coarse, as a logarithm. It falls with blur, and with a small or enlarged photograph."""
    middle = np.s_[len(pixels) // 4 : -len(pixels) // 4]
    green, field = pixels[middle, middle, 1].astype(np.float32), frame.field_mask(margin=0.03)[middle, middle]
    blurred = [cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2, 6.4)]
    fine, coarse = (np.abs(blurred[band] - blurred[band + 1])[field].sum() + 1 for band in (0, 2))
    return float(np.clip(np.log(fine / coarse / _USUAL_SHARPNESS), -1, 1))


def gather_evidence(photo: Photo) -> dict[str, float]:
    """All the graders' inputs, in order."""
    likely = [candidate for candidate in photo.candidates if candidate.score >= LIKELY]
    groups: dict[str, list[Lesion]] = {kind: [each for each in likely if each.kind == kind] for kind in LESION_KINDS}
    groups["red"] = [each for each in likely if each.kind in RED_LESIONS]
    groups["macular"] = [each for each in likely if each.is_macular_exudate]
    evidence = dict(photo.evidence)
    for name, lesions in groups.items():
        scores, areas = np.reshape([(each.score, each.area) for each in lesions], (-1, 2)).T
        belief = scores**4  # many doubtful spots should not add up to a sure one
        evidence[f"{name}_count"] = np.log1p(belief.sum())
        evidence[f"{name}_area"] = np.log1p(belief @ areas * photo.frame.scale**2 / _AREA_UNIT)
        evidence[f"{name}_best"] = belief.max(initial=0)
    # A sharp camera shows more of the same disease.
    evidence["red_by_sharpness"] = evidence["red_count"] * evidence["sharpness"]
    return evidence


def weighed(photo: Photo) -> Photo:
    """With the risks that its evidence gives, and the lesions that go with them."""
    (chances,) = run_model("graders", np.array([list(gather_evidence(photo).values())], np.float32))
    risks = Risks(*in_order(chances)[0].tolist())
    return listed([replace(photo, risks=risks)], risks)[0]


def in_order(risks: Floats) -> Floats:
    """N×8 risks in which nothing is likelier than what it implies.

    The risk of severe disease is overstated by design, so it gives way. Any other raises those that it implies.
    """
    mild, referable, severe, proliferative, *others, macular = risks.T
    referable = np.max([referable, proliferative, macular], axis=0)
    severe = np.clip(severe, proliferative, referable)
    return np.column_stack([np.maximum(mild, referable), referable, severe, proliferative, *others, macular])
