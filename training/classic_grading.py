"""Train the classic method's classifiers of stage, disease and glaucoma, comparing the kinds that the papers did."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from analysis.arrays import Floats
from analysis.classic import find_signs
from analysis.evaluation.dataset import Sample, read_samples, spread
from analysis.grading.classic_risks import DISEASE_MODEL, DISEASES, GLAUCOMA_MODEL, STAGE_MODEL
from analysis.imaging.field import find_frame
from training.classic_export import held_out_chances, ship_best, support_vector_machine

_TAKEN: dict[str, dict[str | None, int]] = {
    "odir": {"normal": 60, "dr": 50, "amd": 35, "glaucoma": 30, "other": 25},
    "idrid_grading": {None: 45},
    "deepdrid": {None: 45},
    "drishti_gs": {None: 15},
    "ridb": {None: 4},
}
"""How many photographs of each set and `disease`."""
_GLCM_FEATURES = 5


def _chosen(data: Path, sets: Sequence[str]) -> Iterator[Sample]:
    for name in sets:
        samples = read_samples(data / name, "train")
        for disease, most in _TAKEN[name].items():
            yield from spread([sample for sample in samples if sample.row.get("disease") == disease], most)


def _labels(sample: Sample) -> dict[str, float | None]:
    """By model; None where the set does not say."""
    is_healthy, disease = "shot" in sample.row, sample.row.get("disease")
    grade = 0 if is_healthy else sample.number("dr_grade")
    if disease is None and grade is not None:
        disease = "dr" if grade else "normal"
    return {
        STAGE_MODEL: grade,
        DISEASE_MODEL: DISEASES.index(disease) if disease in DISEASES else None,
        GLAUCOMA_MODEL: 0 if is_healthy else sample.number("has_glaucoma" if "disease" in sample.row else "glaucoma"),
    }


def measure_tables(samples: Iterator[Sample]) -> dict[str, Floats]:
    """For each model, rows of patient, label and features."""
    rows, patients = defaultdict(list), dict[tuple[Path, str], int]()
    for sample in samples:
        frame = find_frame(rgb := sample.image())
        if (signs := find_signs(frame, frame.crop(rgb), "training")[1]) is None:
            continue
        patient = patients.setdefault((sample.folder, sample.row.get("patient", sample.id)), len(patients))
        given = {STAGE_MODEL: signs.staging, DISEASE_MODEL: signs.patterns, GLAUCOMA_MODEL: signs.disc}
        for name, label in _labels(sample).items():
            if label is not None and (features := given[name]) is not None:
                rows[name].append([patient, label, *features])
    return {name: np.array(table) for name, table in rows.items()}


def classifiers(seed: int) -> dict[str, dict[str, Any]]:
    def network(units: int, decay: float) -> Any:
        return MLPClassifier((units,), "tanh", solver="lbfgs", alpha=decay, max_iter=1000, tol=1e-3, random_state=seed)

    return {
        STAGE_MODEL: {f"network of 10, weight decay {decay}": network(10, decay) for decay in (5, 15)},
        DISEASE_MODEL: {
            "linear SVM": support_vector_machine(kernel="linear", C=0.3, class_weight="balanced"),
            "RBF SVM": support_vector_machine(C=5, gamma=0.005, class_weight="balanced"),
        },
        GLAUCOMA_MODEL: {
            "naive Bayes": GaussianNB(),
            "k nearest neighbours": KNeighborsClassifier(15),
            "RBF SVM": support_vector_machine(class_weight="balanced", gamma=0.1),
            "network of 6": network(6, 3),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=list(_TAKEN), choices=list(_TAKEN), help="the sets to learn from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", type=Path, default=Path("runs/classic"), help="keeps the features; reuse it to resume")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    arguments.run.mkdir(parents=True, exist_ok=True)
    if not (kept := arguments.run / "grading.npz").exists():
        np.savez(kept, allow_pickle=False, **measure_tables(_chosen(arguments.data, arguments.sets)))
    tables, rivals = np.load(kept), classifiers(arguments.seed)
    for name, table in tables.items():
        mixed = np.random.default_rng(arguments.seed).permutation(table)  # or a calibration fold is all one camera
        ship_best(name, rivals[name], mixed[:, 2:], mixed[:, 1], mixed[:, 0])

    patients, grades, features = (stages := tables[STAGE_MODEL])[:, 0], stages[:, 1].astype(int), stages[:, 2:]
    for title, columns in ("GLCM alone", features[:, :_GLCM_FEATURES]), ("GLCM and lesions", features):
        chances = held_out_chances(next(iter(rivals[STAGE_MODEL].values())), columns, grades, patients)
        print(f"{title}: AUC of referable retinopathy {roc_auc_score(grades >= 2, chances[:, 2:].sum(axis=1)):.3f}")


if __name__ == "__main__":
    main()
