from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from assessment.corrections import apply_reading, sign, withdraw
from assessment.reading import AddedLesion, BadReading, EyeReading, Reading, Signature, Withdrawal
from assessment.record import Assessment, SetAside
from assessment.study import Source, Spot
from reports import narrative, wording
from reports.revision import Revision
from tests.support.assessments import FOVEA, SIGNATURE, assessed, followed, photo, risks, signed, ungradable


def left(visit):
    return visit.assessment.eyes[1]


def added(visit, kind, x, y, **options):
    return (AddedLesion(kind, Spot(left(visit).photographs[0].source.uid, x, y), **options),)


@pytest.fixture(scope="module")
def healthy():
    return assessed(("R", photo("R")), ("L", photo()))


def test_rejecting_lesions_changes_counts_rates_and_oedema_risk(progressing):
    new, _, exudate, _ = left(progressing).findings
    rejected = new, exudate, *left(progressing).resolved
    eye = left(signed(progressing, rejected=tuple(finding.tracking_uid for finding in rejected)))
    assert [eye.count(name) for name in ("new", "resolved", "hard_exudate", "haemorrhage")] == [0, 0, 0, 1]
    assert (eye.progression.turnover.total, eye.progression.exudate_area, eye.grade.oedema_risk) == (0, None, 0)
    assert (len(eye.rejected), eye.trend[-1].red_lesions, eye.machine_grade.oedema_risk) == (3, 1, 1)


@pytest.mark.parametrize(
    ("kind", "grade", "oedema_risk"), [("microaneurysm", 1, 0), ("haemorrhage", 2, 0), ("hard_exudate", 2, 2)]
)
def test_an_added_lesion_raises_the_grade_unless_the_reader_gives_one(healthy, kind, grade, oedema_risk):
    lesion = added(healthy, kind, *FOVEA)
    eye = left(signed(healthy, added=lesion * 2))
    assert (eye.grade.dr_grade, eye.grade.oedema_risk, len(eye.findings)) == (grade, oedema_risk, 1)
    assert left(signed(healthy, added=lesion, eyes=(EyeReading("L", dr_grade=0),))).grade.dr_grade == 0


def test_lesions_that_the_comparison_reveals_raise_the_grade_to_what_they_define():
    doubtful = photo(kinds=["microaneurysm"] * 2, grade=0)
    assert not left(assessed(("L", doubtful))).findings
    visit = followed(assessed(("L", photo()), date="2024-03-10"), doubtful, new=[0, 1])
    assert (left(visit).grade.dr_grade, narrative.eye_facts(left(visit))["Lesions"]) == (1, "2 microaneurysms")
    assert signed(visit).assessment.outcome == "early_recall"


def test_a_reader_grades_what_the_machine_could_not_and_may_refuse_what_it_graded(healthy):
    blurred = assessed(("R", photo("R")), ("L", ungradable(photo())))
    failed = assessed(("R", photo("R")), set_aside=[SetAside(Source("1.2", "1.3", "1.4", "1.5", "L"), "failed")])
    for visit in blurred, failed:
        assert signed(visit).assessment.outcome == "retake"
        assert signed(visit, eyes=(EyeReading("L", dr_grade=0),)).assessment.outcome == "retake"  # and the macula?
        assert signed(visit, eyes=(EyeReading("L", dr_grade=0, oedema_risk=0),)).assessment.outcome == "routine"
        assert signed(visit, eyes=(EyeReading("L", dr_grade=4),)).assessment.outcome == "urgent"
    assert signed(healthy, eyes=(EyeReading("L", ungradable=True),)).assessment.outcome == "retake"


def test_a_reader_settles_a_review():
    other = assessed(("L", photo(risks=risks(other_abnormality=1))))
    assert signed(other).assessment.outcome == "refer"
    assert signed(other, eyes=(EyeReading("L", other_abnormality=False),)).assessment.outcome == "routine"
    mislabelled = assessed(("R", photo("L")), ("L", photo("L", seed=2)))
    assert wording.headline(signed(mislabelled).assessment) == "REVIEW, CHECK PATIENT AND EYE"
    vouched = signed(mislabelled, identity_checked=True).assessment
    assert vouched.outcome == "routine"
    assert wording.ALERTS["eye_contradicted"] in narrative.impression(vouched)[1]


def test_a_reader_can_dismiss_asymmetry():
    visit = assessed(("R", photo("R", cdr=0.6)), ("L", photo(cdr=0.3)))
    assert signed(visit, eyes=(EyeReading("L", glaucoma_suspect=False),)).assessment.outcome == "refer"
    assert signed(visit, eyes=(EyeReading("R", glaucoma_suspect=False),)).assessment.outcome == "routine"


