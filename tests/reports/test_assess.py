from dataclasses import replace
from typing import get_args

import pytest

from analysis import NoMatch
from analysis.findings import Defect
from reports import wording
from reports.assessment import Alert, Assessment, NotCompared, Outcome, SetAside
from reports.study import Problem
from tests.support import visits
from tests.support.assessments import assessed


def text(visit):
    return "\n".join(wording.impression(visit.assessment))


def left(visit):
    return visit.assessment.eyes[1]


def ungradable(photo):
    return replace(photo, quality=replace(photo.quality, gradable=False, defects=("blur",)))


def test_only_two_well_seen_maculae_can_read_as_no_lesion(photo, diseased):
    right = "R", photo("R")
    assert assessed(right, ("L", photo())).assessment.outcome == "none_found"
    for visit, words in (
        (assessed(right), "Left eye: NOT PHOTOGRAPHED"),
        (assessed(right, ("L", ungradable(diseased))), "Left eye: UNGRADABLE"),
        (assessed(right, ("L", photo(fovea=None))), "macula was not identified"),
        (assessed(right, ("L", photo()), set_aside=[SetAside(None, "too_many")]), "NOT ANALYSED"),
    ):
        assert visit.assessment.outcome == "incomplete"
        assert words in text(visit)


def test_an_ungradable_eye_hides_no_disease_in_the_other_and_says_what_to_do(photo, diseased):
    visit = assessed(("R", ungradable(photo("R"))), ("L", diseased))
    assert wording.headline(visit.assessment) == "Lesions found, incomplete"
    assert "refocus" in text(visit)


def test_a_retake_doubles_nothing(diseased):
    assert len(left(assessed(("L", diseased), ("L", replace(diseased)))).findings) == 4


def test_the_pixels_give_the_eye_when_the_header_is_silent(photo):
    visit = assessed(
        (None, photo("L")), (None, photo("R")), (None, photo("L", eye_is_clear=False, rgb=visits.pixels(seed=2)))
    )
    assert [len(eye.photographs) for eye in visit.assessment.eyes] == [1, 2]


def test_a_field_with_no_hint_of_its_eye_joins_the_eye_that_it_matches_or_stays_apart(photo):
    unknown = {"eye": None, "eye_is_clear": False}
    visit = assessed(("L", photo()), (None, replace(photo("L"), **unknown)), (None, replace(photo("R"), **unknown)))
    assert [(eye.eye, len(eye.photographs)) for eye in visit.assessment.eyes] == [("R", 0), ("L", 2), (None, 1)]
    assert "NOT PHOTOGRAPHED" not in text(visit)


def test_a_header_that_the_pixels_contradict_stops_every_comparison(photo):
    prior = assessed(("L", photo("L")), ("R", photo("R")), date="2024-01-01")
    visit = assessed(("L", photo("L")), ("R", photo("L")), earlier=[prior])
    assert visit.assessment.alerts == ("eye_contradicted",)
    assert [eye.comparison for eye in visit.assessment.eyes] == ["identity_doubt"] * 2


@pytest.mark.parametrize("labels", ["RL", "R"])
def test_left_and_right_swapped_is_told_from_another_patient(photo, labels):
    swapped = {"R": photo("L", eye_is_clear=False), "L": photo("R", eye_is_clear=False)}
    prior = assessed(*((label, swapped[label]) for label in labels), date="2024-01-01")
    visit = assessed(("L", photo("L")), earlier=[prior])
    assert (left(visit).comparison, visit.assessment.alerts) == ("other_eye", ("eyes_swapped",))


@pytest.mark.parametrize(
    ("error", "reason", "outcome"),
    [
        (NoMatch("different_eye"), "different_eye", "check_identity"),
        (NoMatch("little_overlap"), "little_overlap", "lesions"),
        (NoMatch("poor_quality"), "poor_quality", "lesions"),
    ],
)
def test_a_refused_comparison_keeps_todays_findings_and_gives_its_reason(diseased, monkeypatch, error, reason, outcome):
    def refuse(*_):
        raise error

    monkeypatch.setattr("reports.assess.compare", refuse)
    visit = assessed(("L", diseased), earlier=[assessed(("L", diseased), date="2024-01-01")])
    assert (left(visit).comparison, visit.assessment.outcome, len(left(visit).findings)) == (reason, outcome, 4)
    assert "Not compared with the visit of 2024-01-01" in text(visit)


def test_an_assessment_survives_being_stored(diseased):
    visit = assessed(("L", diseased), earlier=[assessed(("L", replace(diseased)), date="2024-01-01")])
    assert Assessment.from_json(visit.assessment.to_json()) == visit.assessment


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        (Alert, wording.ALERTS),
        (Defect, wording.DEFECTS),
        (NotCompared, wording.NOT_COMPARED),
        (Outcome, wording.OUTCOMES),
        (Problem, wording.PROBLEMS),
    ],
)
def test_every_term_has_its_own_words_and_none_is_normal(terms, words):
    assert set(words) == set(get_args(terms))
    assert len(set(words.values())) == len(words)
    assert not [sentence for sentence in words.values() if "normal" in sentence.lower()]
    assert max(map(len, words)) <= 16  # each is a code value too, and older readers know no longer ones
