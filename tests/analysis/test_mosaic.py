from dataclasses import replace

import numpy as np
import pytest

from analysis import compare, examine
from analysis.registration import mosaic as mosaics
from analysis.registration.link import find_link
from analysis.registration.montage import Montage
from analysis.registration.mosaic import Mosaic, best_first
from analysis.registration.warp import cell_centres
from dicom_node.simulated_eye import photograph
from evaluation.dataset import read_samples
from evaluation.registration import eyes_of


@pytest.fixture(scope="module")
def fields(shared_data):
    """Macula, disc, superior and inferior fields of one eye."""
    return [examine(sample.image()) for sample in read_samples(shared_data / "mfiddr", "test")[:4]]


def test_fields_that_do_not_touch_are_joined_through_another(shared_data):
    samples = read_samples(shared_data / "mfiddr", "test")[24:28]  # the other eyes' outer fields match directly
    macula, _, superior, inferior = (examine(sample.image()) for sample in samples)
    apart, joined = Mosaic([superior, inferior]), Mosaic([superior, inferior, macula])
    assert apart.placement(superior).group != apart.placement(inferior).group
    assert joined.placement(superior).group == joined.placement(inferior).group
    with pytest.raises(ValueError, match="joined"):
        Montage(apart, [superior, inferior])


def test_a_spot_has_one_place_in_the_frame_whichever_field_shows_it(fields):
    mosaic, points = Mosaic(fields), cell_centres(12)
    gaps = [
        np.linalg.norm(
            mosaic.placement(view.photo).warp(view.point[None]) - mosaic.placement(fields[1]).warp(point[None])
        )
        for point, views in zip(points, mosaic.views(fields[1], points, fields[2:], clear=True), strict=True)
        for view in views
    ]
    assert len(gaps) > 20 and np.median(gaps) < 6
    montage = Montage(mosaic, fields, 400)
    discs = [montage.locate(photo, (photo.disc.x, photo.disc.y)) for photo in fields[:2]]
    assert np.linalg.norm(discs[0] - discs[1]) < 8
    lit = montage.draw(fields).any(axis=2)
    x, y = discs[0][0].round().astype(int)
    assert montage.draw(fields[:1])[y, x, 1] > np.percentile(montage.draw(fields[:1])[..., 1], 95)
    assert 0.4 < lit.mean() < 0.8 and not lit[[0, -1]].any()


def test_the_share_compared_is_of_the_current_visit(fields):
    wide, narrow = compare(fields[:1], fields), compare(fields, fields[:1])
    assert 0.3 < wide.compared_share < 0.6 < 0.85 < narrow.compared_share


def retaken(photo, times):
    return [replace(photo, landmarks=replace(photo.landmarks, digest=f"{photo.landmarks.digest}{n}")) for n in times]


def test_a_retake_costs_one_registration(fields, monkeypatch):
    tried = []
    monkeypatch.setattr(mosaics, "find_link", lambda *pair: tried.append(pair) or find_link(*pair))
    retakes = [retake for photo in fields for retake in retaken(photo, range(8))]
    mosaic = Mosaic(retakes)
    for photo in retakes:
        mosaic.views(photo, cell_centres(8), retakes, clear=True)
    assert len({mosaic.placement(photo).field for photo in retakes}) == len(fields)
    assert len(retakes) - 1 <= len(tried) <= len(retakes) + len(fields) ** 2


def test_retakes_of_one_field_do_not_crowd_out_another(fields):
    retakes = [retake for photo in fields for retake in retaken(photo, range(7))]
    assert compare(retakes, fields).compared_share > compare(fields, fields).compared_share - 0.02


def test_by_way_of_a_key_a_spot_lands_where_a_direct_link_puts_it(shared_data):
    shots = [examine(sample.image()) for sample in eyes_of(read_samples(shared_data / "ridb", "test"))[0][:3]]
    _, first, second = best_first(shots)
    points = cell_centres(24)
    views = Mosaic(shots).views(first, points, [second], clear=True)
    direct = find_link(first.landmarks, second.landmarks)(points)
    gaps = [np.linalg.norm(view.point - there) for own, there in zip(views, direct, strict=True) for view in own]
    assert len(gaps) > 300 and 0 < np.percentile(gaps, 90) < 1


def test_a_key_that_differs_in_one_place_hides_nothing_between_its_retakes():
    rgb, key_rgb = photograph("L", [], 1)[0], photograph("L", [], 1)[0].copy()
    key_rgb[150:450, 400:700] = key_rgb[150:450, 400:700][::-1, ::-1]
    first, second, key = examine(np.roll(rgb, 9, axis=0)), examine(np.roll(rgb, 9, axis=1)), examine(key_rgb)
    key = replace(key, quality=replace(key.quality, score=1.0))
    points = cell_centres(24)
    alone, beside = (Mosaic([first, second, *more]).views(first, points, [second], clear=True) for more in ([], [key]))
    assert Mosaic([first, key]).views(first, points, [key], clear=True).count([]) > alone.count([]) + 5
    assert beside.count([]) <= alone.count([]) + 1
