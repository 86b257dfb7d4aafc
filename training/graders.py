"""Fit the graders, and print their cross-validated figures and thresholds.

They are logistic regressions, fitted on the patients that the signs network never saw.
Copy the thresholds into `Thresholds` (analysis/risks.py).
"""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import msgspec
import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from analysis.anatomy.survey import find_anatomy
from analysis.arrays import Floats, Mask
from analysis.grading.graders import gather_evidence, in_order
from analysis.grading.signs import find_signs
from analysis.imaging.field import find_frame
from analysis.imaging.relief import RIM, field_relief
from analysis.inference import fingerprint
from analysis.lesions.network import find_lesions
from analysis.quality.gradability import judge_quality
from analysis.quality.verdicts import ask_quality_network
from analysis.risks import Risks
from evaluation.dataset import Sample
from evaluation.grading import quadratic_kappa
from training.diagnoses import GRADE_RISKS, diagnoses
from training.photographs import GRADERS_EVERY, read_part

SETS = "deepdrid", "idrid_grading", "odir", "drishti_gs", "hrf", "chase_db1", "ridb", "mfiddr"
RISKS = [field.name for field in fields(Risks)]
_LESIONS = "_count|_area|_best"
_INPUTS = {
    "any_dr": f"sign_(any|referable)_dr|{_LESIONS}",
    "referable_dr": f"sign_(any|referable|severe)_dr|{_LESIONS}",
    "severe_dr": f"sign_(referable|severe|proliferative)_dr|{_LESIONS}",
    "proliferative_dr": "sign_(severe|proliferative)_dr|haemorrhage",
    "amd": "sign_amd|hard_exudate_area|microaneurysm_count",
    "glaucoma": "sign_glaucoma|disc_seen|vertical_cdr",
    "other_abnormality": "sign_other",
}
_NOISY_GRADES = 0.3  # the weight of odir's grades, which were mapped from keywords
_GRADED_SETS = "deepdrid", "idrid_grading"
_FALSE_ALARMS = {"amd": 0.02, "glaucoma": 0.02, "other_abnormality": 0.06}
"""The share of healthy photographs that may reach each threshold."""
_AIMS = 0.9, 0.85  # sensitivity and specificity for referable retinopathy

Examined = tuple[dict[str, float], bool]
"""A photograph's evidence, and whether it is gradable."""


@dataclass(frozen=True)
class Table:
    samples: Sequence[Sample]
    columns: list[str]
    evidence: Floats
    truth: Floats
    """N×risks; NaN where unknown."""
    gradable: Mask

    @property
    def sets(self) -> Floats:
        return np.array([sample.folder.name for sample in self.samples])


def evidence_of(sample: Sample, cache: Path) -> Examined:
    path = cache / f"{sample.folder.name}-{sample.id}.json"
    if not path.exists():
        frame = find_frame(image := sample.image())
        pixels, field = frame.crop(image), frame.field_mask(margin=RIM)
        anatomy = find_anatomy(pixels, frame)
        found = find_lesions(field_relief(pixels, field), field, frame, anatomy)
        evidence = gather_evidence(found.candidates, anatomy.disc, find_signs(pixels, frame, anatomy.disc), frame)
        quality = judge_quality(ask_quality_network(pixels, frame), frame, anatomy.layout.field_centre)
        path.with_suffix(".part").write_text(json.dumps([evidence, quality.gradable]))
        path.with_suffix(".part").replace(path)
    return msgspec.json.decode(path.read_bytes(), type=Examined)


def tabulate(samples: Sequence[Sample], examined: Sequence[Examined]) -> Table:
    evidence, gradable = zip(*examined, strict=True)
    truth = [[diagnoses(sample).get(risk, np.nan) for risk in RISKS] for sample in samples]
    values = np.array([list(each.values()) for each in evidence])
    return Table(samples, list(evidence[0]), values, np.array(truth), np.array(gradable))


