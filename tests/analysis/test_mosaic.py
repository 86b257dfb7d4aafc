from dataclasses import replace

import numpy as np
import pytest

from analysis import compare, examine
from analysis.evaluation.dataset import read_samples
from analysis.registration import mosaic as mosaics
from analysis.registration.link import find_link
from analysis.registration.montage import Montage
from analysis.registration.mosaic import Mosaic
from analysis.registration.warp import cell_centres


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


def test_retakes_cost_registrations_in_proportion(fields, monkeypatch):
    link, tried = find_link(fields[0].landmarks, fields[0].landmarks), []
    monkeypatch.setattr(mosaics, "find_link", lambda *pair: tried.append(pair) or link)
    retakes = [replace(fields[0], landmarks=replace(fields[0].landmarks, digest=str(take))) for take in range(40)]
    mosaic = Mosaic(retakes)
    for photo in retakes:
        mosaic.views(photo, cell_centres(8), retakes, clear=True)
    assert len(retakes) <= len(tried) <= 7 * len(retakes)
