import cv2
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from analysis.imaging.field import WORKING_SIZE, find_frame

seeded = settings(derandomize=True, deadline=None, max_examples=25, database=None)


def photograph(width, height, centre, diameter, surround=0):
    picture = np.full((height, width, 3), surround, np.uint8)
    return cv2.circle(picture, centre, diameter // 2, (170, 90, 40), cv2.FILLED)


@seeded
@given(
    diameter=st.integers(400, 1800),
    cut=st.floats(0.78, 1.2),
    margin=st.floats(1.0, 1.6),
    surround=st.sampled_from([0, 9, 255]),
)
def test_the_field_is_found_whatever_the_camera_cuts_off_or_adds(diameter, cut, margin, surround):
    width, height = round(diameter * margin), round(diameter * cut)
    centre = width // 2, height // 2
    frame = find_frame(photograph(width, height, centre, diameter, surround))
    assert frame.diameter == pytest.approx(diameter, rel=0.015)
    assert frame.centre == pytest.approx(centre, abs=0.008 * diameter)


def test_a_caption_and_a_tab_do_not_move_the_field():
    picture = photograph(1500, 1000, (750, 500), 900)
    cv2.putText(picture, "OD 45 deg 2024-03-01", (10, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
    cv2.circle(picture, (1075, 175), 25, (170, 90, 40), cv2.FILLED)
    frame = find_frame(picture)
    assert (*frame.centre, frame.diameter) == pytest.approx((750, 500, 900), abs=8)


def test_a_stretched_field_loses_only_its_corners():
    picture = cv2.resize(photograph(1100, 800, (550, 400), 900), (512, 512))
    frame = find_frame(picture)
    lit = frame.crop(picture)[..., 0] > 85
    assert lit.sum() / frame.scale**2 == pytest.approx((picture[..., 0] > 85).sum(), rel=0.01)
    assert (lit & ~frame.field_mask()).sum() < 0.03 * lit.sum()


@seeded
@given(diameter=st.integers(500, 3000), x=st.floats(-0.3, 0.3), y=st.floats(-0.3, 0.3))
def test_pixels_and_points_make_the_same_journey_there_and_back(diameter, x, y):
    width, height = round(1.3 * diameter), diameter + 11
    frame = find_frame(photograph(width, height, (width // 2, height // 2), diameter))
    point = np.round(np.array(frame.centre) + np.array([x, y]) * diameter)
    spot = cv2.circle(np.zeros((height, width), np.uint8), point.astype(int).tolist(), 9, 255, cv2.FILLED)

    def centre(picture):
        moments = cv2.moments(picture)
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"]

    square = frame.crop(spot)
    assert square.shape == (WORKING_SIZE, WORKING_SIZE)
    assert centre(square) == pytest.approx(frame.to_working(point), abs=0.15)
    assert centre(frame.uncrop(square)) == pytest.approx(point, abs=0.3)
    assert frame.to_photograph(frame.to_working(point)) == pytest.approx(point)
