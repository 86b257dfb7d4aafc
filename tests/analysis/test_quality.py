import cv2
import numpy as np
import pytest
import skimage.data

from analysis import examine
from analysis.registration.warp import values_at
from training.impostors import draw_external_eye, draw_scan

RETINA = cv2.resize(skimage.data.retina(), (900, 900), interpolation=cv2.INTER_AREA)
FIELD = cv2.circle(np.zeros((900, 900, 1), np.uint8), (450, 450), 440, 1, cv2.FILLED)
GREEN = RETINA[..., 1:2]


def as_picture(values):
    return np.clip(values, 0, 255).astype(np.uint8)


def report_page():
    page = np.full((1650, 1275, 3), 255, np.uint8)
    page[150:1050, 180:1080] = np.where(FIELD, RETINA, 255)
    for line in range(10):
        cv2.putText(page, "Findings: no retinopathy. Recall in 12 months.", (90, 1150 + 45 * line), 0, 1, (0, 0, 0), 2)
    return page


NOT_FUNDUS = {
    "red-free": lambda: GREEN.repeat(3, axis=2),
    "red-free in green": lambda: GREEN * np.uint8([0, 1, 0]),
    "infrared": lambda: RETINA[..., :1].repeat(3, axis=2),
    "angiogram": lambda: ((255 - GREEN) * FIELD).repeat(3, axis=2),
    "scan": lambda: as_picture(draw_scan(600, np.random.default_rng(5))),
    "external eye": lambda: as_picture(draw_external_eye(600, np.random.default_rng(5))),
    "report page": report_page,
    "two eyes side by side": lambda: np.hstack([np.pad(RETINA, ((0, 0), (40, 40), (0, 0)))] * 2),
    "a scene not trained on": lambda: skimage.data.stereo_motorcycle()[0],
    "noise": lambda: np.random.default_rng(0).integers(256, size=(600, 600, 3), dtype=np.uint8),
}


@pytest.mark.parametrize("name", NOT_FUNDUS)
def test_what_is_not_a_colour_fundus_photograph_is_not_graded(name):
    photo = examine(NOT_FUNDUS[name]())
    assert (photo.gradable, photo.quality.defects) == (False, ("not_fundus",))
    assert (photo.lesions, photo.eye, photo.disc) == ((), None, None)


@pytest.mark.parametrize(
    ("defect", "picture"),
    [
        ("swapped_colours", lambda: RETINA[..., ::-1]),
        ("blur", lambda: cv2.GaussianBlur(RETINA, (0, 0), 9) * FIELD),
        ("dark", lambda: RETINA // 14),
        ("dark", lambda: RETINA * 0),
        ("glare", lambda: as_picture(RETINA * 0.12 + (235, 215, 190)) * FIELD),
        ("too_small", lambda: cv2.resize(RETINA, (128, 128))),
    ],
)
def test_a_spoilt_photograph_is_refused_with_its_fault(defect, picture):
    quality = examine(picture()).quality
    assert (quality.gradable, quality.defects[0]) == (False, defect)


@pytest.mark.parametrize("method", ["default", "classic"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2), (400, 400), (330, 4000)])
@pytest.mark.parametrize("colour", [(255, 255, 255), (190, 90, 40)])
def test_a_blank_of_any_shape_is_ungradable_and_no_crash(method, shape, colour):
    photo = examine(np.full((*shape, 3), colour, np.uint8), method)
    assert not photo.gradable
    assert photo.quality.defects
    assert photo.mask("vessels").shape == shape


@pytest.mark.parametrize(
    "picture",
    [
        lambda: np.where(FIELD, RETINA, 255).astype(np.uint8),
        lambda: np.pad(RETINA, ((300, 300), (600, 200), (0, 0))),
        lambda: cv2.putText(RETINA.copy(), "OS 45", (5, 30), 0, 1, (255, 255, 255), 2),
        lambda: RETINA[150:750, 150:750],
    ],
    ids=["white surround", "wide border", "caption", "no border"],
)
def test_the_surround_does_not_matter(picture):
    assert examine(picture()).gradable


@pytest.mark.parametrize(
    "spoilt",
    [
        pytest.param(RETINA // 20, id="shadow"),
        pytest.param(RETINA * 0.05 + (240, 220, 190), id="glare"),
        pytest.param(cv2.GaussianBlur(RETINA, (0, 0), 9), id="smear"),
    ],
)
def test_the_visibility_map_leaves_out_what_is_hidden(spoilt):
    share = cv2.GaussianBlur(cv2.circle(np.zeros((900, 900), np.float32), (620, 620), 200, 1, -1), (0, 0), 20)[
        ..., None
    ]
    photo = examine(as_picture(spoilt * share + RETINA * (1 - share)))
    assert photo.gradable
    assert values_at(photo.quality.visible, photo.frame.to_working([(620, 620), (330, 300)])).tolist() == [False, True]


def test_a_smeared_macula_is_not_seen():
    clear = examine(as_picture(RETINA))
    patch = cv2.circle(np.zeros((900, 900), np.float32), np.round(clear.fovea).astype(int).tolist(), 200, 1, -1)
    share = cv2.GaussianBlur(patch, (0, 0), 20)[..., None]
    smeared = examine(as_picture(cv2.GaussianBlur(RETINA, (0, 0), 9) * share + RETINA * (1 - share)))
    assert clear.macula_seen and smeared.gradable and smeared.fovea and not smeared.macula_seen
