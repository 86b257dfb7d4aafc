from dataclasses import replace
from typing import get_args

import pytest

from analysis import NoMatch
from analysis.findings import Defect
from assessment.record import Alert, Assessment, NotCompared
from assessment.study import Problem
from assessment.triage import Reason, Triage
from reports import codes, narrative, wording
from reports.revision import Revision
from tests.support.assessments import assessed, followed, photo, signed


def text(visit):
    return "\n".join(narrative.as_lines(visit.assessment, Revision()))


def left(visit):
    return visit.assessment.eyes[1]


def test_an_off_centre_field_is_a_fault_only_without_a_view_of_the_macula():
    peripheral = photo(seed=2, fovea=None, quality=replace(photo().quality, defects=("off_centre",)))
    assert "check fixation" in text(assessed(("L", peripheral)))
    assert "check fixation" not in text(assessed(("L", peripheral), ("L", photo())))


def test_a_retake_doubles_nothing(diseased):
    assert len(left(assessed(("L", diseased), ("L", replace(diseased)))).findings) == 4


def test_the_pixels_give_the_eye_when_the_header_is_silent():
    visit = assessed((None, photo("L")), (None, photo("R")), (None, photo("L", eye_is_clear=False, seed=2)))
    assert [len(eye.photographs) for eye in visit.assessment.eyes] == [1, 2]


def test_a_field_with_no_hint_of_its_eye_joins_the_eye_that_it_matches_or_stays_apart():
    unknown = {"eye": None, "eye_is_clear": False}
    visit = assessed(("L", photo()), (None, replace(photo("L"), **unknown)), (None, replace(photo("R"), **unknown)))
    assert [(eye.eye, len(eye.photographs)) for eye in visit.assessment.eyes] == [("R", 0), ("L", 2), (None, 1)]
    assert "NOT PHOTOGRAPHED" not in text(visit)


def test_a_header_that_the_pixels_contradict_stops_every_comparison():
    prior = assessed(("L", photo("L")), ("R", photo("R")), date="2024-01-01")
    visit = assessed(("L", photo("L")), ("R", photo("L")), earlier=[prior])
    assert visit.assessment.alerts == ("eye_contradicted",)
    assert [eye.comparison for eye in visit.assessment.eyes] == ["identity_doubt"] * 2


@pytest.mark.parametrize("labels", ["RL", "R"])
def test_left_and_right_swapped_is_told_from_another_patient(labels):
    swapped = {"R": photo("L", eye_is_clear=False), "L": photo("R", eye_is_clear=False)}
    prior = assessed(*((label, swapped[label]) for label in labels), date="2024-01-01")
    visit = assessed(("L", photo("L")), earlier=[prior])
    assert (left(visit).comparison, visit.assessment.alerts) == ("other_eye", ("eyes_swapped",))


@pytest.mark.parametrize(
    ("error", "reason", "doubt"),
    [
        (NoMatch("different_eye"), "different_eye", True),
        (NoMatch("little_overlap"), "little_overlap", False),
        (NoMatch("poor_quality"), "poor_quality", False),
    ],
)
def test_a_refused_comparison_keeps_todays_findings_and_gives_its_reason(diseased, monkeypatch, error, reason, doubt):
    def refuse(*_):
        raise error

    monkeypatch.setattr("assessment.comparing.compare", refuse)
    visit = assessed(("L", diseased), earlier=[assessed(("L", diseased), date="2024-01-01")])
    assert (left(visit).comparison, visit.assessment.identity_in_doubt, len(left(visit).findings)) == (reason, doubt, 4)
    assert "Not compared with the visit of 2024-01-01" in text(visit)


def test_a_pacs_that_could_not_be_searched_is_not_a_patient_without_a_prior():
    visit = followed(assessed(("L", photo()), date="2024-01-01"), photo(), ("R", photo("R")), if_none="query_failed")
    assert "Right eye: Not compared: THE PACS COULD NOT BE QUERIED" in text(visit)
    assert "The PACS may hold a later prior" in text(visit)


def test_a_lesion_keeps_its_identity_and_the_trend_grows():
    def visit(count):
        return photo(kinds=["microaneurysm"] * count, grade=1)

    first = assessed(("L", visit(1)), date="2023-03-01")
    second = followed(first, visit(2), persistent=[0], new=[1], date="2024-03-01")
    third = followed(second, visit(4), persistent=[0, 1], new=[2, 3])
    uids = [[finding.tracking_uid for finding in left(each).findings] for each in (first, second, third)]
    assert (uids[2][:1], uids[2][:2]) == (uids[0], uids[1])
    assert [(point.red_lesions, point.new) for point in left(third).trend] == [(1, None), (2, 1), (4, 2)]


def test_lesions_that_only_the_comparison_reveals_are_placed_and_counted_at_both_visits(monkeypatch):
    monkeypatch.setattr("assessment.assessing.find_lesions", lambda *_: ())
    faint = ["microaneurysm"] * 3
    prior = assessed(("L", photo(kinds=faint)), date="2024-01-01")
    eye = left(followed(prior, photo(kinds=faint), new=[0], persistent=[1], resolved=[2]))
    assert [finding.quadrant for finding in (*eye.findings, *eye.resolved)] == ["superior_nasal"] * 3
    assert [point.red_lesions for point in eye.trend] == [2, 2]


def test_an_assessment_survives_being_stored(progressing):
    assessment = signed(progressing, rejected=(left(progressing).findings[0].tracking_uid,)).assessment
    assert Assessment.from_json(assessment.to_json()) == assessment


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        (Alert, wording.ALERTS),
        (Defect, wording.DEFECTS),
        (NotCompared, wording.NOT_COMPARED),
        (Triage, wording.OUTCOMES),
        (Triage, wording.NEXT_STEPS),
        (Reason, wording.REASONS),
        (Problem, wording.PROBLEMS),
    ],
)
def test_every_term_has_its_own_words_and_none_is_normal(terms, words):
    assert set(words) == set(get_args(terms))
    assert len(set(words.values())) == len(words)
    assert not [sentence for sentence in words.values() if "normal" in sentence.lower()]
    assert max(len(codes.named(term).value) for term in words) <= 16  # older readers know no longer ones
