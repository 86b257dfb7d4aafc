"""An eye's fields are read together, and its listed lesions are its grade's evidence."""

from dataclasses import astuple, replace
from math import dist

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from analysis import CHOSEN_THRESHOLDS, LESION_KINDS, RED_LESIONS, Mosaic, Risks, examine, read_fields
from analysis.grading.graders import in_order
from analysis.lesions.listing import listed
from analysis.risks import grade_of
from analysis.whole_eye import SURE_RISK, pooled
from assessment import least_grade
from dicom_node import simulated_eye
from tests.support.assessments import FOVEA, photo, risks

RISKS = st.builds(lambda *each: Risks(*in_order(np.array([each]))[0]), *[st.floats(0, 1)] * 8)
quickly = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.fixture(scope="module")
def blank():
    return photo()


@pytest.fixture(scope="module")
def spots():
    """One of each kind, and an exudate at the fovea."""
    return photo(kinds=[*LESION_KINDS, "hard_exudate"], places=[*((400 + 30 * n, 300) for n in range(4)), FOVEA])


@quickly
@given(RISKS, st.lists(st.floats(0.1, 1), min_size=5, max_size=5))
def test_listed_lesions_never_contradict_the_grade(spots, chances, scores):
    candidates = tuple(replace(each, score=score) for each, score in zip(spots.candidates, scores, strict=True))
    (read,) = listed([replace(spots, candidates=candidates, risks=chances)], chances)
    assert least_grade(read.lesions) <= read.dr_grade
    assert read.dr_grade != 1 or read.lesions
    assert not read.lesions or any(lesion.kind in RED_LESIONS for lesion in read.lesions)
    assert read.candidates == candidates


@pytest.mark.parametrize(("chance", "count"), [(0, 4), (1, 5)])
def test_a_speck_at_the_fovea_is_exudate_only_if_the_eye_bears_it_out(spots, chance, count):
    sure = replace(spots, candidates=tuple(replace(each, score=1) for each in spots.candidates))
    assert len(listed([sure], risks(2, macular_exudate=chance))[0].lesions) == count


@quickly
@given(st.floats(0, 1))
def test_equal_risks_never_skip_to_a_graver_grade(chance):
    steps = astuple(CHOSEN_THRESHOLDS)[:4]
    assert list(steps) == sorted(steps)
    assert grade_of(Risks(*[chance] * 7)) == sum(chance >= step for step in steps)


@quickly
@given(st.lists(RISKS, min_size=1, max_size=6))
def test_pooled_risks_lie_among_the_fields_and_a_sure_one_stands(blank, fields):
    together = pooled([replace(blank, risks=each) for each in fields])
    for risk, own in zip(astuple(together), zip(*map(astuple, fields), strict=True), strict=True):
        assert min(own) - 1e-6 <= risk <= max(own) + 1e-6
        assert max(own) < SURE_RISK or risk >= max(own)


def test_a_field_without_the_disc_does_not_dilute_glaucoma(blank):
    fields = [replace(blank, risks=risks(glaucoma=0.7)), *[replace(blank, disc=None, risks=risks(glaucoma=0))] * 3]
    assert pooled(fields).glaucoma == pytest.approx(0.7)


@pytest.mark.parametrize(("score", "in_the_other", "stays"), [(0.85, (), False), (0.85, (5,), True), (0.99, (), True)])
def test_a_doubtful_lesion_must_show_in_an_overlapping_field(score, in_the_other, stays):
    rgb, places = simulated_eye.photograph("L", range(6), seed=1)
    one, other = examine(rgb), examine(simulated_eye.photograph("L", (*range(5), *in_the_other), seed=2)[0])

    def is_last(lesion):
        return dist((lesion.x, lesion.y), places[-1]) < 6

    one = replace(one, candidates=tuple(replace(c, score=score) if is_last(c) else c for c in one.candidates))
    assert any(map(is_last, one.candidates))
    _, (read, _) = read_fields([one, other], Mosaic([one, other]))
    assert any(map(is_last, read.lesions)) == stays
