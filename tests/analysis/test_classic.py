from math import dist

import cv2
import numpy as np
import pytest
from skimage import data

from analysis import examine
from analysis.classic.texture import severity
from analysis.imaging.normalisation import normalise
from dicom_node.simulated_eye import photograph
from evaluation.dataset import read_samples
from evaluation.run import measure_samples

RETINA = data.retina()
NOISE = np.random.default_rng(0).normal((180, 90, 40), 4, (700, 700, 3)).astype(np.uint8)


def test_microaneurysms_are_candidates():
    rgb, places = photograph("L", range(5), seed=0)
    photo = examine(rgb, "classic")
    assert photo.gradable and len(photo.lesions) <= len(places) + 2
    dots = [(dot.x, dot.y) for dot in photo.candidates if dot.kind == "microaneurysm" and dot.score >= 0.1]
    assert all(min(dist(dot, place) for dot in dots) < 3 for place in places)
    assert 0.04 < photo.mask("vessels").mean() < 0.12


@pytest.mark.parametrize("eye", ["L", "R"])
def test_disc_cup_fovea_and_eye_are_found(eye):
    photo = examine(RETINA if eye == "L" else RETINA[:, ::-1], "classic")
    disc, fovea = ((x if eye == "L" else len(RETINA) - x, y) for x, y in [(225, 645), (700, 700)])
    assert dist((photo.disc.x, photo.disc.y), disc) < 40 and dist(photo.fovea, fovea) < 60
    assert photo.eye == eye and not photo.eye_is_clear
    assert 0.2 < photo.vertical_cdr < 0.8 and not (photo.mask("cup") & ~photo.mask("disc")).any()
    assert photo.risks.referable_dr < 0.4 and photo.risks.glaucoma < 0.4


def test_each_kind_of_lesion_is_named_and_raises_the_risk():
    rgb, (rows, columns) = RETINA.astype(np.float32), np.ogrid[: len(RETINA), : len(RETINA)]
    blots = {  # place, radius, steepness of the edge, change of colour
        "haemorrhage": ((900, 680), 11, 2, (-0.15, -0.45, -0.35)),
        "hard_exudate": ((1010, 690), 5, 3, (0.1, 0.6, 0.1)),
        "cotton_wool_spot": ((850, 950), 18, 1, (0.05, 0.4, 0.5)),
    }
    for (x, y), radius, steepness, colour in blots.values():
        rgb *= 1 + np.exp(-((np.hypot(columns - x, rows - y) / radius) ** (2 * steepness)))[..., None] * colour
    photo = examine(rgb.clip(0, 255).astype(np.uint8), "classic")
    for kind, ((x, y), *_) in blots.items():
        assert [lesion.kind for lesion in photo.lesions if dist((lesion.x, lesion.y), (x, y)) < 10] == [kind]
        assert photo.mask(kind)[y, x]
    risks = photo.risks
    assert risks.any_dr >= risks.referable_dr >= risks.severe_dr >= risks.proliferative_dr
    assert risks.referable_dr > examine(RETINA, "classic").risks.referable_dr


def test_severity_follows_the_count():
    assert [severity(count) for count in (0, 99, 100, 5000, 5001)] == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("picture", "defect"),
    [
        (cv2.GaussianBlur(RETINA, (0, 0), 6), "blur"),
        (RETINA // 12, "dark"),
        (RETINA[..., ::-1], "swapped_colours"),
        (RETINA[..., [1, 1, 1]], "not_fundus"),
        (RETINA[::5, ::5], "too_small"),
        (data.coffee(), "not_fundus"),
        (data.chelsea(), "not_fundus"),
        (NOISE, "blur"),
    ],
    ids=["blurred", "dark", "swapped", "red-free", "thumbnail", "cup of coffee", "cat", "orange noise"],
)
def test_what_is_no_readable_colour_fundus_is_ungradable(picture, defect):
    photo = examine(picture, "classic")
    assert not photo.gradable and defect in photo.quality.defects


def test_normalisation_removes_uneven_light():
    green = cv2.resize(RETINA[..., 1], (640, 640), interpolation=cv2.INTER_AREA)
    field = np.hypot(*np.ogrid[-320:320, -320:320]) < 300
    shaded = (green * np.linspace(0.4, 1.3, 640, dtype=np.float32)).astype(np.float32)
    even, uneven = (normalise(each, field).values for each in (green, shaded))
    assert np.median(abs(even - uneven)[field]) < 0.2 * np.median(abs(even[field]))
    assert not uneven[~field].any()


def test_double_ring_floor(shared_data):
    results = measure_samples(read_samples(shared_data / "eophtha_ma", "test")[:4], "classic")
    (found,) = (result for result in results if "at 27 false" in result.measure)
    assert found.estimate.value >= 0.6


def test_disc_and_cup_floor(shared_data):
    results = measure_samples(read_samples(shared_data / "drishti_gs", "test")[:4], "classic")
    figures = {result.measure: result.estimate.value for result in results}
    assert figures["Dice of disc"] >= 0.88 and figures["Dice of cup"] >= 0.7
