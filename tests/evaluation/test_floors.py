"""Accuracy on a few test photographs of each set. The bounds sit a little short of what the shipped models give."""

from itertools import groupby

import pytest

from evaluation.dataset import read_samples, spread
from evaluation.examining import by_patient, examined, patient_of
from evaluation.grading import true_grade
from evaluation.measure import Tally
from evaluation.patients import EYE_MEASURES, PATIENT_MEASURES, Decision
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


def patients(folder, grades, count):
    """Whole patients whose worst grade is one of these, in the order that they were photographed."""
    everyone = by_patient(read_samples(folder, "test"))
    chosen = [patient for patient in everyone if max(map(true_grade, patient)) in grades]
    return [sample for patient in chosen[:count] for sample in patient]


@pytest.mark.parametrize(
    ("name", "grades", "count", "measure", "least"),
    [
        ("deepdrid", [0], 10, "Healthy patients routine", 0.8),
        ("deepdrid", [2, 3, 4], 8, "Grade 2 to 4 patients urgent or referred", 0.87),
        ("idrid_grading", [0], 24, "Healthy patients routine", 0.79),
        ("idrid_grading", [3, 4], 10, "Grade 3 or 4 eyes urgent", 0.9),
    ],
)
def test_verdicts_on_whole_patients_have_not_fallen(shared_data, name, grades, count, measure, least):
    cases = examined(patients(shared_data / name, grades, count), "default")
    tally = Tally(next(each for each in (*PATIENT_MEASURES, *EYE_MEASURES) if each.name == measure))
    for _, patient in groupby(cases, lambda case: patient_of(case.sample)):
        tally.add(Decision.of(list(patient)))
    estimate = tally.result().estimate
    assert estimate.n == count and estimate.value >= least, estimate
