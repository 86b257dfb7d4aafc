import cv2
import numpy as np
import pytest
from skimage import data

from analysis import examine
from analysis.evaluation.dataset import read_samples
from analysis.evaluation.run import measure_samples
from analysis.imaging.normalisation import normalise
from dicom_node.demo.retina import photograph

RETINA = data.retina()
NOISE = np.random.default_rng(0).normal((180, 90, 40), 4, (700, 700, 3)).astype(np.uint8)


def test_microaneurysms_are_found_and_masked():
    rgb, places = photograph("L", range(5), seed=0)
    photo = examine(rgb, "classic")
    assert photo.gradable and len(photo.lesions) <= len(places) + 1
    assert photo.mask("microaneurysm")[tuple(places.round().astype(int).T[::-1])].all()
    assert 0.04 < photo.mask("vessels").mean() < 0.12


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
    results = measure_samples(read_samples(shared_data / "eophtha_ma", "test")[:6], "classic")
    (found,) = (result for result in results if "at 27 false" in result.measure)
    assert found.estimate.value >= 0.6
