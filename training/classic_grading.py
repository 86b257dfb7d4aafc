"""Train the classic method's classifiers of stage, disease and glaucoma, comparing the kinds that the papers did."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from analysis.arrays import Floats
from analysis.classic.chain import find_features
from analysis.classic.classifiers import DISEASE_MODEL, DISEASES, GLAUCOMA_MODEL, STAGE_MODEL
from analysis.imaging.field import find_frame
from evaluation.dataset import Sample, read_samples, spread
from training.classic_export import held_out_chances, ship_best, support_vector_machine
from training.course import Course, course_parser, plan_course

_GLCM_FEATURES = 5


def _chosen(course: Course) -> Iterator[Sample]:
    """A set that names diseases gives as many of each."""
    for name, most in course.shares("staging").items():
        by_disease = defaultdict(list)
        for sample in read_samples(course.data / name, "train"):
            by_disease[sample.row.get("disease")].append(sample)
        for samples in by_disease.values():
            yield from spread(samples, course.most or int(most) // len(by_disease))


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
        if (measured := find_features(frame, frame.crop(rgb), "training")[1]) is None:
            continue
        patient = patients.setdefault((sample.folder, sample.row.get("patient", sample.id)), len(patients))
        given = {STAGE_MODEL: measured.staging, DISEASE_MODEL: measured.patterns, GLAUCOMA_MODEL: measured.disc}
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
    course, _ = plan_course("classic_grading", course_parser(__doc__), "staging")
    tables, rivals = course.cached("features", lambda: measure_tables(_chosen(course))), classifiers(course.seed)
    for name, table in tables.items():
        mixed = np.random.default_rng(course.seed).permutation(table)  # or a calibration fold is all one camera
        ship_best(course.out.with_stem(name), rivals[name], mixed[:, 2:], mixed[:, 1], mixed[:, 0])
    course.record(course.out)

    patients, grades, features = (stages := tables[STAGE_MODEL])[:, 0], stages[:, 1].astype(int), stages[:, 2:]
    for title, columns in ("GLCM alone", features[:, :_GLCM_FEATURES]), ("GLCM and lesions", features):
        chances = held_out_chances(next(iter(rivals[STAGE_MODEL].values())), columns, grades, patients)
        print(f"{title}: AUC of referable retinopathy {roc_auc_score(grades >= 2, chances[:, 2:].sum(axis=1)):.3f}")


if __name__ == "__main__":
    main()
