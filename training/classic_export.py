"""Compare scikit-learn classifiers by cross-validation, and ship the best."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from analysis.arrays import Floats


def support_vector_machine(**settings: Any) -> Any:
    """With Platt's sigmoid, which turns its margins into probabilities."""
    return CalibratedClassifierCV(SVC(**settings), cv=3, ensemble=False)


def ship_best(path: Path, classifiers: Mapping[str, Any], features: Floats, labels: Floats, groups: Floats) -> None:
    """The best is the one with the greatest average precision, over every class but the first."""
    features, labels = features.astype(np.float32), labels.astype(int)
    print(f"{path.stem}: {np.bincount(labels).tolist()} of each class in {len(set(groups))} groups")
    merit = {}
    for title, classifier in classifiers.items():
        chances = held_out_chances(classifier, features, labels, groups)
        classes = [(labels == label, chances[:, label]) for label in range(1, chances.shape[1])]
        merit[title] = np.mean([average_precision_score(*each) for each in classes])
        areas = ", ".join(f"{roc_auc_score(*each):.3f}" for each in classes)
        print(f"  {title}: average precision {merit[title]:.3f}; AUC {areas}", flush=True)
    model = make_pipeline(StandardScaler(), classifiers[max(merit, key=merit.__getitem__)]).fit(features, labels)
    path.write_bytes(to_onnx(model, features[:1], options={"zipmap": False}).SerializeToString())


def held_out_chances(classifier: Any, features: Floats, labels: Floats, groups: Floats) -> Floats:
    model = make_pipeline(StandardScaler(), classifier)
    chances: Floats = cross_val_predict(
        model, features, labels, groups=groups, cv=GroupKFold(3), method="predict_proba"
    )
    return chances
