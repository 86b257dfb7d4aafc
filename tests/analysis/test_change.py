from dataclasses import replace
from datetime import timedelta
from functools import cache

import cv2
import numpy as np
import pytest

from analysis import NoMatch, compare, examine, lesion_views, same_eye
from analysis.change.classifiers import BOTH, CLASSIFIERS
from analysis.change.findings import Shift
from analysis.findings import RED_LESIONS
from dicom_node.simulated_eye import photograph
from evaluation.change import measure_repeats
from evaluation.dataset import read_samples

BEFORE, AFTER = (0, 1, 2), (0, 3, 4, 5)
either_method = pytest.mark.parametrize("method", ["default", "classic"])


@cache
def shot(lesions, seed, method="default", eye="L"):
    return examine(photograph(eye, lesions, seed)[0], method)


def places(lesions, seed):
    return photograph("L", lesions, seed)[1]


def of_kind(comparison, kind):
    return [change for change in comparison.changes if change.kind == kind]


def turned_over(comparison):
    return of_kind(comparison, "new") + of_kind(comparison, "resolved")


def lie_on(found, points):
    distances = np.linalg.norm(np.reshape([(each.x, each.y) for each in found], (-1, 1, 2)) - points, axis=2)
    return len(found) == len(points) and bool((distances.min(axis=0) < 3).all())


def planted(found, seed):
    """The healthy original has a few dots of its own, which the detectors may list."""
    return [each for each in found if np.linalg.norm(places(range(6), seed) - (each.x, each.y), axis=1).min() < 20]


@either_method
def test_changes_are_found_in_the_right_photograph(method):
    prior, current = shot(BEFORE, 1, method), shot(AFTER, 2, method)
    comparison = compare([prior], [current])
    new, resolved = of_kind(comparison, "new"), of_kind(comparison, "resolved")
    assert lie_on(new, places((3, 4, 5), 2))
    assert lie_on([change.counterpart for change in new], places((3, 4, 5), 1))
    assert lie_on(resolved, places((1, 2), 1))
    if method == "default":  # the double ring doubts drawn lesions
        assert lie_on(planted(of_kind(comparison, "persistent"), 2), places([0], 2))
    assert all((change.photo is prior) == (change.kind == "resolved") for change in comparison.changes)
    assert 0.8 < comparison.compared_share <= 1


@either_method
def test_a_visit_against_itself_has_no_change(method):
    visit = [shot(BEFORE, 1, method), shot(AFTER, 2, method)]  # even one whose photographs disagree
    comparison = compare(visit, visit[::-1])
    assert not turned_over(comparison)
    assert not comparison.candidates
    red = [(lesion.x, lesion.y) for lesion in visit[0].lesions if lesion.kind in RED_LESIONS]
    assert red and lie_on(of_kind(compare(visit[:1], visit[:1]), "persistent"), np.array(red))


@either_method
def test_swapping_the_visits_swaps_new_and_resolved(method):
    priors, currents = [shot(BEFORE, 1, method)], [shot(AFTER, 2, method), shot(AFTER, 3, method)]
    opposite = {"new": "resolved", "resolved": "new"}
    forward = {(c.kind, c.photo, c.x, c.y): c.score for c in compare(priors, currents).candidates}
    backward = {(opposite[c.kind], c.photo, c.x, c.y): c.score for c in compare(currents[::-1], priors).candidates}
    assert len(forward) >= 5
    assert forward == pytest.approx(backward, abs=1e-5)


@pytest.mark.parametrize(
    "alter",
    [
        lambda rgb: (255 * (rgb / 255) ** 1.3 * np.linspace(0.6, 1, len(rgb))[:, None, None]).astype(np.uint8),
        lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        lambda rgb: cv2.imdecode(
            cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_COLOR_RGB
        ),
    ],
    ids=["light", "size", "compression"],
)
def test_only_light_size_or_compression_makes_no_change(alter, shared_data):
    rgb, photo = diseased(shared_data)
    comparison = compare([photo], [examine(alter(rgb))])
    assert not turned_over(comparison)
    assert comparison.count("persistent") >= 10


@cache
def diseased(shared_data):
    rgb = read_samples(shared_data / "idrid_lesions", "test")[1].image()
    rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return rgb, examine(rgb)


def test_retakes_and_copies_double_nothing():
    currents = [shot(AFTER, 2), shot(AFTER, 3), replace(shot(AFTER, 2))]
    comparison = compare([shot(BEFORE, 1)], currents)
    assert (comparison.count("new"), comparison.count("resolved")) == (3, 2)
    assert sum(len(planted([c], 3 if c.photo is currents[1] else 2)) for c in of_kind(comparison, "persistent")) == 1
    lesions = [(places[0].photo, lesion) for lesion, places in lesion_views(currents)]
    assert sum(len(planted([lesion], 3 if photo is currents[1] else 2)) for photo, lesion in lesions) == len(AFTER)


def test_a_second_view_of_the_prior_overrules_a_lesion_missing_from_the_first():
    assert compare([shot(BEFORE, 1), shot(AFTER, 3)], [shot(AFTER, 2)]).count("new") == 0


