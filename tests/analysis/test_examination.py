from dataclasses import replace
from math import dist

import cv2
import numpy as np
import pytest
import skimage.data

from analysis import dump_photo, examine, load_photo, method_version
from analysis.findings import LESION_KINDS, MASK_KINDS
from evaluation.dataset import read_samples


@pytest.fixture(scope="module")
def retina():
    return skimage.data.retina()


@pytest.fixture(scope="module")
def healthy(retina):
    return examine(retina)


@pytest.fixture(scope="module")
def diseased_pixels(shared_data):
    return read_samples(shared_data / "idrid_lesions", "test")[0].image()


@pytest.fixture(scope="module")
def diseased(diseased_pixels):
    return examine(diseased_pixels)


def test_a_healthy_left_eye_is_read_as_one(healthy):
    assert (healthy.gradable, healthy.eye, healthy.eye_is_clear, healthy.field_centre) == (True, "L", True, "macula")
    assert dist((healthy.disc.x, healthy.disc.y), (225, 640)) < 50
    assert dist(healthy.fovea, (700, 700)) < 60
    assert 0 <= healthy.vertical_cdr < 0.7
    assert 0.04 < healthy.mask("vessels").mean() < 0.15
    assert not (healthy.mask("cup") & ~healthy.mask("disc")).any()
    assert len(healthy.lesions) <= 2
    assert healthy.version == method_version()


def test_the_mirror_image_is_the_other_eye(retina, healthy):
    mirrored = examine(retina[:, ::-1])
    assert (mirrored.eye, mirrored.eye_is_clear) == ("R", True)
    assert mirrored.disc.x == pytest.approx(retina.shape[1] - 1 - healthy.disc.x, abs=8)


def test_no_disc_is_reported_where_none_is_in_view(retina):
    temporal = retina[250:1150, 430:1330] * cv2.circle(
        np.zeros((900, 900, 3), np.uint8), (450, 450), 445, (1, 1, 1), -1
    )
    photo = examine(temporal)
    assert (photo.disc, photo.vertical_cdr, photo.eye_is_clear) == (None, None, False)
    assert not photo.mask("disc").any()
    assert photo.fovea is not None


def test_lesions_and_masks_agree_in_the_photographs_pixels(diseased, diseased_pixels):
    assert {"microaneurysm", "haemorrhage", "hard_exudate"} <= {lesion.kind for lesion in diseased.lesions}
    assert set(diseased.lesions) < set(diseased.candidates)
    for kind in LESION_KINDS:
        mask = diseased.mask(kind)
        lesions = [lesion for lesion in diseased.lesions if lesion.kind == kind]
        assert mask.shape == diseased_pixels.shape[:2]
        assert all(mask[round(lesion.y), round(lesion.x)] for lesion in lesions)
        assert mask.sum() == pytest.approx(sum(lesion.area for lesion in lesions), rel=0.2)
        assert all(len(lesion.outline) >= 3 for lesion in lesions)


def test_quadrants_and_distances_are_taken_from_the_fovea(diseased):
    for lesion in diseased.lesions:
        is_nasal = (lesion.x > diseased.fovea[0]) == (diseased.eye == "R")
        height = "superior" if lesion.y < diseased.fovea[1] else "inferior"
        assert lesion.quadrant == f"{height}_{'nasal' if is_nasal else 'temporal'}"
        assert lesion.fovea_distance < 5


@pytest.mark.parametrize(
    "copy",
    [
        lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        lambda rgb: cv2.imdecode(cv2.imencode(".jpg", rgb[..., ::-1], [1, 70])[1], cv2.IMREAD_COLOR_RGB),
    ],
    ids=["half size", "JPEG 70"],
)
def test_a_lesser_copy_reads_much_the_same(copy, retina, diseased, diseased_pixels):
    clean, sick = examine(copy(retina)), examine(copy(diseased_pixels))
    assert clean.gradable
    assert sick.gradable
    assert len(clean.lesions) <= 2
    assert len(sick.lesions) == pytest.approx(len(diseased.lesions), rel=0.2)


def test_a_stored_photograph_comes_back_whole(diseased):
    loaded = load_photo(dump_photo(diseased))
    assert (loaded.frame, loaded.candidates, loaded.disc) == (diseased.frame, diseased.candidates, diseased.disc)
    assert replace(loaded.quality, visible=None) == replace(diseased.quality, visible=None)
    assert np.array_equal(loaded.pixels, diseased.pixels)
    assert np.array_equal(loaded.landmarks.descriptors, diseased.landmarks.descriptors)
    assert all(np.array_equal(loaded.working_masks[kind], diseased.working_masks[kind]) for kind in MASK_KINDS)


def test_loading_copies_no_pixels_and_loses_nothing(diseased):
    stored = dump_photo(diseased)
    loaded = load_photo(stored)
    assert np.shares_memory(loaded.pixels, np.frombuffer(stored, np.uint8))
    assert dump_photo(loaded) == stored


def test_damaged_stored_findings_are_named(healthy):
    with pytest.raises(ValueError, match="damaged"):
        load_photo(dump_photo(healthy)[:-100])


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros((9, 9), np.uint8),
        np.zeros((9, 9, 4), np.uint8),
        np.zeros((9, 9, 3)),
        np.zeros((0, 9, 3), "u1"),
        "a.jpg",
    ],
)
def test_what_is_not_an_rgb_array_is_named(wrong):
    with pytest.raises(ValueError, match="H×W×3 array of uint8"):
        examine(wrong)


def test_unknown_names_are_refused_with_the_choices(retina, healthy):
    with pytest.raises(ValueError, match="default, classic"):
        examine(retina, method="newest")
    with pytest.raises(ValueError, match="hard_exudate"):
        healthy.mask("exudate")