def fit(table: Table, rows: Floats) -> tuple[Floats, Floats]:
    """Weights (inputs × risks) and biases."""
    weights, biases = np.zeros((len(table.columns), len(RISKS))), np.zeros(len(RISKS))
    for index, risk in enumerate(RISKS):
        inputs = [number for number, name in enumerate(table.columns) if re.search(_INPUTS[risk], name)]
        known = rows[np.isfinite(table.truth[rows, index])]
        evidence = table.evidence[np.ix_(known, inputs)]
        spread = evidence.std(axis=0) + 1e-3
        trust = np.where((table.sets[known] == "odir") & (risk in GRADE_RISKS), _NOISY_GRADES, 1)
        model = LogisticRegression(C=0.2, max_iter=500).fit(evidence / spread, table.truth[known, index], trust)
        weights[inputs, index], biases[index] = model.coef_[0] / spread, model.intercept_[0]
    return weights, biases


def predict(evidence: Floats, weights: Floats, biases: Floats) -> Floats:
    return in_order(1 / (1 + np.exp(-evidence @ weights - biases)))


def cross_validate(table: Table) -> Floats:
    patients = [f"{sample.folder.name} {sample.row.get('patient', sample.id)}" for sample in table.samples]
    risks = np.zeros(table.truth.shape)
    for fitted, held in GroupKFold(8).split(table.evidence, groups=patients):
        risks[held] = predict(table.evidence[held], *fit(table, fitted))
    return risks


def choose_thresholds(table: Table, risks: Floats) -> dict[str, float]:
    """Referral by its two aims, the other grades by agreement, and other diseases by their false alarms."""
    graded = np.isin(table.sets, _GRADED_SETS)
    referable, risk = table.truth[graded, 1] == 1, np.where(table.gradable, risks[:, 1], 1)[graded]

    def margin(cut: float) -> float:
        rates = np.mean(risk[referable] >= cut), np.mean(risk[~referable] < cut)
        return float(min(np.subtract(rates, _AIMS)))

    graded &= table.gradable
    grades, steps = table.truth[graded, :4].sum(axis=1), risks[graded, :4]
    cuts = np.array([0.5, max(np.arange(0.1, 0.61, 0.01), key=margin), 0.5, 0.5])

    def agreement(step: int, cut: float) -> float:
        given = ((steps >= np.where(np.arange(4) == step, cut, cuts)) * np.arange(1, 5)).max(axis=1)
        return quadratic_kappa(list(zip(grades, given, strict=True)))

    for step in 2, 3, 0:
        cuts[step] = max(np.arange(0.3, 0.61, 0.05), key=lambda cut: agreement(step, cut))  # noqa: B023
    healthy = (np.nansum(table.truth, axis=1) == 0) & table.gradable
    others = {risk: np.quantile(risks[healthy, RISKS.index(risk)], 1 - share) for risk, share in _FALSE_ALARMS.items()}
    return {risk: round(float(cut), 2) for risk, cut in (dict(zip(GRADE_RISKS, cuts, strict=True)) | others).items()}


def figures(table: Table, risks: Floats) -> Iterator[str]:
    for name in dict.fromkeys(table.sets):
        for index, risk in enumerate(RISKS):
            rows = (table.sets == name) & np.isfinite(table.truth[:, index])
            truth, given = table.truth[rows, index], risks[rows, index]
            if 0 < truth.sum() < len(truth):
                yield (
                    f"{name} {risk}: AUC {roc_auc_score(truth, given):.3f}, mean risk {given.mean():.2f} "
                    f"against {truth.mean():.2f} true, n = {len(truth)}"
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS, help="the sets to learn from")
    parser.add_argument("--no-signs", action="store_true", help="leave out the signs network, which saw every set")
    parser.add_argument("--run", type=Path, default=Path("runs/graders"), help="evidence is kept here, to resume")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "analysis/models/graders.onnx")
    arguments = parser.parse_args()
    cache = arguments.run / fingerprint("quality", "layout", "disc", "lesions", "signs")
    cache.mkdir(parents=True, exist_ok=True)
    samples = [
        each for name in arguments.sets for each in read_part(arguments.data / name, "validation", GRADERS_EVERY)
    ]
    table = tabulate(samples, [evidence_of(sample, cache) for sample in samples])
    if arguments.no_signs:
        table.evidence[:, [name.startswith("sign_") for name in table.columns]] = 0
    risks = cross_validate(table)
    print(*figures(table, risks), choose_thresholds(table, risks), sep="\n")
    export(*fit(table, np.arange(len(samples))), arguments.out)


if __name__ == "__main__":
    main()