@pytest.mark.parametrize("spoil", ["blurred", "dark"])
def test_a_lesion_that_the_prior_could_not_show_is_not_assessable(spoil):
    rgb, ((x, y),) = photograph("L", [0], 1)
    spoilt = cv2.GaussianBlur(rgb, (0, 0), 12) if spoil == "blurred" else rgb // 30
    patch = cv2.GaussianBlur(cv2.circle(np.zeros(rgb.shape[:2]), (round(x), round(y)), 150, [1], -1), (0, 0), 15)
    prior = examine((rgb + patch[..., None] * (spoilt - rgb.astype(float))).astype(np.uint8))
    comparison = compare([prior], [shot((0,), 2)])
    assert not turned_over(comparison) and not planted(comparison.changes, 2)
    assert lie_on(planted(comparison.not_assessable, 2), places([0], 2))


def test_a_red_speck_that_stays_put_in_the_camera_is_no_change():
    def dusty(seed):
        rgb = photograph("L", [], seed)[0]
        speck = cv2.GaussianBlur(cv2.circle(np.zeros(rgb.shape[:2]), (850, 600), 4, [1], -1), (0, 0), 1.2)
        return examine((rgb * (1 - speck[..., None] * (0.17, 0.45, 0.35))).astype(np.uint8))

    assert np.linalg.norm(places([0], 1) - places([0], 2)) > 20
    prior, current = dusty(1), dusty(2)
    assert lie_on([each for each in current.candidates if each.kind in RED_LESIONS and each.score > 0.7], [(850, 600)])
    assert not compare([prior], [current]).changes


@pytest.mark.parametrize("shift", [4, 7, 9, 12])
def test_a_retake_that_barely_moved_does_not_make_a_lesion_dust(shift):
    retake = examine(np.roll(photograph("L", AFTER, 2)[0], shift, axis=1))
    assert compare([shot(BEFORE, 1)], [shot(AFTER, 2), retake]).count("new") == 3


def test_a_lesion_that_one_visit_plainly_lacks_is_never_persistent(monkeypatch):
    def sees_no_change(first, second):
        return np.tile(10 * np.eye(4)[BOTH], (len(first), 1))

    monkeypatch.setitem(CLASSIFIERS, "default", replace(CLASSIFIERS["default"], judge=sees_no_change))
    comparison = compare([shot(BEFORE, 1)], [shot(AFTER, 2)])
    assert lie_on(planted(comparison.changes, 2), places([0], 2))
    assert len(comparison.not_assessable) >= 5


def test_a_lesion_is_known_again_at_the_third_visit():
    second = [shot(AFTER, 2), shot(AFTER, 3)]
    appeared = of_kind(compare([shot(BEFORE, 1)], second), "new")
    (gone,) = of_kind(compare(second, [shot((0, 4, 5), 4)]), "resolved")

    def is_gone(place):
        return place.photo is gone.photo and np.hypot(place.x - gone.x, place.y - gone.y) < 3

    assert sum(any(map(is_gone, change.sightings)) for change in appeared) == 1
    assert sum(any(map(is_gone, views)) for _, views in lesion_views(second)) == 1


def test_the_fellow_eye_is_refused():
    left, right = shot(BEFORE, 1), shot(BEFORE, 1, eye="R")
    with pytest.raises(NoMatch, match="check patient and eye") as refusal:
        compare([left], [right])
    assert refusal.value.reason == "different_eye"
    assert same_eye(left, shot(AFTER, 2)) and not same_eye(left, right)


def test_photographs_that_cannot_be_used_are_named_and_stop_nothing():
    stray, black = shot(BEFORE, 1, eye="R"), examine(np.zeros((600, 600, 3), np.uint8))
    comparison = compare([shot(BEFORE, 1)], [stray, black, shot(AFTER, 2)])
    assert comparison.unplaced == (stray, black)
    assert (comparison.count("new"), comparison.count("resolved")) == (3, 2)
    assert sum(place.photo is stray for place in comparison.not_assessable) >= len(BEFORE)
    assert comparison.compared_share < 0.6
    with pytest.raises(NoMatch) as refusal:
        compare([black], [shot(AFTER, 2)])
    assert refusal.value.reason == "poor_quality"


def test_bad_input_is_named():
    photo = shot(BEFORE, 1)
    with pytest.raises(ValueError, match="different models"):
        compare([photo], [replace(photo, version="older")])
    with pytest.raises(ValueError, match="priors is empty"):
        compare([], [photo])
    with pytest.raises(TypeError, match="currents must be a list"):
        compare([photo], photo)


def test_turnover_is_yearly_and_needs_six_months():
    comparison = compare([shot(BEFORE, 1)], [shot(AFTER, 2)])
    turnover = comparison.turnover(timedelta(days=730.5))
    assert (turnover.formation, turnover.disappearance, turnover.total) == (1.5, 1, 2.5)
    assert comparison.turnover(timedelta(days=180)) is None
    assert not comparison.vertical_cdr.is_real
    assert Shift(0.4, 0.7, 0.1).is_real and Shift(0.7, 0.4, 0.1).is_real


def test_exudate_area_counts_overlaps_once_and_shows_a_real_change(shared_data):
    rgb, photo = diseased(shared_data)
    retake = examine(np.roll(rgb, 9, axis=1) // 10 * 9)
    same = compare([photo], [photo, retake]).exudate_area
    assert same.prior > 0.1 and same.current == pytest.approx(same.prior, rel=0.2) and not same.is_real
    cleared = compare([photo], [replace(retake, lesions=())]).exudate_area
    assert cleared.current == 0 and cleared.is_real


def test_healthy_repeats_floor(shared_data):
    samples = [s for s in read_samples(shared_data / "ridb", "test") if s.row["shot"] in "123"]
    false, refused = measure_repeats([s for s in samples if s.row["patient"] in ("5", "6")], "default")
    assert false.estimate.value <= 0.34
    assert refused.estimate.value == 0
