import pickle

import cv2
import numpy as np
import pytest
from skimage import data

from analysis import NoMatch, register
from evaluation.dataset import read_samples
from evaluation.registration import measure_pairs, measure_strangers

RETINA = data.retina()
CENTRE = np.full(2, (len(RETINA) - 1) / 2)


def rephotograph(size, zoom=1.0, turn=0.0, shift=(0, 0), bulge=0.0):
    """The retina through another camera, and the true map from that picture's pixels to the original's."""

    def to_original(points):
        unit = (np.asarray(points, float) - (size - 1) / 2) / (size / 2)
        unit = unit * (1 + bulge * (unit**2).sum(axis=-1, keepdims=True))
        cos, sin = np.cos(turn), np.sin(turn)
        return unit @ np.array([[cos, sin], [-sin, cos]]) * 660 / zoom + CENTRE + shift

    grid = np.stack(np.meshgrid(np.arange(size), np.arange(size)), axis=-1)
    picture = cv2.remap(RETINA, to_original(grid).astype(np.float32), None, cv2.INTER_CUBIC)
    return picture * (np.linalg.norm(grid - (size - 1) / 2, axis=-1) < 0.49 * size)[..., None], to_original


def middle_of(picture):
    return np.random.default_rng(0).uniform(0.3, 0.7, (40, 2)) * len(picture)


def reason_for(fixed, moving):
    with pytest.raises(NoMatch) as refusal:
        register(fixed, moving)
    return refusal.value.reason


@pytest.mark.parametrize(
    "camera",
    [
        {"size": 1400, "turn": 0.1, "shift": (90, -40), "bulge": 0.02},
        {"size": 600, "turn": -0.3},
        {"size": 1000, "zoom": 1.5, "shift": (-200, 0)},
        {"size": 1000, "zoom": 2.2, "shift": (-300, -100)},
        {"size": 1000, "turn": np.pi},
    ],
    ids=["bulging lens", "low resolution", "30 degrees", "20 degrees", "upside down"],
)
def test_another_camera_is_registered_within_a_pixel(camera):
    moving, to_original = rephotograph(**camera)
    points = middle_of(moving)
    assert np.linalg.norm(register(RETINA, moving)(points) - to_original(points), axis=1).mean() < 1


def test_swapping_the_photographs_gives_the_inverse():
    moving, _ = rephotograph(900, turn=0.2, shift=(150, 60), bulge=0.02)
    points, forward = middle_of(moving), register(RETINA, moving)
    assert register(moving, RETINA)(forward(points)) == pytest.approx(points, abs=0.01)
    assert forward.inverse()(forward(points)) == pytest.approx(points, abs=0.01)


def test_the_error_estimate_grows_beyond_the_overlap():
    moving, _ = rephotograph(1000, zoom=1.8, shift=(-250, 0))
    shared, beyond = register(moving, RETINA).error([CENTRE - (250, 0), CENTRE + (550, 0)])
    assert shared < 2 < beyond


def test_points_keep_their_shape_and_bad_ones_are_named():
    transform = register(RETINA, RETINA)
    assert transform([]).shape == (0, 2)
    assert transform([[5, 700]]) == pytest.approx(np.array([[5, 700]]), abs=1e-3)
    with pytest.raises(ValueError, match="N×2"):
        transform([1, 2, 3])
    with pytest.raises(ValueError, match="H×W×3"):
        register(RETINA, RETINA[..., 1])


def test_a_mirrored_eye_is_a_different_eye():
    assert reason_for(RETINA, RETINA[:, ::-1]) == "different_eye"


def test_fields_that_share_no_retina_are_not_called_different_eyes():
    fields = (rephotograph(900, zoom=2.2, shift=(across, 0))[0] for across in (-340, 340))
    assert reason_for(*fields) == "little_overlap"


@pytest.mark.parametrize(
    "picture",
    [
        np.zeros((700, 900, 3), np.uint8),
        np.full((1, 1, 3), 90, np.uint8),
        cv2.GaussianBlur(RETINA[:, ::-1], (0, 0), 20),
    ],
    ids=["black", "one pixel", "blurred"],
)
def test_an_unreadable_picture_is_poor_quality(picture):
    assert reason_for(RETINA, picture) == "poor_quality"


def test_a_refusal_survives_the_trip_between_processes():
    assert pickle.loads(pickle.dumps(NoMatch("little_overlap"))).reason == "little_overlap"


def test_fire_floor(shared_data):
    area, refused = measure_pairs(shared_data / "fire", limit=12)
    assert area.estimate.value >= 0.93
    assert refused.estimate.value == 0


def test_no_stranger_or_fellow_eye_is_taken_for_the_same(shared_data):
    strangers, fellows = measure_strangers(read_samples(shared_data / "mfiddr", "test")[:16])
    assert (strangers.estimate.n, fellows.estimate.n) == (96, 32)
    assert strangers.estimate.value == 0
