"""Fit the graders, and choose their thresholds.

They are logistic regressions, fitted on the patients that the signs network never saw. The grades' thresholds are
chosen on risks from graders that were fitted without that photograph's camera.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from analysis.arrays import Array, Floats, Mask
from analysis.examination import method_version
from analysis.grading.graders import gather_evidence, in_order
from analysis.risks import Risks
from evaluation.examining import examined
from training.course import GRADES_EVERY, Course, course_parser, plan_course
from training.diagnoses import GRADE_RISKS, diagnoses
from training.sets import SETS

RISKS = [field.name for field in fields(Risks)]
# With cameras left out, bright lesions and areas add nothing to the red lesions' count and surest haemorrhage.
_INPUTS = {
    "any_dr": "sign_(any|referable)_dr|red_count|red_best|sharpness",
    "referable_dr": "sign_(any|referable|severe)_dr|sign_laser|red_count|haemorrhage_best|sharpness",
    "severe_dr": "sign_(referable|severe|proliferative)_dr|sign_laser|red_count",
    "proliferative_dr": "sign_(severe|proliferative)_dr|sign_laser|haemorrhage_area",
    "amd": "sign_amd|hard_exudate_area|microaneurysm_count",
    "glaucoma": "sign_glaucoma|disc_seen|vertical_cdr",
    "other_abnormality": "sign_other",
    "macular_exudate": "sign_macular|^macular|red_count",
}
_PENALTY = 10
_STEP = 0.05  # the least between two grades' thresholds
_RARE = -6  # the logit of a risk that the sets give no examples of
_FALSE_ALARMS = {
    "glaucoma": 0.015,
    "glaucoma_with_cup": 0.04,
    "amd": 0.01,
    "other_abnormality": 0.03,
}
"""The share of healthy photographs that may reach each threshold. With retinopathy's, this is the whole budget."""
_AIMS = {
    "any_dr": (0.85, 0.85),
    "referable_dr": (0.92, 0.9),
    "severe_dr": (0.92, 0.85),
    "proliferative_dr": (0.7, 0.97),
    "macular_exudate": (0.9, 0.9),
}
"""Sensitivity and specificity."""
_CUTS = np.arange(0.1, 0.8, 0.01)


@dataclass(frozen=True)
class Table:
    """A row for each gradable photograph."""

    columns: list[str]
    evidence: Floats
    truth: Floats
    """N×risks; NaN where unknown."""
    cameras: Array
    trust: Floats

    def known(self, risk: str) -> Mask:
        return np.asarray(np.isfinite(self.truth[:, RISKS.index(risk)]))


def _examine_set(course: Course, name: str) -> dict[str, Array]:
    cases = examined(course.samples(name, GRADES_EVERY, "validation"), "default")
    rows = [(gather_evidence(case.photo), diagnoses(case.sample)) for case in cases if case.photo.gradable]
    return {
        "columns": np.array(list(rows[0][0]) if rows else [], str),
        "evidence": np.array([list(evidence.values()) for evidence, _ in rows]),
        "truth": np.array([[known.get(risk, np.nan) for risk in RISKS] for _, known in rows]),
    }


def tabulate(course: Course) -> Table:
    trust = course.shares("graders")
    sets = {name: course.cached(f"{name}-{method_version()}", partial(_examine_set, course, name)) for name in trust}
    sets = {name: arrays for name, arrays in sets.items() if len(arrays["truth"])}
    names = [name for name in sets for _ in sets[name]["truth"]]
    return Table(
        next(iter(sets.values()))["columns"].tolist(),
        np.vstack([each["evidence"] for each in sets.values()]),
        np.vstack([each["truth"] for each in sets.values()]),
        np.array([SETS[name].camera for name in names]),
        np.array([trust[name] for name in names]),
    )


