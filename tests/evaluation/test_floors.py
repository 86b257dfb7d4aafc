"""Accuracy on a few test photographs of each set. The bounds sit a little short of what the shipped models give."""

import pytest

from evaluation.dataset import read_samples, spread
from evaluation.run import measure_samples

BOUNDS = {
    ("drive", 3): {"Dice of vessels": (0.8, 1)},
    ("drishti_gs", 5): {"Dice of disc": (0.95, 1), "Dice of cup": (0.88, 1)},
    ("eophtha_ma", 6): {"Microaneurysm FROC score": (0.35, 1)},
    ("idrid_lesions", 3): {"Haemorrhage average precision": (0.45, 1), "Hard exudate average precision": (0.9, 1)},
    ("idrid_grading", 8): {"Fovea within half a disc diameter": (0.87, 1), "Grade, quadratic kappa": (0.8, 1)},
    ("ridb", 6): {"False red lesions per healthy photograph": (0, 0.5), "Graded": (1, 1)},
    ("deepdrid", 24): {"Referable retinopathy AUC": (0.93, 1), "Eye correct": (0.95, 1), "Quality AUC": (0.84, 1)},
    ("odir", 24): {"Glaucoma AUC": (0.7, 1), "AMD AUC": (0.9, 1)},
}


@pytest.mark.parametrize(("name", "count"), BOUNDS)
def test_accuracy_has_not_fallen(shared_data, name, count):
    results = measure_samples(spread(read_samples(shared_data / name, "test"), count), "default")
    measured = {result.measure: result.estimate.value for result in results}
    for measure, (least, most) in BOUNDS[name, count].items():
        assert least <= measured[measure] <= most, measure
