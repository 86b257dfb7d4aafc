"""Calibrated risks from a photograph's lesions, its disc and the signs network."""

from collections.abc import Sequence

import numpy as np

from analysis.arrays import Floats
from analysis.findings import LESION_KINDS, Disc, Lesion
from analysis.grading.signs import Signs
from analysis.imaging.field import Frame
from analysis.inference import run_model
from analysis.risks import Risks

_LIKELY = 0.35  # score; fainter candidates are too many on a noisy camera to be evidence
_USUAL_RATIO = 0.45
_AREA_UNIT = 100  # working pixels


def gather_evidence(candidates: Sequence[Lesion], disc: Disc | None, signs: Signs, frame: Frame) -> dict[str, float]:
    """The graders' inputs, in order."""
    evidence = {f"sign_{name}": logit for name, logit in signs._asdict().items()}
    for kind in LESION_KINDS:
        found = [(each.score, each.area) for each in candidates if each.kind == kind and each.score >= _LIKELY]
        scores, areas = np.reshape(found, (-1, 2)).T
        belief = scores**4  # many doubtful spots should not add up to a sure one
        evidence[f"{kind}_count"] = np.log1p(belief.sum())
        evidence[f"{kind}_area"] = np.log1p(belief @ areas * frame.scale**2 / _AREA_UNIT)
        evidence[f"{kind}_best"] = belief.max(initial=0)
    is_whole = disc is not None and disc.vertical_cdr is not None
    evidence["disc_seen"] = float(is_whole)
    evidence["vertical_cdr"] = (disc.vertical_cdr or 0) - _USUAL_RATIO if disc and is_whole else 0
    return evidence


def weigh_evidence(evidence: dict[str, float]) -> Risks:
    (risks,) = run_model("graders", np.array([list(evidence.values())], np.float32))
    return Risks(*in_order(risks)[0].tolist())


def in_order(risks: Floats) -> Floats:
    """N×7 risks in which a worse grade is never likelier than a milder one."""
    return np.hstack([np.maximum.accumulate(risks[:, 3::-1], axis=1)[:, ::-1], risks[:, 4:]])
