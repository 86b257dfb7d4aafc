"""From the eyes' grades and the study's own doubts to one outcome for the patient."""

from collections.abc import Iterator
from dataclasses import replace

from assessment.grading import EyeGrade
from assessment.reading import BadReading
from assessment.record import Assessment, Cause, EyeAssessment
from assessment.triage import TABLE, Reason, Triage, eye_reasons, outcome_of, ungraded_reasons

_REASONS = [reason for row in TABLE.values() for reason in row]
_SETTLED_BY_READING: tuple[Reason, ...] = ("evidence_disagrees", "analysis_failed")


def triaged(assessment: Assessment) -> Assessment:
    """With its causes, outcome and recall interval."""
    found = dict.fromkeys(_causes(assessment))
    causes = sorted(found, key=lambda cause: _REASONS.index(cause.reason))
    if reading := assessment.reading:
        settled = (*_SETTLED_BY_READING, *(["identity_doubt"] if reading.identity_checked else []))
        causes = [cause for cause in causes if cause.reason not in settled]
    outcome = outcome_of([cause.reason for cause in causes])
    if reading:
        if any(cause.reason == "other_abnormality" for cause in causes):  # no longer a question for a reader
            outcome = _most_pressing(outcome, "refer")
        if reading.outcome and _most_pressing(outcome, reading.outcome) != reading.outcome:
            raise BadReading("The findings call for a more pressing outcome than the one chosen. Change them first.")
        outcome = reading.outcome or outcome
    thresholds = assessment.thresholds
    recalls = {"routine": thresholds.routine_recall_months, "early_recall": thresholds.early_recall_months}
    return replace(assessment, outcome=outcome, causes=tuple(causes), recall_months=recalls.get(outcome))


def _most_pressing(*outcomes: Triage) -> Triage:
    return min(outcomes, key=list(TABLE).index)


def _causes(assessment: Assessment) -> Iterator[Cause]:
    if assessment.alerts:
        yield Cause("identity_doubt")
    if not assessment.photographs or not assessment.all_analysed:
        yield Cause("analysis_failed")
    if not any(map(assessment.may_have_photographed, assessment.eyes)):
        yield Cause("ungradable")
    for eye in assessment.eyes:
        reasons = _reasons(assessment, eye) if eye.eye else _reasons_of_undetermined(assessment, eye)
        yield from (Cause(reason, eye.eye or "undetermined") for reason in reasons)
    difference = assessment.cdr_asymmetry
    if difference and abs(difference) >= assessment.thresholds.cdr_asymmetry:
        larger = assessment.eyes[difference < 0]
        is_borne_out = not larger.grade or assessment.thresholds.bears_out_cup(larger.grade.risks)
        is_denied = assessment.reading and assessment.reading.of_eye(larger.eye).glaucoma_suspect is False
        if is_borne_out and not is_denied:
            yield Cause("cdr_asymmetry", larger.eye)


def _reasons(assessment: Assessment, eye: EyeAssessment) -> Iterator[Reason]:
    if eye.comparison == "failed" or (eye.gradable and not eye.grade):
        yield "analysis_failed"
    if eye.grade:
        yield from eye_reasons(eye.grade)
        if not eye.macula_seen and not _reader_saw_macula(assessment, eye):
            yield "macula_not_seen"
        if assessment.reading and _is_forming(assessment, eye, eye.grade):
            yield "confirmed_formation"
    elif assessment.may_have_photographed(eye) and (assessment.reading or not _awaits_reader(assessment, eye)):
        yield from ungraded_reasons(
            max((item.severe_risk for item in eye.photographs), default=0), assessment.thresholds
        )


def _awaits_reader(assessment: Assessment, eye: EyeAssessment) -> bool:
    """Whether an eye without a grade may lack it through our failure, which asks for review and not for a retake."""
    if eye.photographs:
        return eye.gradable
    return not assessment.all_analysed or any(other.eye is None and other.gradable for other in assessment.eyes)


def _reasons_of_undetermined(assessment: Assessment, eye: EyeAssessment) -> list[Reason]:
    """Its disease counts. Its gaps do not: an eye that is missing has its own."""
    reasons = [reason for reason in _reasons(assessment, eye) if reason not in TABLE["retake"]]
    if eye.gradable and (reasons or not all(side.grade for side in assessment.eyes[:2])):
        reasons.append("identity_doubt")
    return reasons


def _reader_saw_macula(assessment: Assessment, eye: EyeAssessment) -> bool:
    return assessment.reading is not None and assessment.reading.of_eye(eye.eye).oedema_risk is not None


def _is_forming(assessment: Assessment, eye: EyeAssessment, grade: EyeGrade) -> bool:
    rates = eye.progression.turnover if eye.progression else None
    # Confirmed lesions count even where the grade stayed at 0.
    # Rounded as it is printed: two new lesions after 366 days are two a year.
    return bool(rates and grade.dr_grade <= 1 and round(rates.formation, 1) >= assessment.thresholds.formation_per_year)
