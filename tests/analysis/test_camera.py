"""A camera's dirt is told from lesions. The retinas are real, and the spots on them simulated."""

from dataclasses import replace
from math import dist

import cv2
import numpy as np
import pytest

from analysis import Cameras, examine, find_dirt, without_dirt, witnesses_among
from analysis.camera import MOST_WITNESSES
from tests.support.dirty_camera import SPECK, WOUND, other_patients, spotted


@pytest.fixture(scope="module")
def clean(shared_data):
    return [examine(rgb) for rgb in other_patients(shared_data, 6)]


def through(photo, *places):
    """As a witness it needs only its pixels, so it is not examined again."""
    working = [photo.frame.to_working(place) for place in places]
    return replace(photo, pixels=spotted(photo.pixels, *working, scale=photo.frame.scale))


@pytest.fixture(scope="module")
def patient(shared_data):
    return examine(spotted(other_patients(shared_data, 7)[-1], SPECK, WOUND))


def has_candidate(photo, place):
    return any(dist((each.x, each.y), place) < 6 and each.score > 0.5 for each in photo.candidates)


def test_a_speck_that_other_patients_have_is_discounted_and_a_lesion_is_not(patient, clean):
    assert has_candidate(patient, SPECK) and has_candidate(patient, WOUND)
    dirt = find_dirt(patient, [through(each, SPECK) for each in clean])
    cleaned = without_dirt(patient, dirt)
    assert not has_candidate(cleaned, SPECK) and has_candidate(cleaned, WOUND)
    assert cleaned.dirt == dirt and cleaned.risks.any_dr < patient.risks.any_dr


@pytest.mark.parametrize("count", [0, 4])
def test_too_few_witnesses_prove_nothing(patient, clean, count):
    assert find_dirt(patient, [through(each, SPECK) for each in clean[:count]]) == ()


def test_a_new_speck_is_known_after_a_few_photographs_and_forgotten_once_the_lens_is_cleaned(patient, clean):
    dirty = [through(each, SPECK) for each in clean]
    assert not has_candidate(without_dirt(patient, find_dirt(patient, dirty + 2 * clean)), SPECK)
    assert has_candidate(without_dirt(patient, find_dirt(patient, clean + dirty)), SPECK)


def test_a_haemorrhage_at_the_fovea_is_never_dirt(shared_data, clean):
    rgb = other_patients(shared_data, 7)[-1]
    fovea = examine(rgb).fovea
    bleeding = examine(spotted(rgb, fovea))
    pitted = [replace(through(each, fovea), fovea=fovea) for each in clean]
    assert has_candidate(without_dirt(bleeding, find_dirt(bleeding, pitted)), fovea)


def test_one_eye_sent_under_many_names_does_not_vouch_against_its_own_lesions(patient):
    again = replace(patient, pixels=cv2.GaussianBlur(patient.pixels, (3, 3), 0))
    assert find_dirt(patient, [again] * 8) == ()


def test_a_batch_keeps_its_cameras_and_its_patients_apart(patient, clean):
    cameras = Cameras()
    for number, each in enumerate(clean):
        cameras.cleaned(through(each, SPECK), "dirty", number)
        cameras.cleaned(through(each, SPECK), "one patient", "self")
    assert not cameras.cleaned(patient, "another", "self").dirt
    assert not cameras.cleaned(patient, "one patient", "self").dirt
    assert cameras.cleaned(patient, "dirty", "self").dirt


def test_witnesses_are_the_latest_of_other_patients_and_no_patient_has_a_majority():
    patients = np.random.default_rng(0).integers(12, size=200).tolist()
    taken = witnesses_among([(patient, number) for number, patient in enumerate(patients)], patients[0])
    assert len(taken) == MOST_WITNESSES and taken == sorted(taken)
    counts = np.bincount([patients[number] for number in taken], minlength=12)
    assert counts.max() == 2 and counts[patients[0]] == 0