def test_a_written_impression_cannot_hide_the_outcome(progressing, healthy):
    verdict, written = narrative.impression(signed(progressing, impression=" All well.\n\n").assessment)
    assert (verdict[:6], written) == ("REFER.", "All well.")
    raised = signed(healthy, outcome="early_recall").assessment
    assert (narrative.impression(raised)[0], raised.recall_months) == (
        "EARLY RECALL. The reader chose this outcome.",
        6,
    )


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        (lambda v: Reading(rejected=("1.2.3",)), "does not have"),
        (lambda v: Reading(not_new=(left(v).findings[1].tracking_uid,)), "Only a new lesion"),
        (lambda v: Reading(*[(left(v).findings[0].tracking_uid,)] * 2), "both accepted and rejected"),
        (lambda v: Reading(added=added(v, "haemorrhage", 5000, 10)), "within a fundus photograph"),
        (lambda v: Reading(added=added(v, "haemorrhage", float("nan"), 10)), "within a fundus photograph"),
        (lambda v: Reading(eyes=(EyeReading(None, dr_grade=1),)), "not photographed"),
        (lambda v: Reading(eyes=(EyeReading("L", 1), EyeReading("L", 2))), "twice"),
        (lambda v: Reading(eyes=(EyeReading("L", 1, ungradable=True),)), "cannot also be graded"),
        (lambda v: Reading(eyes=(EyeReading("R", amd_suspect=True),)), "choose one"),
        (lambda v: Reading(outcome="routine"), "more pressing"),
        (lambda v: Reading(impression="x" * 5000), "over the limit"),
        (lambda v: Reading.from_json('{"eyes": [{"eye": "L", "dr_grade": 7}]}'), "malformed"),
    ],
)
def test_a_bad_reading_is_refused_in_words(progressing, reading, words):
    with pytest.raises(BadReading, match=words):
        apply_reading(progressing.assessment, reading(progressing))


def test_nothing_signed_is_read_or_signed_again_and_a_signature_needs_a_name(healthy):
    final = signed(healthy).assessment
    with pytest.raises(ValueError, match="machine's own"):
        apply_reading(final, Reading())
    with pytest.raises(ValueError, match="not yet signed"):
        sign(final, SIGNATURE)
    with pytest.raises(BadReading, match="needs a name"):
        signed(healthy, Signature(" \x00", SIGNATURE.at))


def test_status_follows_signatures_and_a_signed_report_is_not_silently_replaced(healthy):
    machine, final, later = healthy.assessment, signed(healthy).assessment, Revision(3, signed_before=2)
    assert [Revision().status(machine), Revision().status(final)] == ["preliminary", "final"]
    assert [later.status(machine), later.status(final)] == ["preliminary", "corrected"]
    assert [later.is_messaged(machine), later.is_messaged(final)] == [False, True]
    assert "after revision 2 was signed" in narrative.standing(machine, later)
    assert "Addendum to signed revision 2" in narrative.standing(final, later)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(data=st.data())
def test_any_reading_survives_storage_and_an_unseen_eye_stays_unroutine(progressing, data):
    uids = [finding.tracking_uid for finding in (*left(progressing).findings, *left(progressing).resolved)]
    eye = EyeReading(
        "L", data.draw(st.sampled_from([None, 0, 1, 4])), oedema_risk=data.draw(st.sampled_from([None, 0]))
    )
    rejected = tuple(data.draw(st.sets(st.sampled_from(uids))))
    reading = Reading(rejected=rejected, eyes=(eye,), impression=data.draw(st.text(max_size=20)))
    read = apply_reading(progressing.assessment, Reading.from_json(reading.to_json()))
    assert Assessment.from_json(read.to_json()) == read
    assert read.outcome in ("urgent", "refer", "retake")
    assert len(read.eyes[1].findings + read.eyes[1].resolved) == len(uids) - len(rejected)


class TestASignedPrior:
    @pytest.fixture(scope="class")
    @staticmethod
    def prior():
        """The reader rejected the machine's only lesion, and added one beside it."""
        visit = assessed(("L", photo(kinds=["microaneurysm"], grade=1)), date="2024-01-01")
        rejected = (left(visit).findings[0].tracking_uid,)
        return signed(visit, rejected=rejected, added=added(visit, "microaneurysm", 430, 400))

    def test_what_was_added_is_not_new_and_what_was_rejected_stays_out(self, prior):
        eye = left(followed(prior, photo(kinds=["microaneurysm"] * 3, grade=1), persistent=[0], new=[1, 2]))
        assert [finding.status for finding in eye.findings] == ["persistent", "new"]
        assert eye.findings[0].tracking_uid == left(prior).findings[0].tracking_uid
        assert [finding.views[0].x for finding in eye.rejected] == [400]
        assert eye.progression.turnover.formation < 1

    def test_a_reader_can_take_back_what_an_earlier_one_rejected(self, prior):
        visit = followed(prior, photo(kinds=["microaneurysm"], grade=1), persistent=[0])
        assert len(left(signed(visit, accepted=(left(visit).rejected[0].tracking_uid,))).findings) == 1

    @pytest.mark.parametrize("change", [{"resolved": [0]}, {"unsettled": [0]}])
    def test_what_was_rejected_cannot_resolve_and_what_was_added_is_not_forgotten(self, prior, change):
        eye = left(followed(prior, photo(), **change))
        assert (eye.resolved, [spot.x for spot in eye.progression.prior_not_assessable]) == ((), [430])

    def test_a_withdrawn_visit_or_an_eye_called_ungradable_is_no_prior(self):
        visit = assessed(("L", photo()), date="2024-01-01")
        withdrawn = withdraw(visit.assessment, Withdrawal("An Administrator", SIGNATURE.at, "Wrong patient"))
        for prior in replace(visit, assessment=withdrawn), signed(visit, eyes=(EyeReading("L", ungradable=True),)):
            assert left(assessed(("L", photo()), earlier=[prior])).comparison == "no_prior_held"
