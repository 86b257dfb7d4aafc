from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from analysis.findings import Rim
from assessment.record import Cause, SetAside
from assessment.study import Source
from assessment.thresholds import Thresholds
from reports import narrative, observations, wording
from tests.support.assessments import FOVEA, assessed, followed, photo, risks, signed, ungradable


def both(left, right=None, **options):
    return assessed(("R", right or photo("R")), ("L", left), **options).assessment


def at_grade(grade, eye="L"):
    return photo(eye, ["microaneurysm"] * grade, grade)


def macula_hidden(seen):
    return replace(seen, quality=replace(seen.quality, visible=np.zeros((8, 8), bool)))


@pytest.mark.parametrize(
    ("left", "outcome", "reason"),
    [
        (lambda: at_grade(4), "urgent", "proliferative_dr"),
        (lambda: at_grade(3), "urgent", "severe_dr"),
        (lambda: at_grade(2), "refer", "moderate_dr"),
        (lambda: photo(risks=risks(glaucoma=1)), "refer", "glaucoma_suspect"),
        (lambda: photo(cdr=0.64), "refer", "cdr_asymmetry"),
        (lambda: photo(risks=risks(amd=1)), "refer", "amd_suspect"),
        (lambda: photo(risks=risks(other_abnormality=1)), "review", "other_abnormality"),
        (lambda: photo(risks=None), "review", "analysis_failed"),
        (lambda: ungradable(photo()), "retake", "ungradable"),
        (lambda: photo(fovea=None), "retake", "macula_not_seen"),
        (lambda: macula_hidden(photo()), "retake", "macula_not_seen"),
    ],
)
def test_each_reason_gives_its_outcome_in_words(left, outcome, reason):
    assessment = both(left())
    assert (assessment.outcome, assessment.causes, assessment.recall_months) == (outcome, (Cause(reason, "L"),), None)
    assert narrative.impression(assessment)[0] == f"{outcome.upper()}. Left eye: {wording.REASONS[reason]}."


@pytest.mark.parametrize(
    ("kinds", "grade", "reasons"),
    [
        (["hard_exudate", "microaneurysm"], 2, ["moderate_dr", "macular_exudate"]),
        (["hard_exudate", "haemorrhage"], 0, []),
        (["hard_exudate"], 2, ["moderate_dr", "evidence_disagrees"]),
    ],
)
def test_exudate_at_the_fovea_counts_only_beside_red_lesions_in_an_eye_graded_for_it(kinds, grade, reasons):
    assessment = both(photo(kinds=kinds, grade=grade, places=[FOVEA, (400, 400)]))
    assert [cause.reason for cause in assessment.causes] == reasons


def test_severe_signs_in_an_ungradable_eye_do_not_wait_for_a_retake():
    assessment = both(replace(ungradable(photo()), risks=risks(3)))
    assert (assessment.outcome, assessment.causes) == ("refer", (Cause("severe_signs", "L"), Cause("ungradable", "L")))


def test_a_larger_cup_refers_no_one_whose_disc_rules_glaucoma_out():
    assert both(photo(cdr=0.75, risks=risks(glaucoma=0.002))).outcome == "routine"


@pytest.mark.parametrize(("grade", "flag"), [(0, "N"), (1, "A")])
def test_routine_needs_nothing_worse_than_mild_retinopathy(grade, flag):
    assessment = both(at_grade(grade))
    assert (wording.headline(assessment), assessment.recall_months) == ("Routine", 12)
    assert observations.flag(assessment) == flag


@pytest.mark.parametrize(("spoil", "grade"), list(product([ungradable, macula_hidden], range(5))))
def test_an_unseen_eye_never_gives_routine_and_never_hides_the_other(spoil, grade):
    assessment = both(at_grade(grade), spoil(photo("R")))
    assert assessment.outcome == ["retake", "retake", "refer", "urgent", "urgent"][grade]
    assert ("incomplete" in wording.headline(assessment)) == (grade >= 2)
    assert narrative.not_assessed(assessment)[0].startswith("Right eye: ")
    assert "slit lamp" in narrative.recommendation(assessment)[0]


def test_an_eye_whose_macula_is_unseen_is_not_called_free_of_referable_disease():
    assessment = both(macula_hidden(photo()))
    values = {item.name.value: item.value for item in observations.of_eye(assessment, assessment.eyes[1])}
    assert values["referable"].value == values["oedema_risk"].value == "not_assessed"
    assert narrative.eye_facts(assessment.eyes[1])["Referable retinopathy"] == "NOT ASSESSED"


def test_a_study_of_one_eye_is_triaged_for_that_eye_and_says_so():
    assessment = assessed(("L", photo())).assessment
    assert (wording.headline(assessment), observations.flag(assessment)) == ("Routine, one-eye study", None)
    assert "Right eye: NOT PHOTOGRAPHED." in narrative.impression(assessment)
    assert "This covers the left eye only." in narrative.recommendation(assessment)[0]


@pytest.mark.parametrize(
    ("problem", "outcome"),
    [("not_a_photograph", "routine"), ("not_colour", "retake"), ("unreadable", "review"), ("failed", "review")],
)
def test_an_eye_whose_only_image_was_set_aside_is_no_one_eye_study(problem, outcome):
    lost = SetAside(Source("1.2", "1.3", "1.4", "1.5", "R"), problem)
    assert assessed(("L", photo()), set_aside=[lost]).assessment.outcome == outcome


def test_disease_in_an_undetermined_eye_counts():
    unknown = replace(at_grade(3, "R"), eye=None, eye_is_clear=False)
    assessment = assessed(("L", photo()), (None, unknown)).assessment
    assert wording.headline(assessment) == "URGENT, CHECK PATIENT AND EYE"


def test_the_isnt_rule_is_reported_and_decides_nothing():
    healthy = photo()
    assessment = both(replace(healthy, disc=replace(healthy.disc, rim=Rim(0.1, 0.2, 0.3, 0.4))))
    assert assessment.outcome == "routine"
    assert [narrative.eye_facts(eye)["Rim to disc ratio"][-8:] for eye in assessment.eyes] == ["ISNT met", " not met"]


def test_a_site_sets_thresholds_and_recall():
    doubtful = photo(kinds=["microaneurysm"], cdr=0.64, risks=risks(1, referable_dr=0.2))
    lenient = Thresholds(referable_dr=0.21, cdr_asymmetry=0.3, routine_recall_months=24)
    assert narrative.recommendation(both(doubtful, thresholds=lenient)) == ["Screen again in 24 months."]
    assert both(doubtful, thresholds=replace(lenient, referable_dr=0.2)).outcome == "refer"


@pytest.mark.parametrize(("before", "outcome"), [("2024-03-09", "early_recall"), ("2024-12-01", "routine")])
def test_formation_shortens_recall_only_once_confirmed_and_over_six_months(before, outcome):
    prior = assessed(("L", photo()), date=before)
    visit = followed(prior, photo(kinds=["microaneurysm"] * 2, grade=1), ("R", photo("R")), new=[0, 1])
    assert (visit.assessment.outcome, visit.assessment.recall_months) == ("routine", 12)
    assert both(ungradable(photo())).rank < visit.assessment.rank < both(at_grade(1)).rank
    assert signed(visit).assessment.outcome == outcome
    one = visit.assessment.eyes[1].findings[0].tracking_uid
    assert signed(visit, rejected=(one,)).assessment.outcome == "routine"
    assert signed(visit, not_new=(one,)).assessment.outcome == "routine"