def fit(table: Table, rows: Mask) -> tuple[Floats, Floats]:
    """Weights (inputs × risks) and biases."""
    weights, biases = np.zeros((len(table.columns), len(RISKS))), np.full(len(RISKS), _RARE, float)
    for index, risk in enumerate(RISKS):
        inputs = [number for number, name in enumerate(table.columns) if re.search(_INPUTS[risk], name)]
        known = rows & table.known(risk)
        evidence, truth = table.evidence[known][:, inputs], table.truth[known, index]
        if len(set(truth)) > 1:
            spread = evidence.std(axis=0) + 1e-3
            trust = table.trust[known] if risk in GRADE_RISKS else None
            # Severe disease is weighed as though it were common, so that its threshold can lie above the milder ones.
            model = LogisticRegression(
                alpha=_PENALTY, class_weight="balanced" if risk == "severe_dr" else None, max_iter=500
            ).fit(evidence / spread, truth, trust)
            weights[inputs, index], biases[index] = model.coef_[0] / spread, model.intercept_[0]
    return weights, biases


def left_out_risks(table: Table) -> Floats:
    """Where one camera alone labels a risk, that risk comes from the graders that saw every camera."""
    weights, biases = fit(table, np.full(len(table.truth), True))
    risks = expit(table.evidence @ weights + biases)
    for camera in set(table.cameras):
        own = table.cameras == camera
        weights, biases = fit(table, ~own)
        risks[own, :4] = expit(table.evidence[own] @ weights + biases)[:, :4]
    return in_order(risks)


def choose_thresholds(table: Table, risks: Floats) -> dict[str, float]:
    """Grades by their two aims, on the sets that graders graded, and other diseases by their false alarms."""

    def shortfall(risk: str, cut: float) -> float:
        rows = table.known(risk) & (table.trust == table.trust.max())
        truth, reached = table.truth[rows, RISKS.index(risk)] == 1, risks[rows, RISKS.index(risk)] >= cut
        rates = reached[truth].sum() / max(truth.sum(), 1), 1 - reached[~truth].sum() / max((~truth).sum(), 1)
        return float(max(np.subtract(_AIMS[risk], rates)))

    cuts = {risk: float(min(_CUTS, key=partial(shortfall, risk))) for risk in _AIMS}
    # In order, or equal risks would skip a grade.
    cuts["any_dr"] = min(cuts["any_dr"], cuts["referable_dr"] - _STEP)
    for milder, graver in pairwise(GRADE_RISKS[1:]):
        cuts[graver] = max(cuts[graver], cuts[milder] + _STEP)
    healthy = np.nansum(table.truth, axis=1) == 0
    for name, share in _FALSE_ALARMS.items():
        cuts[name] = np.quantile(risks[healthy, RISKS.index(name.removesuffix("_with_cup"))], 1 - share)
    return cuts


def figures(table: Table, risks: Floats, cuts: dict[str, float]) -> Iterator[str]:
    for camera in dict.fromkeys(table.cameras):
        for index, risk in enumerate(RISKS):
            rows = (table.cameras == camera) & table.known(risk)
            truth, given = table.truth[rows, index] == 1, risks[rows, index]
            if 0 < truth.sum() < len(truth):
                yield (
                    f"{camera} {risk}: AUC {roc_auc_score(truth, given):.3f}, "
                    f"sensitivity {np.mean(given[truth] >= cuts[risk]):.2f} of {truth.sum()}, "
                    f"specificity {np.mean(given[~truth] < cuts[risk]):.2f} of {(~truth).sum()}"
                )


def export(weights: Floats, biases: Floats, path: Path) -> None:
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        graders (float[N, {len(weights)}] evidence) => (float[N, {len(biases)}] risks) {{
            logits = Gemm(evidence, weights, biases)
            risks = Sigmoid(logits)
        }}"""
    )
    for name, values in ("weights", weights), ("biases", biases):
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    onnx.save(model, path)


def main() -> None:
    course, _ = plan_course("graders", course_parser(__doc__), "graders")
    table = tabulate(course)
    risks = left_out_risks(table)
    cuts = choose_thresholds(table, risks)
    print(*figures(table, risks, cuts), sep="\n")
    export(*fit(table, np.full(len(table.truth), True)), course.out)
    course.record(course.out, cuts)


if __name__ == "__main__":
    main()
