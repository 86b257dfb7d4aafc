from dataclasses import astuple, replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from analysis.anatomy.cupping import measure_disc
from analysis.findings import Disc, Lesion
from analysis.grading.graders import in_order
from analysis.imaging.field import WORKING_SIZE, Frame
from analysis.lesions.position import position_lesion
from analysis.risks import Risks
from assessment.grading import grade_eye
from assessment.thresholds import Thresholds
from assessment.triage import TABLE, eye_reasons, outcome_of

NONE = Risks(*[0.0] * 7)
DOUBTFUL_DISC = replace(NONE, glaucoma=Thresholds().glaucoma_with_cup)
EDGE = WORKING_SIZE - 1
FRAME = Frame(WORKING_SIZE, WORKING_SIZE, (EDGE / 2,) * 2, WORKING_SIZE, ((0, 0), (EDGE, 0), (EDGE, EDGE), (0, EDGE)))
RISKS = st.builds(Risks, *[st.floats(0, 1)] * 8)


def photo(risks=NONE, macula_seen=True, vertical_cdr=0.3):
    return SimpleNamespace(risks=risks, macula_seen=macula_seen, vertical_cdr=vertical_cdr)


def lesion(kind, fovea_distance=2.0):
    return Lesion(kind, 700, 500, 0.9, 9, (), fovea_distance=fovea_distance)


def outcome(photos, lesions=(), **thresholds):
    return outcome_of(eye_reasons(grade_eye(photos, photos[-1].risks, lesions, Thresholds(**thresholds))))


@pytest.mark.parametrize(
    ("photos", "lesions", "expected"),
    [
        ([photo()], [], "routine"),
        ([photo(replace(NONE, any_dr=1))], [lesion("microaneurysm")], "routine"),
        ([photo(), photo(replace(NONE, referable_dr=1), macula_seen=False)], [lesion("haemorrhage")], "refer"),
        ([photo(replace(NONE, proliferative_dr=1))], [], "urgent"),
        ([photo()], [lesion("hard_exudate", 0.9)], "refer"),
        ([photo(DOUBTFUL_DISC, vertical_cdr=0.699)], [], "refer"),
        ([photo(vertical_cdr=0.75)], [], "routine"),
        ([photo(replace(NONE, amd=1))], [], "refer"),
        ([photo(replace(NONE, other_abnormality=1))], [], "review"),
        ([photo()], [lesion("haemorrhage")] * 8, "refer"),
        ([photo(replace(NONE, any_dr=1))], [], "routine"),
        ([photo(macula_seen=False)], [], "retake"),
    ],
)
def test_an_eye_is_triaged_by_the_table(photos, lesions, expected):
    assert outcome(photos, lesions) == expected


def test_a_site_can_move_a_threshold():
    assert outcome([photo(DOUBTFUL_DISC, vertical_cdr=0.62)]) == "routine"
    assert outcome([photo(DOUBTFUL_DISC, vertical_cdr=0.62)], vertical_cdr=0.6) == "refer"
    assert outcome([photo(vertical_cdr=0.75)], glaucoma_with_cup=0) == "refer"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(RISKS)
def test_an_unseen_macula_is_never_routine(risks):
    assert outcome([photo(risks, macula_seen=False)]) != "routine"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(RISKS)
def test_a_worse_grade_is_never_likelier_and_only_the_severe_risk_is_lowered(risks):
    (ordered,) = in_order(np.array([astuple(risks)]))
    assert (np.diff(ordered[:4]) <= 0).all()
    assert np.delete(ordered >= astuple(risks), 2).all() and ordered[7] <= ordered[1]


def test_the_gravest_reason_decides():
    reasons = [reason for row in TABLE.values() for reason in row]
    assert [outcome_of(reasons[reasons.index(row[0]) :]) for row in TABLE.values() if row] == list(TABLE)[:-1]


def ellipse(x, y, width, height):
    rows, columns = np.ogrid[:WORKING_SIZE, :WORKING_SIZE]
    return (np.hypot((columns - x) / width, (rows - y) / height) <= 0.5).astype(np.uint8) * 255


def test_cup_ratios_and_rim_widths_match_a_drawn_disc():
    masks = ellipse(400, 640, 200, 200), ellipse(410, 620, 80, 120)
    disc = measure_disc(*masks, FRAME, "L")
    assert (disc.x, disc.y, disc.diameter) == pytest.approx((400, 640, 200), abs=1.1)
    assert (disc.vertical_cdr, disc.horizontal_cdr, disc.area_cdr) == pytest.approx((0.6, 0.4, 0.24), abs=0.01)
    assert astuple(disc.rim) == pytest.approx((0.3, 0.1, 0.35, 0.25), abs=0.01)
    assert astuple(measure_disc(*masks, FRAME, "R").rim)[2:] == pytest.approx((0.25, 0.35), abs=0.01)


def test_a_disc_cut_by_the_edge_has_no_ratios():
    disc = measure_disc(ellipse(40, 640, 200, 200) * FRAME.field_mask(), ellipse(40, 640, 60, 60), FRAME, "L")
    assert (disc.vertical_cdr, disc.area_cdr, disc.rim) == (None, None, None)


def test_an_exudate_at_the_fovea_counts_with_no_disc_in_view():
    exudate, fovea = lesion("hard_exudate", None), (640, 560)
    with_disc = position_lesion(exudate, fovea, Disc(1100, 540, 170, 0.3), "R", FRAME)
    without = position_lesion(exudate, fovea, None, "R", FRAME)
    assert with_disc.quadrant == without.quadrant == "superior_nasal"
    assert (with_disc.fovea_distance, without.fovea_distance) == pytest.approx((0.5, 0.47), abs=0.01)
    assert outcome([photo()], [without]) == "refer"
